"""Tables for people, written once for both the terminal and pages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable
from rich.text import Text

ABSENT = "–"

Cell = str | int | float | bool | None  # a bool is a test's verdict


def cell_text(cell: Cell) -> str:
    if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
        return ABSENT
    if isinstance(cell, bool):
        return "pass" if cell else "FAIL"
    if isinstance(cell, str):
        return cell
    if not isinstance(cell, float) or 99.95 <= abs(cell) < 1e9:
        return f"{cell:,.0f}"
    return f"{cell:#.3g}".rstrip(".") if cell else "0"


def exact(value: float | None) -> str:
    """A figure that someone gave, such as a limit, with all its digits."""
    return ABSENT if value is None else f"{value:,.10g}"


def figure(value: float) -> str:
    """A mean that is to be checked by hand, to five digits."""
    return exact(float(f"{value:.5g}")) if math.isfinite(value) else ABSENT


def apart(value: float, bound: float, digits: int = 3) -> tuple[str, str]:
    """Both, with as many digits as show on which side of its bound the value lies."""
    decimals = max(digits - 1 - math.floor(math.log10(abs(value) or abs(bound) or 1)), 0)
    decimals = min(decimals, digits + 3)
    while value != bound and round(value, decimals) == round(bound, decimals) and decimals < 15:
        decimals += 1
    return f"{value:z,.{decimals}f}", f"{bound:z,.{decimals}f}"


def percent(share: float | None, digits: int = 1) -> str:
    return ABSENT if share is None else f"{100 * share:.{digits}f} %"


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    words: int = 1  # how many leading columns are words, set flush left

    def print(self) -> None:
        console = Console(highlight=False)
        table = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        # Text, because rich would read brackets in a tag's name as markup.
        for index, name in enumerate(self.columns):
            table.add_column(Text(name), justify="left" if index < self.words else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(cell_text(cell), "bold red" if cell is False else "") for cell in row))
        console.print(Text(self.title, "bold"), table, *([Text(self.note, "dim")] if self.note else []))
        console.print()
