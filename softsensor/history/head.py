"""A sheet's first rows: which of them names the columns, and what kind of cell each column holds."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import mode
from typing import Literal

import pyarrow as pa

from softsensor.domain.errors import UserError
from softsensor.domain.samples import MAX_TAGS
from softsensor.history import numbers, stamps
from softsensor.history.sheets import BLANKS, Sheet

Kind = Literal["blank", "stamp", "clock", "number", "text"]

TIME_NAME = re.compile(
    r"_?((date|local|utc|unix|event)?[ _]?time[ _]?(stamp|string)?|ts|epoch"
    r"|date|datum|zeit(stempel|punkt)?|heure|fecha|дата|время|时间|日期|日時|시간|일시)"
    r"([ _]?[(\[]?(utc|ms|s)[)\]]?)?",
    re.IGNORECASE,
)
_HOUR_NAME = re.compile(r"(op[ _]?)?hour|stunde|heure|hora", re.IGNORECASE)
_UOM = re.compile(r"\[.*]|\(.*\)|%|°.|deg ?.|pp[mb]|m?bar|[kM]?(Pa|W)|.{1,4}/(N?m[3³]|h|s)")
_ANNOTATIONS = ("#group", "#datatype", "#default")  # InfluxDB's
_JUDGED_CELLS = 20


class NoTable(UserError):
    """The sheet holds no timed numbers, which is no fault in a workbook's cover sheet or list of tags."""


class Head:
    def __init__(self, sheet: Sheet) -> None:
        self.label = sheet.label
        width = max(map(len, sheet.head), default=0)
        if width > 3 * MAX_TAGS:
            raise UserError(f"{self.label}: {width} columns are too many. Export at most {MAX_TAGS} tags.")
        rows = [[*map(str.strip, row), *[""] * width][:width] for row in sheet.head]
        filled = [row for row in rows if any(row) and not row[0].startswith(("#", "sep="))]
        self.kinds = _column_kinds(filled[max(1, len(filled) // 3) :])  # clear of titles
        if "number" not in self.kinds and "stamp" not in self.kinds:
            raise NoTable(f"{self.label}: it holds no table of numbers. Give a CSV, xlsx or Parquet export.")
        skip, header = self._find_header(rows)
        self.top, self.rows = rows[:skip], [row for row in rows[skip:] if any(row)]
        self.kinds = _column_kinds(self.rows)
        self.above = rows[header - 1] if header else [""] * width
        self.names = [numbers.tidy(name) for name in rows[header]]
        # Separators may trail the header but not the data, or the reverse.
        usual = mode(len(row) for row in sheet.head[skip:] if row)
        named = len(sheet.head[header])
        if 2 * sum(any(row[named:]) for row in self.rows) > len(self.rows):
            raise UserError(f"{self.label}: its rows have more cells than its header. Name every column.")
        del self.names[max(usual, *(column + 1 for column, name in enumerate(self.names) if name)) :]
        self.names[0] = self.names[0].lstrip("# ")
        del self.kinds[len(self.names) :]
        for column in range(1, len(self.kinds)):  # beside a date, 18.10.00 is a time of day
            if self.kinds[column - 1] == "stamp" and self._holds_clocks(column):
                self.kinds[column] = "clock"

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows if row[column]]

    def named_as_time(self, column: int) -> bool:
        return bool(TIME_NAME.fullmatch(self.names[column])) and self.kinds[column] != "blank"

    def _holds_clocks(self, column: int) -> bool:
        cells = self.cells(column) or [""]
        dates = self.cells(column - 1)
        hourly = 2 * len(set(dates)) <= len(dates) and not any(map(stamps.has_clock, dates))
        if hourly and _HOUR_NAME.fullmatch(self.names[column]):
            cells = stamps.as_clocks(pa.chunked_array([cells])).to_pylist()
        return all(map(stamps.is_clock, cells))

    def _find_header(self, rows: list[list[str]]) -> tuple[int, int]:
        """The first row of data, and the row above it that names the columns."""
        keys = [column for column, kind in enumerate(self.kinds) if kind == "stamp"]
        keys = keys or [column for column, kind in enumerate(self.kinds) if kind == "number"]
        used = sum(kind != "blank" for kind in self.kinds)
        fullness = [0 if row[0] in _ANNOTATIONS else sum(map(bool, row)) for row in rows]
        full = [
            count > 0 and 2 * (count + (not row[0])) > used for count, row in zip(fullness, rows, strict=True)
        ]

        def is_data(index: int) -> bool:
            return any(_kind(rows[index][key]) == self.kinds[key] for key in keys)

        def merit(index: int) -> tuple[bool, bool, int, bool]:
            """Titles are short, and a row of units comes after the names."""
            names_time = any(map(TIME_NAME.fullmatch, rows[index]))
            names = (
                full[index] and 2 * sum(bool(_UOM.fullmatch(cell)) for cell in rows[index]) < fullness[index]
            )
            return names, names_time, fullness[index], index > 0 and not fullness[index - 1]

        skip = next((i for i in range(len(rows)) if any(full[:i]) and is_data(i)), 0)
        header = max(range(skip), key=merit, default=0)
        if not skip or (is_data(header) and "text" not in map(_kind, rows[header])):
            fault = UserError if "stamp" in self.kinds else NoTable
            raise fault(f"{self.label}: no row names the columns. Add one above the data.")
        return skip, header


def _kind(cell: str) -> Kind:
    if cell in BLANKS:
        return "blank"
    if numbers.is_number(cell):
        return "number"
    return "stamp" if stamps.is_stamp(cell) else "clock" if stamps.is_clock(cell) else "text"


def _column_kinds(rows: Sequence[list[str]]) -> list[Kind]:
    kinds: list[Kind] = []
    for column in zip(*rows, strict=True):
        cells = [cell for cell in dict.fromkeys(column) if cell not in BLANKS]
        counts = Counter(map(_kind, cells[:: 1 + len(cells) // _JUDGED_CELLS]))
        counts["text"] //= 4  # error texts may outnumber a tag's values
        kinds.append(max(counts, key=lambda kind: (counts[kind], kind != "text")) if cells else "blank")
    return kinds
