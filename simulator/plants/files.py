"""A synthetic plant's history and configuration on disk."""

import shutil
from collections.abc import Callable
from pathlib import Path
from textwrap import fill

import pyarrow as pa
from pyarrow import csv

from simulator.plants.plant import Plant, Run
from softsensor.domain.durations import SECOND
from softsensor.domain.errors import UserError

HISTORY, CONFIG = "history.csv", "plant.toml"
_BYTES_IN_A_CELL = 4.3


def expected_size(run: Run) -> int:
    return round(run.rows * len(run.tags) * _BYTES_IN_A_CELL)


def write_plant(
    plant: Plant, run: Run, folder: Path, advance: Callable[[int], None] = lambda _: None
) -> None:
    """`advance` is told each number of rows written."""
    history, config = folder / HISTORY, folder / CONFIG
    for path in (history, config):
        if path.exists():
            raise UserError(f"{path} exists already. Remove it, or give another folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    needed, free = expected_size(run), shutil.disk_usage(folder).free
    if needed > free:
        raise UserError(
            f"{history} would take about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. "
            "Give fewer --days or a longer --cadence."
        )
    partial = history.with_suffix(".partial")
    try:
        _write_history(run, partial, advance)
        partial.rename(history)
    finally:
        partial.unlink(missing_ok=True)
    config.write_text(_configuration(plant), encoding="utf-8")


def _write_history(run: Run, path: Path, advance: Callable[[int], None]) -> None:
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(",".join(["time", *run.names]).encode() + b"\n")
        for times, table in run.tables():
            stamps = pa.array(times // SECOND, pa.timestamp("s", "UTC"))
            columns = [pa.array(column, from_pandas=True) for column in table.T.copy()]
            csv.write_csv(pa.table([stamps, *columns], ["time", *run.names]), file, options)
            advance(len(times))


def _configuration(plant: Plant) -> str:
    notes = [
        f"Synthetic: {plant.summary}. Scores on it say nothing about a real plant.",
        *(f"{target} is driven by {', '.join(tags)}." for target, tags in plant.drivers.items()),
    ]
    heading = "\n".join(fill(note, 100, initial_indent="# ", subsequent_indent="# ") for note in notes)
    return f'{heading}\n\n[mqtt]\nurl = "mqtt://127.0.0.1:1883"\n\n{plant.unit_toml()}'
