"""How every command opens history, and what it says about it."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from softsensor.domain.errors import UserError

if TYPE_CHECKING:
    from softsensor.config.history import HistorySettings
    from softsensor.config.settings import Settings
    from softsensor.history import History

Reading = dict[str, Any]  # the reading options that were given, by their keys in the configuration

_STORED = Path("influxdb")  # in place of a file: the daemon's own step means
_OPTIONS = {
    "timezone": ("ZONE", "The zone of times that name none, such as Europe/Berlin. Default: UTC."),
    "time_column": ("NAME", "The column that holds the time, where several could."),
    "time_format": ("FORMAT", 'day-first, month-first, or a pattern such as "%Y%m%d %H%M".'),
    "missing": ("NUMBER", 'A number that stands for "no value", or none; may be repeated.'),
    "good": ("NUMBER", "The code of a good sample in a quality column; may be repeated."),
    "decimal": ("MARK", "The decimal mark, where the numbers leave it open."),
    "encoding": ("NAME", "The files' encoding, such as cp1250. Default: detected."),
    "start": ("TIME", "The time of the first row, for files without timestamps."),
    "interval": ("DURATION", "The time between rows, for files without timestamps."),
}
_REPEATED = ("missing", "good")
_SHOWN_TAGS = 20


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the reading options to a command, which gets them in its parameter `reading`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        reading = {key: value for key in _OPTIONS if (value := arguments.pop(key)) is not None}
        command(**arguments, reading=reading)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    for key, (metavar, text) in _OPTIONS.items():
        kind: Any = list[str] | None if key in _REPEATED else str | None
        option = Option(f"--{key.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel="Reading")
        annotation = Annotated[kind, option]
        parameters.append(
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def reading_settings(reading: Reading) -> "tuple[HistorySettings, str]":
    """The options as a configuration would have them, and the time zone."""
    from pydantic import ValidationError

    from softsensor.config.unit import UnitSettings

    history = {key: value for key, value in reading.items() if key != "timezone"}
    if history.get("missing") == ["none"]:
        history["missing"] = []
    bare_unit = {"topics": "#", "step": "1s", "targets": {"any": {}}}
    try:
        unit = UnitSettings.model_validate(
            bare_unit | {"timezone": reading.get("timezone", "UTC"), "history": history}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        key = next((str(key) for key in problem["loc"] if key in _OPTIONS), "start")
        cause = problem.get("ctx", {}).get("error") or f"{problem['input']!r}: {problem['msg']}"
        raise UserError(
            f"--{key.replace('_', '-')}: {cause}{'' if str(cause).endswith('?') else '.'}"
        ) from None
    return unit.history, unit.timezone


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
    lines = [f"Note: {note}" for note in history.notes]
    if worst := sorted(history.rejected.items(), key=lambda item: -item[1]):
        counts = ", ".join(f"{name!r}: {count:,}" for name, count in worst[:_SHOWN_TAGS])
        more = f", and some in {len(worst) - _SHOWN_TAGS} more tags, which inspect lists" * (
            len(worst) > _SHOWN_TAGS
        )
        lines.append(f"Rejected cells: {counts}{more}.")
    for line in lines:
        print(line, file=sys.stderr)
    return history
