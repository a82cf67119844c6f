"""A line of the speed table."""

HEADING = "work", "softsensor", "beside it", "ratio"


def row(work: str, ours: str, peer: str = "", ratio: float | None = None) -> tuple[str, ...]:
    """`ratio` is softsensor's cost over its peer's."""
    return work, ours, peer, "" if ratio is None else f"{ratio:.2f}"
