"""Few and irregular readings, dead times of days, and 40 inputs, beside the last reading and the ridge peer.

python -m benchmarks.sparse ../shared/data [--only air synthetic] [--development] [--network NAME]

Readings are drawn at random times, before the first test row and after. All hidden test rows are scored.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.answers import issued, unit_for
from benchmarks.cases import LEAD, Plant, pose, read_plants
from benchmarks.peers.problem import frame
from benchmarks.peers.ridge import ridge
from softsensor.bundle.folder import load_bundle
from softsensor.domain.durations import to_time
from softsensor.evaluation.backtest import backtest
from softsensor.history import open_history
from softsensor.workflows.train import train

_TRAINING_ROWS, _TEST_ROWS = 4000, 2000


@dataclass(frozen=True)
class Case:
    plant: Plant  # with only the readings that are taken
    truth: pd.Series  # in the rows that are scored

    def peers(self) -> dict[str, float]:
        problem = frame(replace(self.plant, delay=max(self.plant.delay, 1)), "delay")
        rows = pose(self.plant, "delay")[0].index.get_indexer(self.truth.index)
        lines = [np.where(np.isnan(each), problem.last, each) for each in ridge(problem)]
        last, *errors = (np.abs(each[rows] - self.truth).mean() for each in (problem.last, *lines))
        return {"last_reading": last, "ridge": min(errors)}


def synthetic(inputs: int, lags: list[int], seed: int) -> Plant:
    """Hourly tags that share three causes. The first few act, each at its own lag, beside a slow drift."""
    random, rows = np.random.default_rng(seed), _TRAINING_ROWS + _TEST_ROWS

    def wandering(columns: int, memory: float) -> np.ndarray:
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=(rows, columns)), axis=0)

    tags = wandering(inputs, 0.9) + wandering(3, 0.98) @ random.normal(0, 0.4, (3, inputs))
    acting = np.column_stack([np.roll(tags[:, tag], lag) for tag, lag in enumerate(lags)])
    gains = random.choice([-1, 1], len(lags)) * np.linspace(10, 4, len(lags))
    gas = 200 + acting @ gains + 1.5 * acting[:, 0] ** 2 + 2 * wandering(1, 0.999)[:, 0]
    table = pd.DataFrame(tags).add_prefix("tag").assign(y=gas + random.normal(0, 2, rows))
    return Plant(table, "1h", _TRAINING_ROWS, delay=0, outage=24)


def thinned(plant: Plant, readings: int | None, seed: int, delay: int = 0) -> Case:
    """With so many `readings` in the training rows, or all, and as many in proportion afterwards."""
    first = min(plant.first_test_row, _TRAINING_ROWS)
    table = plant.table[plant.first_test_row - first : plant.first_test_row + _TEST_ROWS]
    plant = replace(plant, table=table.reset_index(drop=True), first_test_row=first, delay=delay)
    truth, target = pose(plant, "delay")[1], table.columns[-1]
    if readings is None:
        return Case(plant, truth)
    lots = np.where(table.notna().all(axis=1), np.random.default_rng(seed).random(len(table)), np.inf)
    taken = lots <= np.sort(lots[: first - delay])[readings - 1]
    plant = replace(plant, table=plant.table.assign(**{target: plant.table[target].where(taken)}))
    return Case(plant, truth.drop(pose(plant, "delay")[1].index))


def cases(data: Path, development: bool, seed: int) -> Iterator[tuple[str, Case]]:
    real = {name: plant.development() if development else plant for name, plant in read_plants(data).items()}
    seed += 100 * development
    for name, plant in real.items():
        for readings in (33, 200):
            yield f"{name}, {readings} readings", thinned(plant, readings, seed)
    air, turbine = real["air"], real["turbine"]
    yield "air, 200 readings that come 3 days late", thinned(air, 200, seed, delay=72)
    early = turbine.table.assign(AT=turbine.table["AT"].shift(-60), TIT=turbine.table["TIT"].shift(-100))
    yield "turbine, 2 tags moved days earlier", thinned(replace(turbine, table=early), None, seed, delay=72)
    slow, wide = synthetic(6, [0, 96, 7, 50], seed), synthetic(40, [0, 3, 0, 12, 1, 0, 20, 5], seed)
    for name, plant in (("synthetic, lags up to 4 days", slow), ("synthetic, 40 inputs", wide)):
        for readings in (33, 200):
            yield f"{name}, {readings} readings", thinned(plant, readings, seed)
        yield f"{name}, all readings, a day late", thinned(plant, None, seed, delay=24)


def answer(case: Case, training: dict, folder: Path) -> dict[str, float]:
    shown, unit = pose(case.plant, "delay")[0], unit_for(case.plant, "delay", training)
    shown.to_csv(folder / "history.csv")
    history, truth = open_history([folder / "history.csv"], unit), case.truth
    train(unit, history, folder / "bundle", to_time(shown.index[case.plant.first_test_row]))
    run = backtest(unit, history, load_bundle(folder / "bundle"), outages=False)
    now, ahead = (issued(run, shown.columns[-1], truth.index, lead) for lead in (None, LEAD))
    inside = [truth.between(own["lower"], own["upper"])[own["value"].notna()].mean() for own in (now, ahead)]
    return {
        "softsensor": (now["value"] - truth).abs().mean(),
        "answered": now["value"].notna().mean(),
        "coverage": inside[0],
        "forecast": (ahead["value"] - truth).abs().mean(),
        "forecast_coverage": inside[1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true", help="use the training rows alone")
    parser.add_argument("--network", default="auto")
    parser.add_argument("--budget", default="3m")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[""], help="words of the cases' names")
    options = parser.parse_args()
    training = {"network": options.network, "budget": options.budget, "seed": options.seed}
    for name, case in cases(options.data, options.development, options.seed):
        if any(words in name for words in options.only):
            with tempfile.TemporaryDirectory() as folder:
                scores = case.peers() | answer(case, training, Path(folder))
            print(f"{name}:", ", ".join(f"{key} {each:.3g}" for key, each in scores.items()), flush=True)


if __name__ == "__main__":
    main()
