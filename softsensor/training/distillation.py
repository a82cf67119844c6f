"""Lets a new estimator learn from the incumbent as well as from the readings.

The daemon's history is a year or so, while the incumbent carries something of all the years before it. Where
the plant is still the same, the mean of the two ages better than the new one alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.estimator import apply
from softsensor.engine.model.input_health import Health
from softsensor.training.data.dataset import Dataset
from softsensor.training.fitting import Examples, without_levels

SHARE = 0.5  # the incumbent's
_BATCH = 4096


@dataclass(frozen=True)
class Incumbent:
    estimator: Predictor
    health: Health  # of its own inputs, on the dataset's rows
    targets: list[int]  # the place of each of the dataset's among its own

    def outputs(self, rows: Ints) -> Floats:
        """[rows, targets], NaN where it lacks its inputs."""
        parts = np.split(rows, np.arange(_BATCH, len(rows), _BATCH))
        outputs = np.concatenate([apply(self.estimator, self.health, part) for part in parts])
        return np.where(self.health.usable[rows, None], outputs[:, self.targets], np.nan)


def distilled(examples: Examples, dataset: Dataset, incumbent: Incumbent) -> Examples:
    """Each label moves towards the incumbent's output, taken at the level of the readings around it."""
    rows, mean = dataset.read, [target.mean for target in dataset.targets]
    misses = examples.labels(rows) - ((incumbent.outputs(rows) - mean) / dataset.scale)[:, None]
    moves = np.zeros((len(dataset.table), *misses.shape[1:]))
    moves[rows] = SHARE * np.nan_to_num(without_levels(misses, rows, examples.block))
    return replace(examples, labels=lambda batch: examples.labels(batch) - moves[batch])
