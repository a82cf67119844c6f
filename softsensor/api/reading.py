"""History from files or from a DataFrame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd

from softsensor.api.arguments import Duration, Time, plain
from softsensor.api.frames import UOMS, FrameReader, history_frame
from softsensor.api.messages import python_errors, warn
from softsensor.config.history import HistorySettings, reading_settings
from softsensor.config.unit import TagSettings
from softsensor.domain.errors import UserError
from softsensor.engine.spec import UnitSpec
from softsensor.history import History
from softsensor.history.blocks import Block
from softsensor.history.reader import open_files

File = str | PathLike[str]
Source: TypeAlias = pd.DataFrame | File | Iterable[File]


def read_history(
    source: Source,
    *more: File,
    timezone: str = "UTC",
    time_column: str | None = None,
    time_format: str | None = None,
    columns: Mapping[str, str] | None = None,
    missing: float | Sequence[float] | None = None,
    good: float | str | Sequence[float | str] | None = None,
    decimal: Literal[".", ","] | None = None,
    repeats: Literal["keep-one"] | None = None,
    encoding: str | None = None,
    start: Time | None = None,
    interval: Duration | None = None,
) -> pd.DataFrame:
    """Reads CSV, xlsx and Parquet exports as the commands do, or tidies a DataFrame.

    The result has a sorted UTC index and a column of floats for each tag, with NaN where there is no good
    sample. `timezone` is that of times that name none. The other options are those of `softsensor inspect`.
    What is left out earns a warning.
    """
    options = {"timezone": timezone, "time_column": time_column, "time_format": time_format}
    of_files = {"columns": columns, "good": good, "encoding": encoding}
    of_cells = {"missing": missing, "decimal": decimal, "repeats": repeats}
    numbering = {"start": start, "interval": interval}
    with python_errors():
        if not isinstance(source, pd.DataFrame):
            source = [*_paths(source), *_paths(more)]
        elif more or plain(of_files):
            raise UserError(f"A DataFrame comes without further files, and without {', '.join(of_files)}.")
        settings, zone = reading_settings(plain(options | of_files | of_cells | numbering))
        return history_frame(noted(open_source(source, settings, zone, {})))


def open_source(
    source: Source,
    settings: HistorySettings,
    timezone: str,
    declared: Mapping[str, TagSettings],
    spec: UnitSpec | None = None,
) -> History:
    if not isinstance(source, pd.DataFrame):
        if not (paths := _paths(source)):
            raise UserError("The list of history files is empty. Check the folder and the pattern.")
        return open_files(paths, settings, timezone, declared, spec=spec)
    block = FrameReader(settings, timezone).block(source)
    of_values = HistorySettings(missing=settings.missing, repeats=settings.repeats)
    history = open_files([], of_values, timezone, declared, _Copies(block), spec)
    history.uoms |= {name: uom for name, uom in source.attrs.get(UOMS, {}).items() if name in history.uoms}
    return history


@dataclass
class _Copies:
    """A pass blanks the cells that it rejects, and a second pass must count them too."""

    block: Block

    def __iter__(self) -> Iterator[Block]:
        yield replace(self.block, table=self.block.table.copy())


def as_repeatable(source: Source) -> Source:
    """A generator of paths can be read only once."""
    return source if isinstance(source, pd.DataFrame) else _paths(source)


def noted(history: History) -> History:
    for note in (*history.notes, *history.rejections()):
        warn(note)
    return history


def _paths(source: Any) -> list[Path]:
    listed = isinstance(source, Iterable) and not isinstance(source, str | Mapping | pd.Series)
    paths = list(source) if listed else [source]
    if not all(isinstance(path, str | PathLike) for path in paths):
        raise UserError(f"History is a pandas DataFrame or the paths of files, not {type(source).__name__}.")
    return [Path(path).expanduser() for path in paths]
