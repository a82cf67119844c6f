"""A line of the scaling table."""

from benchmarks.rig.usage import Usage

TIMES = 10
HEADING = "work", "CPU", "peak memory"


def row(work: str, small: Usage, large: Usage) -> tuple[str, ...]:
    scale, unit = (1, "s") if large.cpu >= 0.1 else (1000, "ms")
    return (
        work,
        f"{small.cpu * scale:.2f} → {large.cpu * scale:.2f} {unit}",
        f"{_size(small)} → {_size(large)} MB",
    )


def _size(used: Usage) -> str:
    return f"{used.megabytes:.{2 if used.megabytes < 10 else 0}f}"
