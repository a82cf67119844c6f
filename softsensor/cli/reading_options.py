"""The options that say how to read history, for the commands that have no configuration."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from softsensor.domain.errors import option_of

if TYPE_CHECKING:
    from softsensor.config.history import HistorySettings

Reading = dict[str, Any]  # the reading options that were given, by their keys in the configuration

_OPTIONS = {
    "timezone": ("ZONE", "The zone of times that name none, such as Europe/Berlin. Default: UTC."),
    "columns": ("NAME=ROLE", "Make a column a time, tag, name, value, quality or remark; may be repeated."),
    "time_column": ("NAME", "The column that holds the time, where several could."),
    "time_format": ("FORMAT", 'day-first, month-first, year-first, or a pattern such as "%Y%m%d %H%M".'),
    "missing": ("NUMBER", 'A number that stands for "no value", or none; may be repeated.'),
    "good": ("CODE", "The number or word for a good sample in a quality column; may be repeated."),
    "decimal": ("MARK", "The decimal mark, where the numbers leave it open."),
    "repeats": ("keep-one", "Read on although many samples share their tag and time and disagree."),
    "encoding": ("NAME", "The files' encoding, such as cp1250. Default: detected."),
    "start": ("TIME", "The time of the first row, for files without timestamps."),
    "interval": ("DURATION", "The time between rows, for files without timestamps."),
}
_REPEATED = ("columns", "missing", "good")


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the reading options to a command, which gets them in its parameter `reading`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        reading = {key: value for key in _OPTIONS if (value := arguments.pop(key)) is not None}
        command(**arguments, reading=reading)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    for key, (metavar, text) in _OPTIONS.items():
        kind: Any = list[str] | None if key in _REPEATED else str | None
        option = Option(option_of(key), metavar=metavar, help=text, rich_help_panel="Reading")
        annotation = Annotated[kind, option]
        parameters.append(
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def reading_settings(reading: Reading) -> "tuple[HistorySettings, str]":
    """The options as a configuration would have them, and the time zone."""
    from softsensor.config.history import reading_settings as validated

    given = dict(reading)
    if given.get("missing") == ["none"]:
        given["missing"] = []
    if "columns" in given:
        given["columns"] = dict(text.rpartition("=")[::2] for text in given["columns"])
    return validated(given)
