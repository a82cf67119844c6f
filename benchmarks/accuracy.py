"""Mean absolute error on three real plants, with default settings, beside the last reading and the best peer.

python -m benchmarks.accuracy ../shared/data [--development] [--network NAME] [--only turbine/delay]
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import LEAD, QUESTIONS, Plant, pose, read_plants
from softsensor.bundle.folder import load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_duration, to_time
from softsensor.evaluation.backtest import backtest
from softsensor.history import open_history
from softsensor.workflows.train import train

# The better of LightGBM with a bias filter and River's online linear model, each with its best setting on
# the test rows. These figures are quoted, and are not measured here.
BEST_PEER = {
    "turbine": {"delay": 3.51, "outage": 3.23, "forecast": 4.51},
    "sru": {"delay": 0.0226, "outage": 0.0292, "forecast": 0.0298},
    "air": {"delay": 58.5, "outage": 52.7, "forecast": 176},
}


def unit_for(plant: Plant, question: str, training: dict) -> UnitSettings:
    delay = parse_duration(plant.step) * plant.delay * (question == "delay")
    targets = {plant.table.columns[-1]: {"delay": f"{delay}ms"}}
    return UnitSettings(topics=["plant/#"], step=plant.step, targets=targets, training=training)


def answer(plant: Plant, question: str, training: dict, folder: Path, spoil=lambda shown: shown) -> dict:
    """Trains where the folder has no bundle for this delay yet."""
    shown, truth = pose(plant, question)
    unit, bundle = unit_for(plant, question, training), folder / ("late" if question == "delay" else "prompt")
    spoil(shown).to_csv(folder / "history.csv")
    history, started = open_history([folder / "history.csv"], unit), time.monotonic()
    if not bundle.exists():
        print(*train(unit, history, bundle, to_time(shown.index[plant.first_test_row])).notes, sep="\n")
    seconds = time.monotonic() - started
    target, lead = shown.columns[-1], LEAD * (question == "forecast")
    records = backtest(unit, history, load_bundle(bundle)).records
    rows = records.frame("forecast", target, lead=lead) if lead else records.frame("estimate", target)
    rows = rows.set_index(pd.to_datetime(rows["time"], unit="ms", utc=True)).reindex(truth.index)
    last = shown[target].ffill().shift(lead or int(question == "outage"))[truth.index]
    answered = rows["value"].notna()
    return {
        # Where the product has no number, it is charged the last reading's error.
        "mae": (rows["value"].fillna(last) - truth).abs().mean(),
        "last_reading": (last - truth).abs().mean(),
        "answered": answered.mean(),
        "coverage": truth.between(rows["lower"], rows["upper"])[answered].mean(),
        "training_s": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true", help="split the training rows instead")
    parser.add_argument("--network", default="auto")
    parser.add_argument("--budget", default="3m")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="such as turbine or turbine/delay")
    parser.add_argument("--keep", type=Path, help="a folder for the bundles, which are used again")
    options = parser.parse_args()
    training, results = {key: getattr(options, key) for key in ("network", "budget", "seed")}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, plant in read_plants(options.data).items():
            if options.development:
                rows = plant.first_test_row
                plant = replace(plant, table=plant.table[:rows], first_test_row=int(0.7 * rows))
            folder = (options.keep or Path(scratch)) / name
            folder.mkdir(parents=True, exist_ok=True)
            for question in QUESTIONS:
                if f"{name}/{question}".startswith(options.only):
                    result = results[f"{name}/{question}"] = answer(plant, question, training, folder)
                    if not options.development:
                        result["of_best_peer"] = result["mae"] / BEST_PEER[name][question]
                    print(name, question, json.dumps(result), flush=True)
    table = pd.DataFrame(results).T
    print(table.to_string(float_format="{:.4g}".format))
    ratio = table["mae"] / table["last_reading"] if options.development else table["of_best_peer"]
    print(json.dumps({"geometric_mean": float(np.exp(np.log(ratio).mean()))}))


if __name__ == "__main__":
    main()
