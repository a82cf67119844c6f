"""DataFrames as blocks of timed values, and a history as a DataFrame."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from softsensor.api.arguments import name_of
from softsensor.api.messages import warn
from softsensor.config.history import HistorySettings
from softsensor.domain.durations import parse_time
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.samples import Bools, Floats
from softsensor.history import History, numbers, stamps, words
from softsensor.history.blocks import Block
from softsensor.history.date_order import DateOrder
from softsensor.history.local_time import LocalClock

SOURCE = "The DataFrame"
UOMS = "uoms"  # in a frame's `attrs`: the units of measure that its file stated
_TIMES = ("datetime64", "datetime", "date", "period")  # as pandas infers them


class NoTimes(UserError):
    """Neither the index nor a column has them."""


class FrameReader:
    """Follows one source from frame to frame, as only the order of rows tells a repeated hour's passes."""

    def __init__(self, settings: HistorySettings, timezone: str) -> None:
        self._settings, self._timezone, self._clock = settings, timezone, LocalClock(timezone)
        self._order = DateOrder(SOURCE, settings.time_format)

    def block(self, frame: pd.DataFrame) -> Block:
        names = [name_of(label) or f"column {place}" for place, label in enumerate(frame.columns, 1)]
        for name in (name for name, count in Counter(names).items() if count > 1):
            raise UserError(f"{SOURCE} has several columns {name!r}. Rename them, or keep one.")
        if isinstance(frame.index, pd.MultiIndex):
            raise UserError(f"{SOURCE} has a MultiIndex. Give it a column for each tag, as unstack() does.")
        columns = {name: cells for name, (_, cells) in zip(names, frame.items(), strict=True)}
        time = self._time(frame.index, columns) if len(frame) else np.zeros(0)
        columns = {name: cells for name, cells in columns.items() if _kind(cells) not in _TIMES}
        _refuse_long(time, columns)
        table = np.array([*map(self._numbers, columns.values())]).reshape(len(columns), len(time))
        if (lost := np.isnan(time)).any():
            why = f"a time that is missing, is not from 1971 to 2099, or does not exist in {self._timezone}"
            warn(f"Left out {lost.sum():,} row(s) with {why}.")
            time, table = time[~lost], table[:, ~lost]
        return Block(SOURCE, list(columns), time.astype(np.int64), table)

    def _time(self, index: pd.Index, columns: dict[str, pd.Series]) -> Floats:
        """Takes its column out of `columns`."""
        if (start := self._settings.start) and (interval := self._settings.interval):
            return parse_time(start, self._timezone) + np.arange(len(index)) * float(interval)
        name = self._time_column(index, columns)
        cells = index.to_series() if name is None else columns.pop(name)
        clock, zoned = self._stamps(cells)
        if np.isnan(clock).all() and name is None:
            raise NoTimes(
                f"{SOURCE} has no times. Give it a DatetimeIndex or a column 'time', or number its rows "
                'with read_history(frame, start="2025-01-01", interval="1m").'
            )
        if np.isnan(clock).all():
            raise UserError(
                f"{SOURCE}: {str(cells.iloc[0])!r} in column {name!r} is not a date and time. "
                "Convert it with pandas.to_datetime."
            )
        return clock if zoned.all() else np.where(zoned, clock, self._clock.to_utc(clock))

    def _time_column(self, index: pd.Index, columns: dict[str, pd.Series]) -> str | None:
        """None for the index."""
        if (chosen := self._settings.time_column) and chosen != index.name:
            if chosen not in columns:
                raise UserError(f"{SOURCE} has no column {chosen!r}.{did_you_mean(chosen, columns)}")
            return chosen
        if chosen or _kind(index) in _TIMES:
            return None
        named = [name for name in columns if words.TIME.fullmatch(name)]
        found = named or [name for name, cells in columns.items() if _kind(cells) in _TIMES]
        if len(found) > 1:
            some = " and ".join(map(repr, found))
            raise UserError(f"{SOURCE}: {some} could each be the time. Make one of them the index.")
        return next(iter(found), None)

    def _stamps(self, cells: pd.Series) -> tuple[Floats, Bools]:
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = cells.dt.to_timestamp()
        if types.is_numeric_dtype(cells):
            if not words.TIME.fullmatch(str(cells.name)):  # an index of row numbers
                return np.full(len(cells), np.nan), np.ones(len(cells), bool)
            return stamps.from_numbers(cells.to_numpy(float, na_value=np.nan))
        typed = types.is_datetime64_any_dtype(cells)
        column = pa.chunked_array([pa.array(cells)]) if typed else _texts(cells)
        return stamps.from_cells(column.combine_chunks(), self._order, self._timezone)

    def _numbers(self, cells: pd.Series) -> Floats:
        if types.is_numeric_dtype(cells):
            return cells.to_numpy(float, na_value=np.nan)
        if types.is_object_dtype(cells):  # 1.234 among texts is a number already, whatever their decimal mark
            is_text = cells.map(lambda cell: not types.is_number(cell)).to_numpy(bool)
            values = cells.where(~is_text).to_numpy(float, copy=True, na_value=np.nan)
            values[is_text] = self._parsed(cells[is_text])
            return values
        return self._parsed(cells)

    def _parsed(self, cells: pd.Series) -> Floats:
        texts = _texts(cells)
        decimal = self._settings.decimal or numbers.decimal_mark(numbers.distinct(texts)[0])
        try:
            return numbers.to_numbers(texts, decimal)
        except numbers.OpenDecimal as cell:
            raise UserError(
                f"{SOURCE}: in {str(cell)!r} of column {cells.name!r} the mark could be decimal or part "
                'thousands. Say which it is with read_history(frame, decimal=",").'
            ) from None


def _kind(cells: pd.Series | pd.Index) -> str:
    return types.infer_dtype(cells)


def _texts(cells: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(cells.astype("string[python]").to_numpy(na_value=None), pa.string())])


def _refuse_long(time: Floats, columns: dict[str, pd.Series]) -> None:
    """Its tags' values would pass for one tag's."""
    for name, cells in columns.items():
        if words.TAG.fullmatch(name) or (len(columns) < 4 and 2 * len(np.unique(time)) <= len(time)):
            texts = [] if types.is_numeric_dtype(cells) else numbers.distinct(_texts(cells))[0]
            if len(texts) > 1 and not any(map(numbers.is_number, texts)):
                raise UserError(
                    f"{SOURCE} seems to name its tags in the column {name!r}. Give it a column for each tag, "
                    f"as pivot(columns={name!r}, ...) does."
                )


def history_frame(history: History) -> pd.DataFrame:
    """A row for each time at which any tag has a sample."""
    times, tables = [], []
    for chunk in history.chunks():
        time, rows = np.unique(chunk.time, return_inverse=True)
        table = np.full((len(time), len(history.names)), np.nan)
        table[rows, chunk.tag] = chunk.value
        times.append(time)
        tables.append(table)
    index = pd.to_datetime(np.concatenate(times), unit="ms", utc=True).as_unit("us").rename("time")
    frame = pd.DataFrame(np.concatenate(tables), index, list(history.names), copy=False)
    frame.attrs[UOMS] = {name: uom for name, uom in history.uoms.items() if uom}
    return frame
