"""The training rows, cleaned and split as every candidate network gets them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.estimation import Estimates, Estimation
from softsensor.engine.forecasting import Forecasting, Past
from softsensor.engine.health import assess
from softsensor.engine.spec import UnitSpec
from softsensor.training.fitting import Examples
from softsensor.training.profiles import profile_inputs, profile_targets
from softsensor.training.scaled import Scaled
from softsensor.training.table import Table

HELD_OUT = 0.2
_MAX_HELD_OUT = 6000  # steps; the correction runs through them for every candidate
_OUTAGE_SHARE = 0.15  # of the forecaster's windows


class Study:
    def __init__(self, spec: UnitSpec, table: Table, horizon: int) -> None:
        self.spec, self.table, self.horizon = spec, table, horizon
        self.inputs, self.targets = profile_inputs(table), profile_targets(table)
        self.health = assess(self.inputs, table.inputs)
        self.rows = np.flatnonzero(table.active & self.health.usable)
        self.lags = np.array([spec.lag(name) for name in table.target_names])
        self.scale = np.array([target.scale for target in self.targets])
        scores = (table.targets - [target.mean for target in self.targets]) / self.scale
        self._scores = np.vstack([scores, np.full((horizon, len(self.targets)), np.nan)])

    @cached_property
    def held_out(self) -> Ints:
        read = self._labelled(self.rows, np.array([0]))
        return self.rows[self.rows >= read[-min(int(HELD_OUT * len(read)), _MAX_HELD_OUT)]]

    def split(self, rows: Ints, leads: Ints) -> tuple[Ints, Ints]:
        """Labelled rows to fit and to validate on. No label of the first is still to come in the second."""
        rows, border = self._labelled(rows, leads), self.held_out[0]
        return rows[rows + leads[-1] + self.lags.max() < border], rows[rows >= border]

    def estimator_examples(self) -> Examples:
        return Examples(self.health.windows, lambda rows: self._scores[rows, None], drifts=True)

    def forecaster_examples(self, estimates: Floats, unaided: Floats, seed: int) -> Examples:
        """Windows as they will be live: estimates in the delay, and now and then in a longer outage."""
        random = np.random.default_rng(seed)
        pasts = [Past.of(self.table.targets, table, self.targets) for table in (estimates, unaided)]
        in_outage, length = random.random(len(self.table)) < _OUTAGE_SHARE, random.random(len(self.table))
        in_outage[self.held_out[0] :] = False

        def windows(rows: Ints, lookback: int) -> Floats:
            windows, lost = pasts[0].windows(self.health, rows, lookback, self.lags), in_outage[rows]
            hidden = self.lags + 1 + (length[rows[lost], None, None] * 48).astype(int)
            windows[lost] = pasts[1].windows(self.health, rows[lost], lookback, hidden)
            return windows

        leads = np.arange(1, self.horizon + 1)
        return Examples(windows, lambda rows: self._scores[rows[:, None] + leads], drifts=False)

    def estimate(self, network: Predictor, rows: Ints) -> tuple[Estimation, Estimates]:
        """The estimator with its correction running, from cold, as the engine would run it."""
        estimation = Estimation(self.spec, self.inputs, self.targets, network)
        arrivals = self.table.arrivals(self.spec, rows)
        return estimation, estimation.run(self.health, rows, self.table.steps[rows], arrivals)

    def forecast(self, network: Predictor, estimates: Floats, rows: Ints) -> tuple[Forecasting, Floats]:
        forecasting = Forecasting(self.spec, self.targets, network, self.horizon)
        past, arrivals = (
            Past.of(self.table.targets, estimates, self.targets),
            self.table.arrivals(self.spec, rows),
        )
        no_outage = np.zeros((len(rows), len(self.targets)))
        return forecasting, forecasting.run(
            self.health, past, rows, self.table.steps[rows], arrivals, no_outage
        ).value

    def error(self, predicted: Floats, rows: Ints, leads: Ints) -> float:
        """The mean absolute error of [rows, leads, targets], in the targets' standard deviations."""
        mean = [target.mean for target in self.targets]
        return float(
            np.nanmean(np.abs((predicted - mean) / self.scale - self._scores[rows[:, None] + leads]))
        )

    def _labelled(self, rows: Ints, leads: Ints) -> Ints:
        return rows[~np.isnan(self._scores[rows[:, None] + leads]).all(axis=(1, 2))]


@dataclass(frozen=True)
class InTorch:
    """A model that is not yet exported, as a `Predictor`."""

    model: Scaled

    @property
    def lookback(self) -> int:
        return self.model.lookback

    def __call__(self, windows: Floats) -> Floats:
        with torch.no_grad():
            parts: Sequence[torch.Tensor] = torch.from_numpy(windows).float().split(512)
            return torch.cat([self.model(part) for part in parts]).double().numpy()
