"""A report as one HTML file that needs no internet, and prints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from softsensor.evaluation.plots import Plot
from softsensor.evaluation.tables import Cell, Table, cell_text


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Notice:
    """What the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Tile:
    label: str
    value: Cell
    beside: str = ""  # what to compare it with


# A string is a paragraph, and a list is a row of blocks side by side.
Block = str | Heading | Notice | Table | Plot | Sequence[Tile | Table | Plot]


def write_page(path: Path, title: str, subtitle: str, blocks: Iterable[Block]) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"cell": cell_text, "kind": lambda block: type(block).__name__}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        blocks=list(blocks),
        plotly=get_plotlyjs(),
        version=version("softsensor"),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
