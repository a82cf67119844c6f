"""What several commands show in the same way."""

from typing import TYPE_CHECKING

from softsensor.domain.durations import DAY, HOUR, MINUTE, SECOND

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn


def progress_bar(*columns: "ProgressColumn") -> "Progress":
    """It shows on a terminal only, and leaves no trace."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def rough_duration(duration: float) -> str:
    sizes = ((2 * DAY, DAY, "d"), (HOUR, HOUR, "h"), (MINUTE, MINUTE, "m"), (0, SECOND, "s"))
    size, letter = next((size, letter) for least, size, letter in sizes if duration >= least)
    return f"{round(duration / size, 1):g}{letter}"


def printable(text: str) -> str:
    """Text from a file or a sender must not steer the terminal."""
    return text if text.isprintable() else repr(text)
