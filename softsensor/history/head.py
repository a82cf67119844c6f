"""A sheet's first rows: where its data begin and end, and what each column is called and holds."""

import re
from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property
from statistics import mode

import pyarrow as pa

from softsensor.domain.errors import UserError
from softsensor.domain.samples import MAX_TAGS
from softsensor.history import spellings, words
from softsensor.history.cells import column_kinds, kind_of
from softsensor.history.delimited import BLANKS
from softsensor.history.header import Header
from softsensor.history.lone_codes import Tally, tallies
from softsensor.history.numbers import tidy
from softsensor.history.sheets import Sheet

_DIGITS = re.compile(r"\d\D?\d|\d[年时時 ]")  # as any time has
_WITH_UNIT = re.compile(rf"[-+]?[\d.,]+ ?({words.UOM.pattern})", re.IGNORECASE)


class NoTable(UserError):
    """The sheet holds no timed numbers, which is no fault in a workbook's cover sheet or list of tags."""


class Head:
    def __init__(self, sheet: Sheet) -> None:
        self.label, self._sheet = sheet.label, sheet
        width = max(map(len, sheet.head), default=0)
        if width > 3 * MAX_TAGS:
            raise UserError(f"{self.label}: {width} columns are too many. Export at most {MAX_TAGS} tags.")
        rows = _squared(sheet.head, width)
        anchor, skip = self._find_data(rows)
        self.top = [[tidy(row[0]).lstrip("#; ") or row[0], *map(tidy, row[1:])] for row in rows[:skip]]
        self._known = [*map(_compared, self.top)]
        self._headings = {cell for row in self.top for cell in row if kind_of(cell) == "text"}
        time = next((column for column, cell in enumerate(rows[skip]) if _is_time(cell)), 0)
        untimed = (i for i in range(skip + 1, len(rows)) if not _DIGITS.search(rows[i][time]))
        end = next((i for i in untimed if self.starts_table(rows[i])), len(rows))
        self.rows = [
            row for row in rows[skip:end] if self._headings.isdisjoint(row) or not self._is_known(row)
        ]
        self.suffixes: dict[int, str] = {}  # the unit in each of a column's cells, as in "12 ppm"
        self._judge_columns()

        top, shift = self._aligned(anchor)
        self.header = Header(top, self.kinds, anchor)
        self.names = self.header.names
        self.above = top[self.header.anchor - 1] if self.header.anchor else [""] * width
        # Separators may trail the header but not the data, or the reverse.
        named = max(map(len, sheet.head[self.header.anchor : skip])) + shift
        if not any(self.names[named:]) and 2 * sum(any(row[named:]) for row in self.rows) > len(self.rows):
            raise UserError(f"{self.label}: its rows have more cells than its header. Name every column.")
        usual = mode(map(len, sheet.head[skip:end]))
        del self.names[max([usual, *(column + 1 for column, name in enumerate(self.names) if name)]) :]
        del self.kinds[len(self.names) :]

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows if row[column] not in BLANKS]

    def called(self, key: str) -> list[int]:
        """Columns by their heading in any letter case, or by their place as in "#3"."""
        named = [c for c, name in enumerate(self.names) if name.casefold() == key.strip().casefold()]
        return named or [column for column in range(len(self.names)) if key == f"#{column + 1}"]

    def table(self) -> pa.Table:
        return pa.table({str(column): cells for column, cells in enumerate(zip(*self.rows, strict=True))})

    def spread(self) -> "Head":
        """With rows from all over the sheet in place of the first."""
        if not self._sheet.longer_than_head:
            return self
        wider = copy(self)
        wider.rows = _squared(self._sheet.spread(len(self.top)), len(self.names))
        return wider

    @cached_property
    def tallies(self) -> dict[int, Tally]:
        """Of each column of text next to one of numbers. It costs a pass over the sheet."""
        numbers, texts = (
            {c for c, own in enumerate(self.kinds) if own == kind} for kind in ("number", "text")
        )
        columns = {c + side: c for side in (-1, 1) for c in numbers if c + side in texts}
        return tallies(self._sheet, len(self.top), len(self.names), columns)

    def starts_table(self, row: Sequence[str]) -> bool:
        """Whether a row further down is the header of another table. The same header again is none."""
        cells = [*filter(None, row)]
        alike = 2 * len(self._headings.intersection(cells)) > len(cells) and not any(map(_is_time, cells))
        return len(cells) > 1 and (alike or _names_time(cells)) and not self._is_known(row)

    def other_title(self, rows: Collection[Sequence[str]]) -> str:
        """What differs where the rows end in the same header again, under other titles; else ""."""
        if len(rows) < len(self.top) or _compared([*rows][-1]) != self._known[-1]:
            return ""
        cells = (tidy(cell) for row in rows if not self._is_known(row) for cell in row)
        titles = (cell for cell in cells if kind_of(cell) == "text" and cell not in self._headings)
        return next((title for title in titles if not re.search(r"\d[-:./]\d", title)), "")

    def _is_known(self, row: Sequence[str]) -> bool:
        return _compared(row) in self._known

    def _find_data(self, rows: list[list[str]]) -> tuple[int | None, int]:
        """The row that names the time, if one does, and the first row of data."""
        anchor = None
        for index, row in enumerate(rows):
            if anchor is not None and _timed_under(rows[anchor], row):
                return anchor, index
            if _names_time(row) and not (anchor == index - 1 and _holds_units(row)):
                anchor = index
        filled = [row for row in rows if any(row) and not row[0].startswith(("#", "sep="))]
        kinds = column_kinds(filled[max(1, len(filled) // 3) :])  # clear of titles
        if "number" not in kinds and "stamp" not in kinds:
            raise NoTable(f"{self.label}: it holds no table of numbers. Give a CSV, xlsx or Parquet export.")
        key = next(kind for kind in ("stamp", "clock", "number") if kind in kinds)
        keys, used = [c for c, kind in enumerate(kinds) if kind == key], len(kinds) - kinds.count("blank")
        full = [any(row) and 2 * (sum(map(bool, row)) + (not row[0])) > used for row in rows]
        data = [any(kind_of(row[column]) == key for column in keys) for row in rows]
        skip = next((i for i in range(len(rows)) if any(full[:i]) and data[i]), 0)
        if any([*map(kind_of, row)].count("stamp") > max(2, used / 2) for row in rows[:skip]):
            raise NoTable(f"{self.label}: its times run along a row. Save it with one row for each time.")
        # A title may hold a date, but a header that is the only row above the data may not.
        worded = "text" in map(kind_of, rows[skip - 1]) and (key != "stamp" or any(full[: skip - 1]))
        if not skip or (data[skip - 1] and not worded):
            raise (UserError if key == "stamp" else NoTable)(
                f"{self.label}: no row names the columns. Add one above the data."
            )
        return (anchor if anchor is not None and anchor < skip and full[anchor] else None), skip

    def _judge_columns(self) -> None:
        self.kinds = kinds = column_kinds(self.rows)
        timed = [column for column, kind in enumerate(kinds) if kind in ("stamp", "clock")]
        dated = [row for row in self.rows if any(_DIGITS.search(row[column]) for column in timed)]
        if 0 < len(dated) < len(self.rows):  # the others are footers and sums
            self.rows, kinds[:] = dated, column_kinds(dated)
        for column, kind in enumerate(kinds):
            cells = self.cells(column) if kind in ("stamp", "text") else []
            if column and kinds[column - 1] == kind == "stamp" and all(map(spellings.is_clock, cells)):
                kinds[column] = "clock"  # as 18.10.00 is, after a date
            units = [match[1] for cell in cells if (match := _WITH_UNIT.fullmatch(cell))]
            if 2 * len(units) > len(cells):
                kinds[column], self.suffixes[column] = "number", mode(units)
                for row in self.rows:
                    row[column] = row[column].removesuffix(self.suffixes[column]).strip()

    def _aligned(self, anchor: int | None) -> tuple[list[list[str]], int]:
        """One heading may stand for a date and a time in two cells, which puts the others too far left."""
        last = max((column for column, kind in enumerate(self.kinds) if kind != "blank"), default=0)
        header = self.top[-1 if anchor is None else anchor :]
        clock = self.kinds.index("clock") if "clock" in self.kinds else 0
        if not clock or self.kinds[clock - 1] != "stamp" or not any(row[clock] for row in header):
            return self.top, 0
        if any(row[last] or words.ABOUT_TIME.search(row[clock]) for row in header):
            return self.top, 0
        return [[*row[:clock], "", *row[clock:-1]] for row in self.top], 1


def _squared(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[*map(str.strip, row), *[""] * width][:width] for row in rows]


def _names_time(row: Sequence[str]) -> bool:
    named = any(cell[:1] not in "0123456789-" and words.TIME.fullmatch(cell) for cell in row)
    return named and not any(map(_is_time, row))


def _is_time(cell: str) -> bool:
    return bool(re.fullmatch(r"\d{8,}([.,]\d*)?", cell)) or kind_of(cell) in ("stamp", "clock")


def _timed_under(header: list[str], row: list[str]) -> bool:
    return any(words.TIME.fullmatch(name) and _is_time(cell) for name, cell in zip(header, row, strict=True))


def _holds_units(row: list[str]) -> bool:
    """As "Time,ms,degC" does, below the names."""
    return "TS" in row or any(map(words.UOM.fullmatch, row)) or 2 * sum(map(bool, row)) <= len(row)


def _compared(row: Sequence[str]) -> str:
    return "\n".join(tidy(cell).strip('#;" ').removesuffix(".0").casefold() for cell in row).rstrip("\n")
