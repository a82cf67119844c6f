"""How every command opens history, and what it says about it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from softsensor.cli.reading_options import Reading, reading_settings

if TYPE_CHECKING:
    from softsensor.config.settings import Settings
    from softsensor.history import History

_STORED = Path("influxdb")  # in place of a file: the daemon's own step means


def file_history(paths: Sequence[Path], reading: Reading) -> "History":
    from softsensor.history.reader import open_files

    return report(open_files(paths, *reading_settings(reading)))


def unit_history(settings: "Settings", name: str, paths: Sequence[Path]) -> "History":
    from softsensor.history import open_history
    from softsensor.history.step_means import StepMeans

    files = [path for path in paths if path != _STORED or path.is_file()]
    stored = StepMeans(settings.influxdb, name) if len(files) < len(paths) else ()
    return report(open_history(files, settings.units[name], stored))


def report(history: "History") -> "History":
    """Prints what was left out in reading, apart from the command's own output."""
    for line in (*(f"Note: {note}" for note in history.notes), *history.rejections()):
        print(line, file=sys.stderr)
    return history
