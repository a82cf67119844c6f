"""Every command and its report, as a user calls it, on a short history and on one ten times as long."""

import shlex
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks.rig import plant, usage
from benchmarks.rig.arena import Arena
from benchmarks.rig.usage import Usage
from benchmarks.scaling.row import TIMES, row
from softsensor.domain.durations import DAY, HOUR, MINUTE, format_time
from tests.commands import BIN

# A fixed number of passes, as early stopping and the budget would hide the growth.
_TRAINING = '[units.boiler.training]\nnetwork = "mlp"\nepochs = 3\nlookback = 8\nforecast_lookback = 8\n'
COMMANDS = {
    "inspect": ["softsensor inspect history.csv"],
    "init": ["softsensor init history.csv --target NOx --out first.toml"],
    "hurst": ["softsensor hurst history.csv --tag NOx"],
    "select": ["softsensor select plant.toml history.csv"],
    "train": ["softsensor train plant.toml history.csv --bundle trained"],
    "compare": ["softsensor compare plant.toml history.csv --network mlp --seeds 1 --selection pearson"],
    "tune": ["softsensor tune plant.toml history.csv --trials 1"],
    "backtest": [
        "softsensor backtest plant.toml history.csv --out results",
        "softsensor audit plant.toml runs.csv --records results",
    ],
    "advise": [
        "softsensor-sim generate scr --days {days} --out scr",
        "softsensor advise scr/plant.toml scr/history.csv --out advice",
    ],
}
_FIRST_HOUR = f"--from {format_time(plant.FIRST + HOUR)} --until {format_time(plant.FIRST + 2 * HOUR)}"
_ON_STATE = {
    "export": "--out exported",
    "backup": "copy.db",
    "mark": f"--target NOx {_FIRST_HOUR} --as invalid --reason leak",
    "model retrain": "",
}


def offline(name: str, folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    def measure(own: Path, days: float) -> dict[str, Usage]:
        (own / "plant.toml").write_text(plant.unit_toml(cadence=plant.STEP) + _TRAINING)
        lines = [shlex.split(line.format(days=days)) for line in COMMANDS[name]]
        return {words[1]: usage.run([BIN / words[0], *words[1:]], own) for words in lines}

    return _compare(folder, quick, measure)


def live(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    def measure(own: Path, days: float) -> dict[str, Usage]:
        with Arena(own) as arena:
            began = time.monotonic()
            daemon = arena.start_daemon(plant.unit_toml(cadence=plant.STEP) + _TRAINING)
            options = "--speed", "max", "--topic-prefix", ""
            replay = usage.run([BIN / "softsensor-sim", "replay", arena.config, "history.csv", *options], own)
            arena.finish(plant.FIRST + round(days * DAY))
            used = {"replay": replay, "run": Usage(arena.cpu(), time.monotonic() - began, arena.megabytes())}
            daemon.stop()  # so that each command does its own work
            return used | {
                name: usage.run([BIN / "softsensor", *name.split(), arena.config, *words.split()], own)
                for name, words in _ON_STATE.items()
            }

    return _compare(folder, quick, measure)


def check(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    units, used = 1 if quick else 20, []
    with Arena(folder) as arena:
        for count in (units, TIMES * units):
            arena.configure("".join(plant.unit_toml(f"boiler{number}") for number in range(count)))
            used.append(usage.run([BIN / "softsensor", "check", arena.config]))
    yield row(f"`check`, {units} → {TIMES * units} units", *used)


def _compare(
    folder: Path, quick: bool, measure: Callable[[Path, float], dict[str, Usage]]
) -> Iterator[tuple[str, ...]]:
    days, results = 0.25 if quick else 1, []
    for length in (days, TIMES * days):
        own = folder / f"{length}-days"
        own.mkdir()
        table = plant.boiler(round(length * DAY) // plant.STEP, plant.STEP)
        plant.write_csv(table, own / "history.csv")
        _reference_runs(table).to_csv(own / "runs.csv", index=False)
        results.append(measure(own, length))
    for name, small in results[0].items():
        yield row(f"`{name}`, {days:g} → {TIMES * days:g} days", small, results[1][name])


def _reference_runs(table: pd.DataFrame) -> pd.DataFrame:
    """Half an hour in every two hours."""
    runs = [
        (
            format_time(start),
            format_time(end := start + 30 * MINUTE),
            "NOx",
            table["NOx"].loc[start:end].mean(),
        )
        for start in table.index[120:-60:240]
    ]
    return pd.DataFrame(runs, columns=["start", "end", "target", "value"])
