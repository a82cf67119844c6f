"""The training rows, cleaned and split as every candidate network gets them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.estimator import Estimates, Estimator
from softsensor.engine.model.input_health import assess
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Correction
from softsensor.engine.tables.arrays import carry_forward
from softsensor.training.data.profiles import profile_inputs, profile_targets
from softsensor.training.data.table import Table

HELD_OUT = 0.2
_MAX_HELD_OUT = 4000  # steps; the correction runs through them for every candidate
_FEW_READINGS, _FAR_APART = 1000, 3  # readings, and the steps between them


class Dataset:
    def __init__(
        self, spec: UnitSpec, table: Table, horizon: int, long_lags: Sequence[tuple[int, int]] = ()
    ) -> None:
        """Each of `long_lags` is an input's place, and how many steps later it acts."""
        self.spec, self.table, self.horizon, self.long_lags = spec, table, horizon, long_lags
        self.inputs, self.targets = profile_inputs(table), profile_targets(table)
        self.health = assess(self.inputs, table.inputs)
        self.rows = np.flatnonzero(table.active & self.health.usable)
        self.lags = np.array([spec.lag(name) for name in table.target_names])
        self.scale = np.array([target.scale for target in self.targets])

    def with_labels(self, values: Floats) -> "Dataset":
        """With these in place of the readings, and the same scaling."""
        other = Dataset(self.spec, replace(self.table, targets=values), self.horizon, self.long_lags)
        other.targets, other.scale = self.targets, self.scale
        return other

    @cached_property
    def _scores(self) -> Floats:
        scores = (self.table.targets - [target.mean for target in self.targets]) / self.scale
        return np.vstack([scores, np.full((self.horizon, len(self.targets)), np.nan)])

    @cached_property
    def read(self) -> Ints:
        """The rows that have a reading."""
        return self.labelled(self.rows, np.array([0]))

    @cached_property
    def sparse(self) -> bool:
        """The readings are a lab's, or as rare."""
        return len(self.read) < _FEW_READINGS and bool(np.median(np.diff(self.read)) >= _FAR_APART)

    @cached_property
    def scored(self) -> Ints:
        """The rows whose estimate or forecast meets a reading. No other row teaches anything."""
        return self.labelled(self.rows, np.arange(self.horizon + 1))

    @cached_property
    def held_out(self) -> Ints:
        return self.scored[self.scored >= self.read[-min(int(HELD_OUT * len(self.read)), _MAX_HELD_OUT)]]

    def split(self, rows: Ints, leads: Ints) -> tuple[Ints, Ints]:
        """Labelled rows to fit and to validate on. No label of the first is still to come in the second."""
        rows, border = self.labelled(rows, leads), self.held_out[0]
        return rows[rows + leads[-1] + self.lags.max() < border], rows[rows >= border]

    def labels(self, rows: Ints, leads: Ints) -> Floats:
        """[rows, leads, targets], standardised."""
        return self._scores[rows[:, None] + leads]

    def estimate(self, uncorrected: Floats, rows: Ints) -> tuple[dict[str, Correction], Estimates]:
        """The estimator's output with its correction running, from cold, as the engine would run it."""
        learned: dict[str, Correction] = {}
        estimator = Estimator(self.spec, self.inputs, self.targets, learned)
        readings = self.table.readings(self.spec, rows)
        return learned, estimator.run(uncorrected, self.health, rows, self.table.steps[rows], readings)

    def last_readings(self, own_step: bool) -> Floats:
        """[held-out rows, targets]: the newest that had arrived. An estimate may not know its `own_step`."""
        known = np.maximum(self.held_out[:, None] - np.maximum(self.lags, not own_step), 0)
        return np.take_along_axis(carry_forward(self.table.targets, len(self.table)), known, axis=0)

    def error(self, predicted: Floats, rows: Ints, leads: Ints) -> float:
        """The mean absolute error of [rows, leads, targets], in the targets' standard deviations."""
        mean = [target.mean for target in self.targets]
        return float(np.nanmean(np.abs((predicted - mean) / self.scale - self.labels(rows, leads))))

    def labelled(self, rows: Ints, leads: Ints) -> Ints:
        return rows[~np.isnan(self.labels(rows, leads)).all(axis=(1, 2))]
