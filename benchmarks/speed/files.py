"""Commands, and work that starts from a history file."""

import sys
import timeit
import tomllib
from collections.abc import Iterator
from pathlib import Path

from pyarrow import csv

from benchmarks.rig import plant, usage
from benchmarks.rig.arena import Arena
from benchmarks.rig.report import ROOT
from benchmarks.speed.row import row
from softsensor.config.settings import Settings
from softsensor.domain.durations import DAY, SECOND, format_time
from softsensor.history import open_history
from softsensor.training.data.table import build_table
from tests.commands import BIN


def backtest(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    days, sampled = (1, 200) if quick else (30, 5000)
    steps, config = days * DAY // plant.STEP, folder / "plant.toml"
    history = plant.write_csv(plant.boiler(steps, plant.STEP), folder / "history.csv")
    config.write_text(plant.unit_toml(cadence=plant.STEP))
    ours = usage.run([BIN / "softsensor", "backtest", config, history, "--out", folder / "results"])
    script = [sys.executable, "-m", "benchmarks.peers.usual_backtest", plant.BUNDLE, history]
    sample = usage.run([*script, folder / "script.csv", sampled], ROOT)
    peer = sample.cpu + float(sample.output.split()[-1]) * (steps / sampled - 1)
    yield row(
        f"backtest of {days} days at 30 s, with its report",
        f"{ours.cpu:.1f} s of CPU, {ours.megabytes:.0f} MB",
        f"the usual script: {peer:.0f} s, scaled up from {sampled:,} steps",
        ours.cpu / peer,
    )


def short_commands(folder: Path, _: bool) -> Iterator[tuple[str, ...]]:
    history = plant.write_csv(plant.boiler(500, plant.STEP), folder / "history.csv")
    for work, words in {"`--help`": ["--help"], "`inspect` on 500 rows": ["inspect", history]}.items():
        yield row(work, f"{min(usage.run([BIN / 'softsensor', *words]).wall for _ in range(3)):.2f} s")


def reading(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    hours = 3 if quick else 24
    path = plant.write_csv(plant.wide(hours * 3600), folder / "history.csv")
    hourly = plant.unit_toml().replace('step = "30s"', 'step = "1h"')
    unit = Settings.model_validate(tomllib.loads(hourly)).units["boiler"]

    def to_steps() -> None:
        history = open_history([path], unit)
        names = [name for name in history.names if unit.may_feed_estimator(name)]
        build_table(unit.spec(history.cadences), names, history.chunks(), history.last + 1, unit.horizon, [])

    ours, bare = (
        min(timeit.repeat(work, number=1, repeat=3)) for work in (to_steps, lambda: csv.read_csv(path))
    )
    yield row(
        f"{hours} h of {plant.WIDE} tags at 1 s, from CSV to hourly steps",
        f"{ours:.2f} s",
        f"pyarrow, only reading: {bare:.2f} s",
        ours / bare,
    )


def replay(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    table = plant.wide(3600 if quick else 21_600)
    history = plant.write_csv(table, folder / "history.csv")
    with Arena(folder) as arena:
        arena.start_daemon()
        command = [BIN / "softsensor-sim", "replay", arena.config, history, "--speed", "max"]
        # One scan, on a topic that nobody hears, costs the start and the reading of the file.
        opening = usage.run([*command, "--until", format_time(plant.FIRST + 2 * SECOND)])
        before = arena.cpu()
        whole = usage.run([*command, "--topic-prefix", ""])
        arena.finish(table.index[-1])
        ours, daemon = (cpu / len(table) * 1e6 for cpu in (whole.cpu - opening.cpu, arena.cpu() - before))
    yield row(
        "`replay --speed max`, scan by scan",
        f"{ours:.0f} µs of CPU a scan",
        f"the daemon that it feeds: {daemon:.0f} µs",
        ours / daemon,
    )
