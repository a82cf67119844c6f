"""A line of the scaling table."""

from benchmarks.rig.usage import Usage

TIMES = 10
HEADING = "work", "CPU", "growth", "peak memory", "growth", "no faster than the job"
_NOISE = 1.15  # two runs of the same work differ by about this


def row(work: str, small: Usage, large: Usage) -> tuple[str, ...]:
    cpu, memory = large.cpu / small.cpu, large.megabytes / small.megabytes
    scale, unit = (1, "s") if large.cpu >= 0.1 else (1000, "ms")
    return (
        work,
        f"{small.cpu * scale:.2f} → {large.cpu * scale:.2f} {unit}",
        f"{cpu:.1f}",
        f"{_size(small)} → {_size(large)} MB",
        f"{memory:.1f}",
        "met" if max(cpu, memory) <= TIMES * _NOISE else "**missed**",
    )


def _size(used: Usage) -> str:
    return f"{used.megabytes:.{2 if used.megabytes < 10 else 0}f}"
