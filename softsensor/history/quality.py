"""Columns that say whether a sample is good."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from softsensor.domain.samples import Bools
from softsensor.history.numbers import distinct

_NAME = re.compile(
    r"(?:(.+?)[-_.:/ (\[]+)?(valid(?:ity)?|gültig(?:keit)?|quality|qualität|status)(?:[ _]?code)?[)\]]?"
)
_GOOD_WORDS = ("good", "ok", "valid", "true", "yes", "normal", "gut", "gültig", "wahr")
_BAD_WORDS = ("bad", "invalid", "uncertain", "ungültig")
_YES, _NO = ("y", "ja"), ("n", "no", "nein", "false", "falsch")  # in a validity column
_OPC_GOOD = range(192, 220)  # OPC DA. Elsewhere 0 is good as often as bad.

Good = Sequence[float | str] | None  # the configured codes


def vouches_for(name: str) -> str | None:
    """The tag that a column such as "nox_quality" is about; "" if it names none, None for other columns."""
    match = _NAME.fullmatch(name.casefold())
    return (match[1] or "") if match else None


def understood(name: str, cells: Sequence[str], good: Good) -> bool:
    """Some cell is known to be good, or all are known to be bad."""
    return bool(good) or any(_is_good(name, c, None) for c in cells) or all(_is_bad(name, c) for c in cells)


def is_surely_one(name: str, cells: Sequence[str]) -> bool:
    """A status of unknown codes may be a tag of its own instead."""
    return _is_flag(name) or any(_is_bad(name, cell) for cell in cells)


def good_rows(name: str, column: pa.ChunkedArray, good: Good) -> Bools:
    """A blank cell raises no doubt."""
    cells, codes = distinct(column)
    return np.array([not cell or _is_good(name, cell, good) for cell in cells], bool)[codes]


def _is_flag(name: str) -> bool:
    match = _NAME.fullmatch(name.casefold())
    return bool(match and match[2].startswith(("valid", "gültig")))


def _is_good(name: str, cell: str, good: Good) -> bool:
    code = _code(cell)
    if isinstance(code, float):
        return code in (good or ([1] if _is_flag(name) else _OPC_GOOD))
    words = [str(word).casefold() for word in good or (_YES if _is_flag(name) else ())]
    return code in words or code.startswith(_GOOD_WORDS)


def _is_bad(name: str, cell: str) -> bool:
    code = _code(cell)
    return (_is_flag(name) and code in (0, *_NO)) or str(code).startswith(_BAD_WORDS)


def _code(cell: str) -> float | str:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return cell.casefold()
