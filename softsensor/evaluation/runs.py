"""A stack test's reference runs, or a lab's results, from the table that the test house hands over."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import DAY
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.references import COVERAGE_FACTOR
from softsensor.domain.samples import MAX_MAGNITUDE, Floats
from softsensor.history import numbers, spellings, stamps
from softsensor.history.date_order import DateOrder
from softsensor.history.local_time import LocalClock
from softsensor.history.sheets import Sheet, open_sheets

_SPELLINGS = {
    "start": ("start", "starttime", "from"),
    "end": ("end", "endtime", "stop", "until", "to"),
    "target": ("target", "gas", "pollutant"),
    "value": ("value", "reference"),
    "result": ("result",),  # stands for the value where there is none
    "time": ("time", "timestamp", "sampled", "sampledat", "sampletime"),  # of a spot sample
    "uncertainty": ("uncertainty", "expandeduncertainty", "measurementuncertainty", "standarduncertainty"),
    "level": ("level", "loadlevel"),
    "load": ("load",),  # stands for the level where there is none
    "date": ("date",),
}
_COLUMN = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
_NEEDED = {"start", "end", "target", "value"}, {"time", "target", "value"}
_STANDARD = re.compile(r"standard|k\s*=\s*1(?![.,]?\d*[1-9])", re.IGNORECASE)


def read_runs(path: Path, unit: UnitSettings) -> pd.DataFrame:
    """Columns start and end (milliseconds), target, value, level, sheet, and stated_in (a heading)."""
    cells = _cells(path, unit)
    runs = _runs(path, cells, unit)
    runs["stated_in"] = cells["stated_in"]
    _refuse(path, cells, runs["end"] == runs["start"], "end", "which is not after its start. Mend either.")
    return runs


def read_results(path: Path, unit: UnitSettings) -> pd.DataFrame:
    """Also spot samples, which end at their start, and a column of standard uncertainties (0 for none)."""
    cells = _cells(path, unit)
    runs = _runs(path, cells, unit)
    if "uncertainty" not in cells:
        return runs.assign(uncertainty=0.0)
    texts, heading = cells["uncertainty"].str.replace(r"^(±|\+/?-)\s*", "", regex=True), cells["heading"]
    stated = _numbers(path, texts, unit, cells["value"])
    stated = np.where(np.isnan(stated), 0, stated)
    _refuse(
        path, cells, ~(stated < MAX_MAGNITUDE) | (stated < 0), "uncertainty", "which is not like 3.5 or 5 %."
    )
    level, fraction = runs["value"].abs(), (stated > 0) & (stated < 1) & (cells["sheet"] != "")
    stated *= np.where(texts.str.endswith("%") | heading.str.contains("%"), level / 100, 1)
    problem = "which may be a cell formatted as a percentage. Write it as text, such as '5 %."
    _refuse(path, cells, fraction & (stated < level / 200), "uncertainty", problem)
    return runs.assign(
        uncertainty=stated / np.where(heading.map(_STANDARD.search).isna(), COVERAGE_FACTOR, 1)
    )


def _runs(path: Path, cells: pd.DataFrame, unit: UnitSettings) -> pd.DataFrame:
    refuse = partial(_refuse, path, cells)
    known = {alias.casefold(): name for name, tag in unit.targets.items() for alias in (name, *tag.source)}
    targets = cells["target"].map(lambda name: name if name in unit.targets else known.get(name.casefold()))
    for name in cells["target"][targets.isna()]:
        hint = did_you_mean(name, unit.targets) or f" The targets are {', '.join(unit.targets)}."
        refuse(targets.isna(), "target", f"which is no target of the unit.{hint}")
    values = _numbers(path, cells["value"], unit, cells.get("uncertainty", ()))
    refuse(~(abs(values) < MAX_MAGNITUDE), "value", "which is not a number. Mend or remove the run.")
    start, end = _spans(path, cells, unit)
    for column, times in (("start", start), ("end", end)):
        refuse(np.isnan(times), column, "which is not a date and time. Write it as 2025-03-14 09:00.")
    refuse(end < start, "end", "which is not after its start. Mend either.")
    runs = pd.DataFrame({"start": start.astype(np.int64), "end": end.astype(np.int64), "target": targets})
    refuse(runs.duplicated(), "start", "as an earlier run of that target and length does. Remove one.")
    levels = cells["level"].str.casefold().replace("", "unnamed") if "level" in cells else "all"
    return runs.assign(value=values, level=levels, sheet=cells["sheet"])


def _refuse(
    path: Path, cells: pd.DataFrame, wrong: np.ndarray | pd.Series, column: str, problem: str
) -> None:
    for row in np.flatnonzero(wrong):
        raise UserError(f"{path}: run {row + 1} has {column} {cells[column].iloc[row]!r}, {problem}")


def _numbers(path: Path, texts: pd.Series, unit: UnitSettings, beside: Iterable[str]) -> Floats:
    """The cells `beside` them may show the decimal mark."""
    try:
        decimal = unit.history.decimal or numbers.decimal_mark(texts) or numbers.decimal_mark(beside)
        return numbers.to_numbers(pa.chunked_array([texts.tolist()]), decimal)
    except numbers.OpenDecimal as error:
        raise UserError(
            f"{path}: {str(error)!r} could be a fraction or thousands. Set history.decimal."
        ) from None


def _cells(path: Path, unit: UnitSettings) -> pd.DataFrame:
    """Of every sheet that lists runs."""
    sheets = open_sheets(path, unit.history.encoding)
    frames = {sheet.name: frame for sheet in sheets if (frame := _listed(sheet)) is not None}
    if not frames:
        raise UserError(
            f"{path}: no row names the columns. Put start, end, target, value, level above the runs."
        )
    frame = pd.concat(frames, names=["sheet"]).reset_index("sheet").fillna("")
    frame = frame[(frame[["end", "target"]] != "").any(axis=1)].reset_index(drop=True)  # not a footer
    if frame.empty:
        raise UserError(f"{path}: it has no runs. Add a row for each below the header.")
    return frame


def _listed(sheet: Sheet) -> pd.DataFrame | None:
    for number, row in enumerate(sheet.head, 1):
        names = [_COLUMN.get(re.sub(r"[(\[].*|[\s_-]", "", cell).casefold()) for cell in row]
        names = [name if name != "result" else None if "value" in names else "value" for name in names]
        names = [None if name == "time" and _NEEDED[0].issubset(names) else name for name in names]
        if not any(needed.issubset(names) for needed in _NEEDED):
            continue
        for name in (name for name in _SPELLINGS if names.count(name) > 1):
            raise UserError(f"{sheet.label}: two columns could each be the {name}. Rename one.")
        pieces = sheet.pieces(number, len(row), range(len(row)), None)
        rows = [list(cells.values()) for piece in pieces for cells in piece.table.to_pylist()]
        texts = [["" if cell is None else str(cell).strip() for cell in cells] for cells in rows]
        frame = pd.DataFrame(texts, columns=names, dtype=str)[[name for name in names if name]]
        frame = frame.assign(stated_in=row[names.index("value")])
        if "time" in frame:
            frame = frame.assign(start=frame["time"], end=frame["time"].where(frame["target"] != "", ""))
        if "uncertainty" in frame:
            frame = frame.assign(heading=row[names.index("uncertainty")])
        return frame if "level" in frame else frame.rename(columns={"load": "level"})
    return None


def _spans(path: Path, cells: pd.DataFrame, unit: UnitSettings) -> tuple[Floats, Floats]:
    """Beside a column of dates, start and end may be times of day, and a run may pass midnight."""
    texts = pd.concat([cells["start"], cells["end"]], ignore_index=True)
    bare = np.zeros(len(texts), bool)
    if "date" in cells:
        bare = texts.map(spellings.is_clock).to_numpy(bool)
        dates = cells["date"].replace("", None).ffill().fillna("").tolist()
        dated = spellings.joined(pa.chunked_array([dates, dates]), pa.chunked_array([texts.tolist()]))
        texts = texts.mask(bare, pd.Series(dated.to_pylist()))
    order = DateOrder(str(path), unit.history.time_format)
    clock, zoned = stamps.from_cells(pa.array(texts.tolist()), order, unit.timezone)
    ends = slice(len(cells), None)
    clock[ends] += DAY * (bare[ends] & (clock[ends] < clock[: len(cells)] - DAY / 2))
    start, end = np.split(np.where(zoned, clock, LocalClock(unit.timezone).to_utc(clock)), 2)
    return start, end
