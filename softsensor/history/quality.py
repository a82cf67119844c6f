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
_GOOD_WORDS = ("good", "ok", "valid", "true", "yes", "gut", "gültig", "wahr")
_BAD_WORDS = ("bad", "invalid", "uncertain", "ungültig")
_OPC_GOOD = range(192, 220)  # OPC DA. Elsewhere 0 is good as often as bad.

Good = Sequence[float | str] | None  # the configured codes


def vouches_for(name: str) -> str | None:
    """The tag that a column such as "nox_quality" is about; "" if it names none, None for other columns."""
    match = _NAME.fullmatch(name.casefold())
    return (match[1] or "") if match else None


def understood(name: str, cells: Sequence[str], good: Good) -> bool:
    return (
        bool(good)
        or not cells
        or _is_flag(name)
        or any(_is_good(name, cell, None) or cell.casefold().startswith(_BAD_WORDS) for cell in cells)
    )


def good_rows(name: str, column: pa.ChunkedArray, good: Good) -> Bools:
    """A blank cell raises no doubt."""
    cells, codes = distinct(column)
    return np.array([not cell or _is_good(name, cell, good) for cell in cells], bool)[codes]


def _is_flag(name: str) -> bool:
    match = _NAME.fullmatch(name.casefold())
    return bool(match and match[2].startswith(("valid", "gültig")))


def _is_good(name: str, cell: str, good: Good) -> bool:
    try:
        return float(cell.replace(",", ".")) in (good or ([1] if _is_flag(name) else _OPC_GOOD))
    except ValueError:
        words = [str(word).casefold() for word in good or (("y", "ja") if _is_flag(name) else ())]
        return cell.casefold() in words or cell.casefold().startswith(_GOOD_WORDS)
