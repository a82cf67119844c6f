import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from softsensor.cli.options import HistoryFiles
from softsensor.cli.reading import file_history
from softsensor.cli.reading_options import Reading, reading_options
from softsensor.cli.terminal import printable, rough_duration
from softsensor.domain.durations import format_duration, format_time

if TYPE_CHECKING:
    from softsensor.history.summary import Summary


@reading_options
def inspect(
    history: HistoryFiles,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    *,
    reading: Reading,
) -> None:
    """Show each tag's count, cadence, range, gaps, rejected cells and flat stretches.

    A gap is a wait of over three cadences. A flat stretch is 30 or more equal samples in a row.

    Example: softsensor inspect history.csv --timezone Europe/Berlin
    """
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from softsensor.history.summary import summarise

    source = file_history(history, reading)
    summaries = summarise(source)
    if as_json:
        tags = {name: _fields(tag, source.rejected.get(name, 0)) for name, tag in summaries.items()}
        print(json.dumps({"tags": tags, "notes": source.notes}, indent=2))
        return
    print(f"{len(summaries)} tag(s) from {format_time(source.first)} to {format_time(source.last)}\n")
    headings = "count", "cadence", "min", "mean", "max", "gaps\n(longest)", "rejected", "flat\n(longest)"
    table = Table(
        "tag", *(Column(heading, justify="right") for heading in headings), box=None, pad_edge=False
    )
    for name, tag in summaries.items():
        table.add_row(
            Text(printable(name)),
            f"{tag.count:,}",
            format_duration(tag.cadence),
            *(f"{number:.5g}" for number in (tag.min, tag.total / tag.count, tag.max)),
            _stretches(tag.gaps, tag.longest_gap),
            f"{source.rejected.get(name, 0):,}",
            _stretches(tag.flat_stretches, tag.longest_flat),
        )
    Console(width=1000).print(table)  # never shortens a name or a number to fit


def _fields(tag: "Summary", rejected: int) -> dict[str, Any]:
    return {
        "count": tag.count,
        "mean": tag.total / tag.count,
        "min": tag.min,
        "max": tag.max,
        "first": format_time(tag.first),
        "last": format_time(tag.last),
        "cadence": format_duration(tag.cadence),
        "gaps": tag.gaps,
        "longest_gap": format_duration(tag.longest_gap),
        "rejected": rejected,
        "flat_stretches": tag.flat_stretches,
        "longest_flat": format_duration(tag.longest_flat),
    }


def _stretches(count: int, longest: int) -> str:
    return f"{count:,} ({rough_duration(longest)})" if count else "0"
