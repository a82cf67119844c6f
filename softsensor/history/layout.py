"""Which columns of a sheet hold times, tag names, values and their quality."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from softsensor.config.history import HistorySettings, remedy
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.history import numbers, quality, stamps
from softsensor.history.head import Head, NoTable
from softsensor.history.sheets import Sheet

Time = tuple[int, ...]  # one column, a date and a clock, or none where rows are numbered

_VALUE_NAME = re.compile(r"(_|var|tag|real)?[ _]?value|val|(mess)?wert|valeur|valor|数?值|값", re.IGNORECASE)
_TAG_NAMES = (
    "tag", "tagname", "varname", "series", "field", "name", "variable", "sensor", "signal", "point",
    "metric", "item", "channel", "parameter", "messstelle", "tagindex", "tagid",
)  # fmt: skip
_REMARKS = ("unit", "units", "uom", "einheit", "comment", "remark", "annotation")


@dataclass(frozen=True)
class Panel:
    """Columns that share a time. Side-by-side exports have several."""

    time: Time
    values: dict[int, str]  # tag names by column
    validity: dict[int, int]  # the column that vouches for a value column
    tag: int | None = None  # in a long table, the column that names each row's tag


@dataclass(frozen=True)
class Layout:
    top: list[list[str]]  # the rows before the data
    names: list[str]
    decimal: str | None
    panels: list[Panel]
    counted: set[int]  # time columns that hold numbers, such as seconds since the epoch


def find_layout(sheet: Sheet, stem: str, settings: HistorySettings, declared: Collection[str]) -> Layout:
    """`stem` is the file's name. `declared` are configured names, in folded case."""
    head = Head(sheet)
    candidates = _time_columns(head, settings)
    times = [time for column in candidates if (time := _time_at(head, column, settings))]
    others = [
        column
        for column, name in enumerate(head.names)
        if name and head.kinds[column] not in ("stamp", "clock") and column not in candidates
    ]
    panels = _long_panel(head, times, others, settings) or [
        _wide_panel(head, time, columns, [stem, sheet.name], settings, declared)
        for time, columns in _spans(head, times, others)
    ]
    cells = [row[column] for row in head.rows for panel in panels for column in panel.values]
    decimal = settings.decimal or numbers.decimal_mark(cells)
    whole = sum(cell.isdecimal() and len(cell) > 1 for cell in cells)
    if not (decimal or sheet.points_are_decimal) and whole >= sum("." in cell for cell in cells):
        decimal = numbers.OPEN  # among whole numbers, 1.071 may be one too
    counted = {time[0] for time in times if head.kinds[time[0]] == "number"}
    return Layout(head.top, head.names, decimal, panels, counted)


def _time_columns(head: Head, settings: HistorySettings) -> list[int]:
    kinds, folded = head.kinds, [name.casefold() for name in head.names]
    if chosen := settings.time_column:
        if chosen.casefold() not in folded:
            hint = did_you_mean(chosen, head.names) or " Name one of its columns."
            raise NoTable(f"{head.label}: the time column {chosen!r} is not there.{hint}")
        columns = [c for c, name in enumerate(folded) if name == chosen.casefold()]
        return [c - 1 if c and kinds[c - 1 : c + 1] == ["stamp", "clock"] else c for c in columns]
    named = [c for c in range(len(kinds)) if head.named_as_time(c)]
    # InfluxDB's _start and _stop are the query's. WinCC's Time_ms leaves no doubt about day and month.
    surest = [
        c
        for c in named
        if folded[c] == "_time" or (folded[c] == "time_ms" and _counts_time(head, c, settings))
    ]
    dated = [c for c, kind in enumerate(kinds) if kind == "stamp"]
    # Beside a real time column, 1.2.10 is a version or a misread number.
    dated = [c for c in dated if c in named or any(map(stamps.has_clock, head.cells(c)))] or dated
    first_may_be = kinds[0] in ("text", "clock") or "%" in (settings.time_format or "")
    return surest or dated or named or ([0] if first_may_be and not settings.start else [])


def _counts_time(head: Head, column: int, settings: HistorySettings) -> bool:
    if all(map(stamps.is_compact, head.cells(column))):
        return False
    cells = pa.chunked_array([head.cells(column)], pa.string())
    clock, zoned = stamps.from_numbers(numbers.to_numbers(cells, "."))
    counter = settings.start and not zoned.any()  # a row counter may look like a spreadsheet's date
    return not counter and 2 * np.isfinite(clock).sum() > len(clock)


def _time_at(head: Head, column: int, settings: HistorySettings) -> Time:
    cells, kinds = head.cells(column), head.kinds
    if kinds[column] == "stamp" or stamps.fit_pattern(cells, settings.time_format):
        kinds[column] = "stamp"
        clocks = [c for c in (column + 1, column - 1) if 0 <= c < len(kinds) and kinds[c] == "clock"]
        return (column,) if any(map(stamps.has_clock, cells)) else (column, *clocks[:1])
    if kinds[column] == "number" and _counts_time(head, column, settings):
        return (column,)
    if settings.start or (kinds[column] == "number" and len(cells[0]) < 8):
        return ()  # a row counter
    raise (UserError if settings.time_column or head.named_as_time(column) else NoTable)(
        f"{head.label}: {[*cells, ''][0]!r} in column {head.names[column]!r} is not a date and time. "
        + remedy('Give its pattern, such as "%Y%m%d %H%M",', "time_format")
        + remedy(" Or name another column", "time_column")
    )


def _which_time(head: Head, times: Sequence[Time]) -> UserError:
    names = " and ".join(repr(head.names[time[0]]) for time in times)
    return UserError(f"{head.label}: {names} could each be the time. " + remedy("Name one", "time_column"))


def _value_columns(head: Head) -> list[int]:
    return [column for column, name in enumerate(head.names) if _VALUE_NAME.fullmatch(name)]


def _long_panel(head: Head, times: list[Time], others: list[int], settings: HistorySettings) -> list[Panel]:
    """A row a sample, if one column names the tag and another holds the value."""
    checks = [column for column in others if quality.vouches_for(head.names[column]) == ""]
    others = [column for column in others if column not in checks]
    bare = {re.sub(r"[ _]", "", head.names[column].casefold()): column for column in others}
    tags = [bare[name] for name in _TAG_NAMES if name in bare]
    texts = [column for name, column in bare.items() if head.kinds[column] == "text" and name not in _REMARKS]
    values = _value_columns(head)
    if not values:  # its headings are not known, but the shape may tell
        values = [column for column in others if head.kinds[column] == "number"]
        tags = [column for column in tags if column in texts and column != bare.get("name")]
        moments = {tuple(row[column] for time in times for column in time) for row in head.rows}
        texts = texts if len(moments) < 0.8 * len(head.rows) else []
    tags = tags or sorted(texts, key=lambda column: -len(set(head.cells(column))))
    if len(values) != 1 or not tags or not times or tags[0] == values[0]:
        return []
    if len(times) > 1:
        raise _which_time(head, times)
    if checks and not quality.understood(head.names[checks[0]], head.cells(checks[0]), settings.good):
        raise UserError(
            f"{head.label}: column {head.names[checks[0]]!r} holds {head.cells(checks[0])[0]!r}, which "
            "is good in some systems and bad in others. " + remedy("Give the code of a good sample", "good")
        )
    return [Panel(times[0], {values[0]: ""}, dict(zip(values, checks, strict=False)), tags[0])]


def _spans(head: Head, times: list[Time], others: list[int]) -> list[tuple[Time, list[int]]]:
    """Each value column belongs to the nearest time on its left."""
    starts = [-1, *(time[0] for time in times[1:]), len(head.names)]
    spans = [[column for column in others if start < column < end] for start, end in pairwise(starts)]
    if len(times) > 1 and not all(spans):
        raise _which_time(head, times)
    return [(time, span) for time, span in zip(times or [()], spans, strict=True) if span]


def _wide_panel(
    head: Head,
    time: Time,
    columns: list[int],
    titles: Sequence[str],
    settings: HistorySettings,
    declared: Collection[str],
) -> Panel:
    """`titles` may name a tag that its column does not: the first, unless another is declared."""
    values: dict[int, str] = {}
    validity: dict[int, int] = {}
    for column in columns:
        name = head.names[column]
        subject = quality.vouches_for(name)
        if subject is not None and quality.understood(name, head.cells(column), settings.good):
            # A bare "Quality" speaks for the tags since the last such column.
            vouched = [
                c for c in values if (head.names[c].casefold() == subject if subject else c not in validity)
            ]
            validity |= dict.fromkeys(vouched, column)
            if vouched and name.casefold() not in declared:
                continue
        if _VALUE_NAME.fullmatch(name) and name.casefold() not in declared:  # it names no tag
            above = head.above[column] or head.above[(*time, column)[0]]
            known = (title for title in (above, *titles) if title.casefold() in declared)
            name = above if above and len(_value_columns(head)) > 1 else next(known, titles[0])
        if name in values.values():
            raise UserError(f"{head.label}: two columns are named {name!r}. Rename or remove one.")
        values[column] = name
    return Panel(time, values, validity)
