"""Cells to numbers, however the numbers are spelled."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softsensor.domain.samples import Floats
from softsensor.history.sheets import BLANKS

REJECTED = np.inf  # a cell that holds something other than a number; a blank one is NaN

_SWITCHES = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "wahr": 1.0, "falsch": 0.0}
_FILLERS = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|^=?[\"']|[\"']$|\s*%$")
_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def _bare(cell: str) -> str:
    return _FILLERS.sub("", cell.strip()).replace("−", "-")


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes sense of it."""
    cell = _bare(cell)
    return {
        mark: float(cell.replace(other, "").replace(mark, "."))
        for mark, other in (".,", ",.")
        if (other not in cell and _PLAIN.fullmatch(cell)) or _GROUPED[mark].fullmatch(cell)
    }


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or _readings(cell)) or cell.casefold() in _SWITCHES


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells demand; None where they leave it open, as 1,234 and 17 do."""
    demands = [next(iter(readings)) for cell in cells if len(readings := _readings(cell)) == 1]
    return max(".,", key=demands.count) if demands else None


class OpenDecimal(ValueError):
    """Nothing says whether the comma in this cell is decimal or parts thousands."""


def to_numbers(column: pa.ChunkedArray, decimal: str | None) -> Floats:
    if not pa.types.is_temporal(column.type) and not is_text(column):
        return column.cast(pa.float64(), safe=False).to_numpy()
    # The plain cells in one sweep, then each distinct odd one by itself.
    column = column.cast(pa.string())
    plain = pc.match_substring_regex(column, rf"^-?\d+(\{decimal or '.'}\d+)?$")
    kept = pc.replace_substring(pc.if_else(plain, column, None), ",", ".")
    values = np.array(kept.cast(pa.float64()).to_numpy())
    odd = pc.invert(plain).fill_null(False)
    cells, codes = distinct(column.filter(odd))
    decimal = decimal_mark(cells) or decimal  # a column may keep to the other mark
    values[odd.to_numpy()] = np.array([_to_number(cell, decimal) for cell in cells])[codes]
    return values


def _to_number(cell: str, decimal: str | None) -> float:
    readings = _readings(cell)
    if len(set(readings.values())) > 1:
        if decimal is None:
            raise OpenDecimal(cell)
        return readings[decimal]
    if readings:
        return next(iter(readings.values()))
    return np.nan if cell in BLANKS else _SWITCHES.get(cell.casefold(), REJECTED)


def is_text(column: pa.ChunkedArray) -> bool:
    kind = column.type
    return not any(test(kind) for test in (pa.types.is_primitive, pa.types.is_decimal))


def distinct(column: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """A column's different texts, trimmed, and each row's index into them."""
    coded = column.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    return [cell.strip() for cell in coded.dictionary.to_pylist()], coded.indices.to_numpy()
