"""A line of the speed table."""

HEADING = "work", "softsensor", "beside it", "bar", "result"


def row(work: str, ours: str, peer: str, bar: str, met: bool, goal: bool = False) -> tuple[str, ...]:
    return work, ours, peer, bar, "**missed**" if not met else "met, and the goal too" if goal else "met"
