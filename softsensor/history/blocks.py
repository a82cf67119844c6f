"""History files as blocks of timed values, in the order of their rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from softsensor.config.history import HistorySettings, remedy
from softsensor.domain.durations import MINUTE, parse_time
from softsensor.domain.errors import UserError
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.history import numbers, quality, stamps
from softsensor.history.head import TIME_NAME, NoTable
from softsensor.history.layout import Layout, Panel, find_layout
from softsensor.history.local_time import LocalClock
from softsensor.history.sheets import Sheet, open_sheets

STEP_MEANS = "InfluxDB"  # the one source that is no file


@dataclass(frozen=True)
class Block:
    source: str  # its name in messages
    names: Sequence[str]
    time: Ints
    table: Floats  # [names, times]; NaN is a blank cell and infinity a rejected one


class Files:
    def __init__(
        self,
        paths: Sequence[Path],
        settings: HistorySettings,
        timezone: str,
        declared: Collection[str] = (),
        need_times: bool = True,
    ) -> None:
        self.notes: list[str] = []
        self._skipped: list[str] = []
        self._settings, self._timezone, self._need_times = settings, timezone, need_times
        self._sheets = [sheet for path in paths for sheet in self._laid_out(path, declared)]
        self.have_quality = any(panel.validity for _, layout in self._sheets for panel in layout.panels)
        self._shows_day_first = cache(self._scan_dates)
        self._rows_numbered = 0

    def _laid_out(self, path: Path, declared: Collection[str]) -> list[tuple[Sheet, Layout]]:
        """A workbook's sheets without times are left out, unless all are."""
        found, skipped, stem = [], [], Path(path.name.removesuffix(".gz")).stem
        sheets = open_sheets(path, self._settings.encoding)
        for sheet in sheets:
            try:
                found.append((sheet, find_layout(sheet, stem, self._settings, declared)))
            except NoTable as error:
                skipped.append(error)
        if skipped and not found:
            raise skipped[0]
        found = [pair for pair in found if any(panel.time for panel in pair[1].panels)] or found
        read = {sheet.label for sheet, _ in found}
        for sheet in sheets:
            if sheet.label not in read and any(numbers.is_number(c) for row in sheet.head for c in row):
                self._skipped.append(f"{sheet.label} is left out, as it has no table with readable times.")
            sheet.head.clear()  # a year of daily files would keep a gigabyte of them
        return found

    def blocks(self) -> Iterator[Block]:
        self.notes, self._rows_numbered = [*self._skipped], 0
        for index, (sheet, layout) in enumerate(self._sheets):
            clocks: dict[object, LocalClock] = defaultdict(partial(LocalClock, self._timezone))
            untimed = 0
            for table in _tables(sheet, layout):
                for panel in layout.panels:
                    values = self._values(table, sheet, layout, panel)
                    clock, zoned = self._clock(table, index, panel, values)
                    _refuse_other_header(table, np.isnan(clock), sheet, layout, panel)
                    for names, rows in _series(table, panel):
                        time, part = clock[rows], values[:, rows]
                        if not zoned[rows].all():
                            time = np.where(zoned[rows], time, clocks[panel.time, names].to_utc(time))
                        if (lost := np.isnan(time)).any():
                            untimed += (~np.isnan(part[:, lost])).any(axis=0).sum()
                            time, part = time[~lost], part[:, ~lost]
                        yield Block(sheet.label, names, time.astype(np.int64), part)
            if untimed:
                self.notes.append(
                    f"{sheet.label}: left out {untimed} row(s) with too many cells, "
                    f"or with a time that is unreadable or does not exist in {self._timezone}."
                )

    def _values(self, table: pa.Table, sheet: Sheet, layout: Layout, panel: Panel) -> Floats:
        values = np.empty((len(panel.values), table.num_rows))
        for row, column in zip(values, panel.values, strict=True):
            try:
                row[:] = numbers.to_numbers(table.column(column), layout.decimal)
            except numbers.OpenDecimal as cell:
                raise UserError(
                    f"{sheet.label}: in {str(cell)!r} of column {layout.names[column]!r} the mark could "
                    "be decimal or part thousands. " + remedy("Give the decimal mark", "decimal")
                ) from None
            if (check := panel.validity.get(column)) is not None:
                good = quality.good_rows(layout.names[check], table.column(check), self._settings.good)
                row[~good & ~np.isnan(row)] = numbers.REJECTED
        return values

    def _clock(self, table: pa.Table, index: int, panel: Panel, values: Floats) -> tuple[Floats, Bools]:
        if not panel.time:
            return self._numbered(self._sheets[index][0], values), np.ones(table.num_rows, bool)
        if panel.time[0] in self._sheets[index][1].counted:
            return stamps.from_numbers(numbers.to_numbers(table.column(panel.time[0]), "."))
        cells = table.column(panel.time[0])
        if len(panel.time) == 2:
            cells = stamps.joined(cells, stamps.as_clocks(table.column(panel.time[1])))
        day_first = partial(self._day_first, index)
        label = self._sheets[index][0].label
        return stamps.from_cells(cells.combine_chunks(), self._settings.time_format, day_first, label)

    def _numbered(self, sheet: Sheet, values: Floats) -> Floats:
        start, interval = self._settings.start, self._settings.interval
        if start is None and self._need_times:
            raise UserError(
                f"{sheet.label}: no column holds a date and time. "
                + remedy("Name it", "time_column")
                + remedy(" Or number the rows", "start", "interval")
            )
        if start is None and not self._rows_numbered:
            self.notes.append(
                f"{sheet.label} has no times, so a row counts as a minute. See --start and --interval."
            )
        is_row = ~np.isnan(values).all(axis=0)
        number = self._rows_numbered + np.cumsum(is_row) - 1
        self._rows_numbered += int(is_row.sum())
        first = parse_time(start, self._timezone) if start else 0
        return np.where(is_row, first + number * float(interval or MINUTE), np.nan)

    def _day_first(self, index: int, example: str) -> bool:
        pattern = self._settings.time_format or ""
        if "%d" in pattern and "%m" in pattern:
            return pattern.index("%d") < pattern.index("%m")
        if pattern.endswith("-first"):
            return pattern == "day-first"
        for sheet in (index, *range(len(self._sheets))):  # one day's file may not tell, but the next may
            if (shown := self._shows_day_first(sheet)) is not None:
                return shown
        raise UserError(
            f"{self._sheets[index][0].label}: in {example!r} the day or the month could come first. "
            + remedy("Say day-first or month-first", "time_format")
        )

    def _scan_dates(self, index: int) -> bool | None:
        sheet, layout = self._sheets[index]
        dates = [
            panel.time[0] for panel in layout.panels if panel.time and panel.time[0] not in layout.counted
        ]
        shown = (
            stamps.shows_day_first(table.column(c).unique())
            for table in _tables(sheet, layout)
            for c in dates
        )
        return next((order for order in shown if order is not None), None)


def _tables(sheet: Sheet, layout: Layout) -> Iterator[pa.Table]:
    text = [column for panel in layout.panels for column in panel.time if column not in layout.counted]
    text += [panel.tag for panel in layout.panels if panel.tag is not None]
    return sheet.tables(len(layout.top), len(layout.names), text, layout.decimal)


def _refuse_other_header(table: pa.Table, untimed: Bools, sheet: Sheet, layout: Layout, panel: Panel) -> None:
    """Exports that were pasted together may have their columns in another order. A footer does no harm."""
    rows = np.flatnonzero(untimed[: np.flatnonzero(~untimed).max(initial=0)])
    if not (len(rows) and panel.time):
        return
    used = [*panel.values, *([] if panel.tag is None else [panel.tag])]
    known = [[_heading(row[column]) for column in used] for row in layout.top]
    cells, codes = numbers.distinct(table.column(panel.time[0]).take(rows))
    own = _heading(layout.names[panel.time[0]])
    names_time = [bool(name and (name == own or TIME_NAME.fullmatch(name))) for name in map(_heading, cells)]
    for row in table.select(used).take(rows[np.array(names_time)[codes]]).to_pylist():
        if [*map(_heading, row.values())] not in known:
            raise UserError(
                f"{sheet.label}: further down it has another header, with {[*row.values()]!r:.100}. "
                "Save each table as a file of its own, and give them all."
            )


def _heading(cell: object) -> str:
    return numbers.tidy(str(cell or "")).strip('\ufeff#" ').removesuffix(".0").casefold()


def _series(table: pa.Table, panel: Panel) -> Iterator[tuple[tuple[str, ...], slice | Ints]]:
    """Tag names, and the rows that are theirs."""
    if panel.tag is None:
        yield tuple(panel.values.values()), slice(None)
        return
    names, codes = numbers.distinct(table.column(panel.tag))
    ends = np.cumsum(np.bincount(codes))
    for name, rows in zip(names, np.split(np.argsort(codes, kind="stable"), ends), strict=False):
        if name and not name.startswith("$RT_"):  # WinCC's own bookkeeping
            yield (name,), rows
