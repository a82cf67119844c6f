"""A report as one HTML file that needs no internet, and prints."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from softsensor.evaluation.plots import Plot
from softsensor.evaluation.tables import Cell, Table, cell_text

_TIME = re.compile(r"\d{4}-\d\d-\d\d[ \d:+-]*")  # kept on one line


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Notice:
    """What the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Verdict:
    """The answer in words, with which a page opens."""

    text: str
    tone: Literal["good", "warn", "bad"]
    findings: Sequence[str] = ()  # the worst first

    def __str__(self) -> str:
        return "\n- ".join([self.text, *self.findings])


@dataclass(frozen=True)
class Tile:
    label: str
    value: Cell
    beside: str = ""  # what to compare it with


@dataclass(frozen=True)
class Drawing:
    """Its markup goes into the page as it is."""

    title: str
    markup: Markup
    note: str = ""


# A string is a paragraph, and a list is a row of blocks side by side.
Block = str | Heading | Notice | Verdict | Table | Plot | Drawing | Sequence[Tile | Table | Plot]


def write_page(path: Path, title: str, subtitle: str, blocks: Iterable[Block]) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"cell": cell_text, "kind": lambda block: type(block).__name__}
    environment.tests["time"] = lambda cell: isinstance(cell, str) and bool(_TIME.fullmatch(cell))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    blocks = list(blocks)
    rows = (block if isinstance(block, list | tuple) else [block] for block in blocks)
    has_plots = any(isinstance(part, Plot) for row in rows for part in row)
    page = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        blocks=blocks,
        plotly=get_plotlyjs() if has_plots else "",
        version=version("softsensor"),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
