"""All the history files of a command: their tables, and what only all of them together can tell."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from softsensor.config.history import HistorySettings, remedy
from softsensor.domain.durations import MINUTE, parse_time
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.samples import Floats
from softsensor.history import numbers, quality, stamps
from softsensor.history.blocks import Block, Table, TableReader
from softsensor.history.date_order import DateOrder, Dates
from softsensor.history.delimited import TextSheet
from softsensor.history.head import NoTable
from softsensor.history.layout import Column, find_layout
from softsensor.history.sheets import Sheet, open_sheets


class Files:
    def __init__(
        self,
        paths: Sequence[Path],
        settings: HistorySettings,
        timezone: str,
        declared: Collection[str] = (),
        need_times: bool = True,
    ) -> None:
        self._settings, self._timezone = settings, timezone
        self._declared, self._need_times = declared, need_times
        self.notes: list[str] = []
        self.columns: dict[tuple[object, ...], Column] = {}  # once for files that are alike
        self.uoms: dict[str, str] = {}
        self.codes: dict[str, quality.Codes] = defaultdict(partial(quality.Codes, settings.good))
        self.worded: set[str] = set()  # tags whose columns begin with text, and are probably remarks
        self._standing: list[str] = []  # the notes that hold for every pass
        self._used: set[str] = set()  # the settings that some table had a use for
        self._dates: dict[int, Dates] = {}
        self._rows_numbered = 0
        self._tables = [table for path in paths for table in self._tables_in(path)]

    def blocks(self) -> Iterator[Block]:
        notes, self._rows_numbered = [], 0
        for first in self._tables:
            table: Table | None = first
            while table:
                label = table.sheet.label
                order = DateOrder(label, self._settings.time_format, partial(self._open_dates, first))
                numbered = partial(self._numbered, label)
                reader = TableReader(table, order, self._timezone, self.codes, numbered, self._further_table)
                yield from reader.blocks()
                notes += [*order.notes, *reader.notes()]
                table = reader.following
        self.notes = [*dict.fromkeys(self._standing + notes)]

    def unmatched(self) -> Iterator[str]:
        """After a pass: the settings that nothing in the files answered to."""
        settings, headings = self._settings, [column.heading for column in self.columns.values()]
        for key in settings.columns or {}:
            if f"column {key}" not in self._used:
                yield f"--column: no file has a column {key!r}.{did_you_mean(key, headings)}"
        seen = sorted({text for codes in self.codes.values() for text in codes.seen})
        if settings.good and {*map(quality.code, settings.good)}.isdisjoint(seen):
            hint = (
                f"They hold {', '.join(seen[:8]).upper()}."
                if seen
                else "Name one with --column NAME=quality."
            )
            yield f"--good: no quality column holds such a code. {hint}"
        if "%" in (settings.time_format or "") and "pattern" not in self._used:
            yield f"--time-format: no time is written as {settings.time_format!r}."
        if settings.start and "start" not in self._used:
            yield "--start: the files have times of their own. To number the rows, give --column NAME=remark."

    def idle_options(self) -> Iterator[str]:
        """Those that do no harm, but show that the user expects something else of the files."""
        if self._settings.decimal and "decimal" not in self._used:
            yield f"--decimal: the numbers do not seem to have the mark {self._settings.decimal!r}."
        text = any(isinstance(table.sheet, TextSheet) and not table.sheet.name for table in self._tables)
        if self._settings.encoding and not text:
            yield "--encoding has no effect on xlsx and Parquet files."

    def _tables_in(self, path: Path) -> list[Table]:
        """A workbook's sheets without times are left out, unless all are."""
        found, skipped, stem = [], [], Path(path.name.removesuffix(".gz")).stem
        sheets = open_sheets(path, self._settings.encoding)
        for sheet in sheets:
            try:
                found.append(self._laid_out(sheet, stem))
            except NoTable as error:
                skipped.append(error)
        if skipped and not found:
            raise skipped[0]
        found = [table for table in found if table.timed] or found
        read = {table.sheet.label for table in found}
        for sheet in sheets:
            if sheet.label not in read and any(numbers.is_number(c) for row in sheet.head for c in row):
                self._standing.append(f"{sheet.label} is left out, as it has no table with readable times.")
        return [*map(self._noted, found)]

    def _laid_out(self, sheet: Sheet, stem: str) -> Table:
        return Table(sheet, stem, find_layout(sheet, stem, self._settings, self._timezone, self._declared))

    def _further_table(self, sheet: Sheet, stem: str) -> Table | None:
        """None for a footer."""
        try:
            table = self._laid_out(sheet, stem)
        except NoTable:
            return None
        return self._noted(table) if table.timed else None

    def _noted(self, table: Table) -> Table:
        layout, head, settings = table.layout, table.layout.head, self._settings
        self._standing += layout.notes()
        for column in layout.columns():
            self.columns.setdefault((column.number, column.heading, column.role, column.detail), column)
        if settings.decimal and "decimal" not in self._used:
            columns = [column for panel in layout.panels for column in panel.values]
            views = (rows() for rows in (lambda: head, head.spread))
            if any(settings.decimal in cell for rows in views for c in columns for cell in rows.cells(c)):
                self._used.add("decimal")
        self._used.update(f"column {key}" for key in settings.columns or {} if head.called(key))
        for panel in layout.panels:
            self.uoms |= {name: uom for name, uom in panel.uoms.items() if uom}
            self.worded.update(name for column, name in panel.values.items() if head.kinds[column] == "text")
            for check in panel.checks.values():
                self.codes[check.kind].meet(check.name, () if check.flags_only else check.codes)
            parts = [panel.time.columns[part] for part in ("stamp", "clock") if part in panel.time.columns]
            cells = [" ".join(row[c] for c in parts[:count]) for row in head.rows for count in (1, 2)]
            if stamps.fit_pattern(cells, settings.time_format):
                self._used.add("pattern")
        table.sheet.head.clear()  # a year of daily files would keep a gigabyte of them
        head.rows.clear()
        return table

    def _numbered(self, label: str, values: Floats) -> Floats:
        start, interval = self._settings.start, self._settings.interval
        if start is None and self._need_times:
            raise UserError(
                f"{label}: no column holds a date and time. "
                + remedy("Name it", "time_column")
                + remedy(" Or number the rows", "start", "interval")
            )
        if start is None and not self._rows_numbered:
            self._standing.append(
                f"{label} has no times, so a row counts as a minute. See --start and --interval."
            )
        self._used.add("start")
        is_row = ~np.isnan(values).all(axis=0)
        number = self._rows_numbered + np.cumsum(is_row) - 1
        self._rows_numbered += int(is_row.sum())
        first = parse_time(start, self._timezone) if start else 0
        return np.where(is_row, first + number * float(interval or MINUTE), np.nan)

    def _open_dates(self, own: Table) -> Iterator[Dates]:
        """One day's file may not tell their order, but the next may."""
        for table in (own, *self._tables):
            if id(table) not in self._dates:
                columns = [panel.time.columns.get("stamp") for panel in table.layout.panels]
                stamped = [column for column in columns if column is not None]
                cells = (piece.table.column(c).unique() for piece in table.pieces() for c in stamped)
                self._dates[id(table)] = set().union(*map(stamps.open_dates, cells))
            yield self._dates[id(table)]
