"""What a failed input costs on the real turbine, and a synthetic year at steady load.

python -m benchmarks.trust ../shared/data [--keep FOLDER]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.answers import answer
from benchmarks.cases import read_plants
from softsensor.engine.model.correction.corrector import Basis, Corrector, predict
from softsensor.engine.model.correction.features import (
    estimate_feature_count,
    estimate_features,
    operating_points,
)
from softsensor.engine.model.correction.kalman import FOR_ESTIMATES
from softsensor.engine.model.correction.labels import Labels
from softsensor.engine.model.correction.starts import cold_start


def failed_inputs(data: Path, folder: Path) -> None:
    turbine = read_plants(data)["turbine"]

    def fail(name: str, frozen: bool, shown: pd.DataFrame) -> pd.DataFrame:
        spoilt = shown.copy()
        spoilt.loc[shown.index[turbine.first_test_row] :, name] = (
            shown[name].iloc[turbine.first_test_row - 1] if frozen else np.nan
        )
        return spoilt

    sound = answer(turbine, "delay", {}, folder)
    print(f"all inputs: MAE {sound['mae']:.3f}, last reading {sound['last_reading']:.3f}")
    for name in turbine.table.columns[:-1]:
        errors = [
            answer(turbine, "delay", {}, folder, partial(fail, name, frozen))["mae"]
            for frozen in (True, False)
        ]
        print(
            "{}: frozen {:+.1%}, removed {:+.1%}".format(name, *(np.array(errors) / sound["mae"] - 1)),
            flush=True,
        )


def steady_load(steps: int, step: int = 30_000, inputs: int = 5) -> tuple[float, float]:
    """The mean error over the last 1,000 steady steps, and over 1,000 once the load moves again.

    The network is off by 0.5 and by a share of one input. The readings' noise alone gives 0.04.
    """
    random = np.random.default_rng(0)
    corrector = Corrector(cold_start(FOR_ESTIMATES, 1, estimate_feature_count(inputs)), np.array([0]), 1, 1)
    errors = []
    for first in range(0, steps + 1000, 1000):
        numbers = np.arange(first, first + 1000)
        levels = np.ones((1000, inputs)) if first < steps else random.normal(size=(1000, inputs))
        network = levels.mean(axis=1, keepdims=True)
        readings = network[:, 0] + 0.5 + 0.1 * levels[:, 0] + random.normal(0, 0.05, 1000)
        features = estimate_features(levels, np.roll(levels, 1, axis=0), network, numbers * step)
        basis = Basis(numbers, network, features, operating_points(levels, network), np.ones(1000))
        value = predict(basis, corrector.learn(basis, Labels(numbers + 1, numbers, readings, 0 * readings)))[
            :, 0
        ]
        errors.append(float(np.abs(value - readings).mean()))
    return errors[-2], errors[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the bundle, which is used again")
    options = parser.parse_args()
    print(
        "a year at 30 s: MAE {:.4f}, then {:.4f} on a moving load".format(*steady_load(365 * 2880)),
        flush=True,
    )
    with tempfile.TemporaryDirectory() as scratch:
        failed_inputs(options.data, options.keep / "turbine" if options.keep else Path(scratch))


if __name__ == "__main__":
    main()
