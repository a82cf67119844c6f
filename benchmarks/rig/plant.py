"""The synthetic plant that is measured on: the demo's boiler with its trained bundle."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from simulator.demo.script import BUNDLES, PARTS
from simulator.plants import BOILER, INCINERATOR
from simulator.plants.plant import START, Run
from simulator.publisher import Message
from softsensor.domain.durations import DAY, SECOND, format_duration

BUNDLE = BUNDLES / "boiler"
FIRST = PARTS[0].start  # where the bundle's training ended
STEP = 30 * SECOND
SCANS_A_STEP = STEP // SECOND
WIDE = 239  # tags


def boiler(rows: int, cadence: int = SECOND) -> pd.DataFrame:
    """32 tags, indexed by milliseconds. The last row of every 30 s closes a step."""
    days = (FIRST - START + rows * cadence) / DAY + 1
    return _rows(BOILER.run(days, cadence=cadence), FIRST + cadence, rows)


@cache
def wide(rows: int) -> pd.DataFrame:
    """The boiler at 1 s, filled up with the incinerator's tags."""
    own = boiler(rows)
    others = _rows(INCINERATOR.run(rows * SECOND / DAY + 1), START, rows).set_axis(own.index)
    return own.join(others.drop(columns=own.columns, errors="ignore")).iloc[:, :WIDE]


def unit_toml(name: str = "boiler", cadence: int = SECOND, bundle: Path = BUNDLE) -> str:
    table = BOILER.unit_toml().replace("bundles/boiler", str(bundle))
    line = f'cadence = "{format_duration(cadence)}"\n'
    table = re.sub(r"\.(NOx|CAL)\]\n", lambda heading: heading[0] + line, table)
    table += "".join(f"[units.boiler.tags.{tag}]\n{line}" for tag in _process_tags())
    return re.sub(r"(units\.|plant/)boiler", rf"\g<1>{name}", table)


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    stamps = pa.array(table.index // SECOND, pa.timestamp("s", "UTC"))
    csv.write_csv(pa.Table.from_pandas(table, preserve_index=False).add_column(0, "time", stamps), path)
    return path


def per_scan(table: pd.DataFrame, unit: str = "boiler") -> list[Message]:
    return [
        Message(f"plant/{unit}/scan", msgspec.json.encode({"ts": time, "values": values}))
        for time, values in scans(table)
    ]


def per_tag(table: pd.DataFrame) -> list[Message]:
    return [
        Message(f"plant/boiler/{tag}", msgspec.json.encode({"ts": time, "value": value}))
        for time, values in scans(table)
        for tag, value in values.items()
    ]


def scans(table: pd.DataFrame) -> Iterator[tuple[int, dict[str, float]]]:
    names = list(table.columns)
    for time, row in zip(table.index.tolist(), table.to_numpy(), strict=True):
        yield time, dict(zip(names, row.tolist(), strict=True))


@cache
def _process_tags() -> list[str]:
    return [name for name in BOILER.run(1).names if name not in ("NOx", "CAL")]


def _rows(run: Run, first: int, count: int) -> pd.DataFrame:
    """Without gaps, so that every contestant has the same work in every step."""
    times, parts = first + np.arange(count) * run.cadence, []
    for stamps, table in run.tables(first):
        parts.append(pd.DataFrame(table, stamps, run.names))
        if len(stamps) and stamps[-1] >= times[-1]:
            break
    return pd.concat(parts).reindex(times).ffill().bfill()
