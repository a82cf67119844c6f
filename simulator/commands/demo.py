"""`softsensor-sim demo`."""

from typing import Annotated

from typer import Option

from softsensor.domain.durations import HOUR, parse_duration
from softsensor.domain.errors import UserError


def demo(
    duration: Annotated[str, Option(help="End after this long, such as 45s or 10m; an hour at most.")] = "1h",
) -> None:
    """Watch the real daemon at work on four synthetic plants. It needs no broker and no database.

    Example: softsensor-sim demo --duration 45s
    """
    try:
        length = parse_duration(duration if duration[-1:].isalpha() else f"{duration}s")
    except ValueError:
        length = 0
    if not 0 < length <= HOUR:
        raise UserError(f"--duration: {duration!r} is not a time of up to an hour. Write it as 45s or 10m.")

    from simulator.demo.show import show

    show(length)
