"""One reading a week, for a model that was trained on all of them, on the real turbine and air data.

python -m benchmarks.weekly ../shared/data [--development] [--network NAME] [--keep FOLDER]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.answers import issued
from benchmarks.cases import Plant, pose, read_plants
from softsensor.bundle.folder import load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import to_time
from softsensor.evaluation.backtest import backtest
from softsensor.history import History, open_history
from softsensor.workflows.train import train

WEEK, YEAR = 168, 8760  # hourly steps
HOURS = range(0, 24, 3)  # after the first test row


def weekly(plant: Plant, network: str, folder: Path) -> None:
    table, truth = pose(plant, "forecast")
    target, test_row = table.columns[-1], np.arange(len(table)) - plant.first_test_row

    def history(shown: np.ndarray, keys: dict) -> tuple[UnitSettings, History]:
        training = {"network": network}
        unit = UnitSettings(topics=["plant/#"], step=plant.step, targets={target: keys}, training=training)
        table.assign(**{target: table[target].where(shown)}).to_csv(folder / "history.csv")
        return unit, open_history([folder / "history.csv"], unit)

    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "bundle").exists():
        train(*history(test_row < 0, {}), folder / "bundle", to_time(table.index[plant.first_test_row]))
    trials: list[tuple[str, int, dict]] = [("no readings", -1, {})]
    trials += [(f"in hour {hour} of each week", hour, {"cadence": "168h"}) for hour in HOURS]
    for name, hour, keys in trials:
        shown = (test_row < 0) | (test_row % WEEK == hour)
        hidden = truth.drop(table.index[shown], errors="ignore")
        run = backtest(*history(shown, keys), load_bundle(folder / "bundle"), outages=False)
        rows = issued(run, target, hidden.index)
        inside = hidden.between(rows["lower"], rows["upper"])[rows["value"].notna()]
        print(
            f"  {name}: MAE {(rows['value'] - hidden).abs().mean():.2f}, coverage {inside.mean():.1%}, "
            f"width {(rows['upper'] - rows['lower']).mean():.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true", help="use the training rows alone")
    parser.add_argument("--network", default="auto")
    parser.add_argument("--keep", type=Path, help="a folder for the bundles, which are used again")
    parser.add_argument("--only", nargs="+", default=["air", "turbine"])
    options = parser.parse_args()
    plants = read_plants(options.data)
    plants["turbine"] = replace(plants["turbine"], first_test_row=YEAR)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            print(name)
            plant = plants[name].development() if options.development else plants[name]
            weekly(plant, options.network, (options.keep or Path(scratch)) / name)


if __name__ == "__main__":
    main()
