"""softsensor's answers to the questions of benchmarks/cases.py, and its simulated long outages."""

import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.cases import LEAD, Plant, last_reading, pose
from softsensor.bundle.folder import load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_duration, parse_time, to_time
from softsensor.evaluation.backtest import Backtest, backtest
from softsensor.history import History, open_history
from softsensor.workflows.train import train


def unit_for(plant: Plant, question: str, training: dict) -> UnitSettings:
    delay = parse_duration(plant.step) * plant.delay * (question == "delay")
    targets = {plant.table.columns[-1]: {"delay": f"{delay}ms"}}
    return UnitSettings(topics=["plant/#"], step=plant.step, targets=targets, training=training)


def _run(
    unit: UnitSettings, history: History, bundle: Path, until: int, outages: bool
) -> tuple[Backtest, dict]:
    """Trains only where there is no bundle yet."""
    started = time.monotonic()
    if not bundle.exists():
        bundle.parent.mkdir(parents=True, exist_ok=True)
        print(*train(unit, history, bundle, until).notes, sep="\n")
    seconds = time.monotonic() - started
    run = backtest(unit, history, load_bundle(bundle), outages=outages)
    (metrics,) = run.metrics.targets.values()
    hidden = {
        length: {"mae": one.model.mae, "last_reading": one.last_reading.mae, "count": one.outages}
        for length, one in metrics.analyser_hidden.items()
        if length != "1h"
    }
    return run, {"training_s": seconds, "outages": hidden}


def issued(run: Backtest, target: str, times: pd.Index, lead: int | None = None) -> pd.DataFrame:
    """The estimates for these times, or the forecasts with that lead."""
    rows = run.records.frame("forecast" if lead else "estimate", target, lead=lead)
    return rows.set_index(pd.to_datetime(rows["time"], unit="ms", utc=True)).reindex(times)


def answer(
    plant: Plant, question: str, training: dict, folder: Path, spoil=lambda shown: shown, outages=False
) -> dict:
    """The folder gets a bundle for each delay. `outages` also simulates long ones, in the same backtest."""
    shown, truth = pose(plant, question)
    unit, bundle = unit_for(plant, question, training), folder / ("late" if question == "delay" else "prompt")
    with tempfile.TemporaryDirectory() as scratch:
        spoil(shown).to_csv(file := Path(scratch) / "history.csv")
        until = to_time(shown.index[plant.first_test_row])
        run, result = _run(unit, open_history([file], unit), bundle, until, outages)
    rows = issued(run, shown.columns[-1], truth.index, LEAD if question == "forecast" else None)
    last, value = last_reading(shown, question)[truth.index], rows["value"]
    inside = truth.between(rows["lower"], rows["upper"])
    return result | {
        # Where the product has no number, it is charged the last reading's error.
        "mae": (value.fillna(last) - truth).abs().mean(),
        "last_reading": (last - truth).abs().mean(),
        "answered": value.notna().mean(),
        "coverage": inside[value.notna()].mean(),
        "coverage_high": inside[value >= value.quantile(0.9)].mean(),
        "width": (rows["upper"] - rows["lower"]).mean(),
    }


def incinerator_outages(data: Path, training: dict, folder: Path) -> dict:
    """Trained on its first eleven hours, as an outage of a day needs room in the rest."""
    unit = UnitSettings(topics=["plant/#"], step="1m", targets={"43": {}}, training=training)
    history = open_history(sorted(data.glob("incinerator/*.csv")), unit)
    return _run(unit, history, folder / "prompt", parse_time("2025-09-16T11:00"), True)[1]
