"""The two jobs of a network, each with its examples and its forward validation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.estimation import apply
from softsensor.engine.forecasting import Forecasting, Past
from softsensor.engine.steps import carry_forward
from softsensor.training.fitting import Examples
from softsensor.training.networks import Network, Shape
from softsensor.training.scaled import Scaled
from softsensor.training.study import InTorch, Study

_OUTAGE_SHARE = 0.15  # of the forecaster's windows
_LONGEST_OUTAGE = 48  # steps


@dataclass(frozen=True)
class Validation:
    error: float  # mean absolute, in the targets' standard deviations
    learned: dict[str, Any]


class Role(ABC):
    name: str
    lookbacks: tuple[int, ...]
    leads: Ints
    rows: Ints
    examples: Examples

    def __init__(self, study: Study) -> None:
        self.study = study

    def shape(self, lookback: int) -> Shape:
        targets, forecasts = len(self.study.targets), bool(self.leads[0])
        return Shape(
            lookback, len(self.study.inputs.names) + forecasts * targets, len(self.leads), targets, forecasts
        )

    def blend(self, members: Sequence[Network]) -> Scaled:
        return Scaled(members, self.study.inputs, self.study.targets)

    def validate(self, model: Scaled) -> Validation:
        """On the held-out steps, with the correction running from cold, as the engine would run it."""
        rows = self.study.held_out
        predicted, learned = self._predict(InTorch(model), rows)
        return Validation(self.study.error(predicted, rows, self.leads), learned)

    def last_reading_error(self) -> float:
        study, rows = self.study, self.study.held_out
        latest = carry_forward(study.table.targets, len(study.table))
        known = np.maximum(rows[:, None] - np.maximum(study.lags, self.leads[0] == 0), 0)
        return study.error(np.take_along_axis(latest, known, axis=0)[:, None], rows, self.leads)

    def example_windows(self, model: Scaled) -> torch.Tensor:
        return torch.from_numpy(self.examples.windows(self.rows[-8:], model.lookback)).float()

    @abstractmethod
    def _predict(self, network: InTorch, rows: Ints) -> tuple[Floats, dict[str, Any]]: ...


class Estimator(Role):
    name, lookbacks = "estimator", (1, 4, 16, 48)

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.leads, self.rows = np.array([0]), study.rows
        self.examples = Examples(
            study.health.windows, lambda rows: study.labels(rows, self.leads), drifts=True
        )

    def _predict(self, network: InTorch, rows: Ints) -> tuple[Floats, dict[str, Any]]:
        estimation, estimates = self.study.estimate(apply(network, self.study.health, rows), rows)
        return estimates.value[:, None], estimation.learned()


class Forecaster(Role):
    name, lookbacks = "forecaster", (6, 24, 48)

    def __init__(self, study: Study, rows: Ints, estimates: Floats, unaided: Floats, seed: int) -> None:
        """Its windows are as they will be live: with `estimates` in the delay, and now and then with
        `unaided` ones in a longer outage. Both are [rows, targets]."""
        super().__init__(study)
        self.leads, self.rows = np.arange(1, study.horizon + 1), rows
        tables = np.full((2, *study.table.targets.shape), np.nan)
        tables[:, rows] = estimates, unaided
        self._past, self._past_in_outage = (
            Past.of(study.table.targets, table, study.targets) for table in tables
        )
        random = np.random.default_rng(seed)
        self._outage = random.integers(1, _LONGEST_OUTAGE, len(study.table))
        self._outage[random.random(len(study.table)) > _OUTAGE_SHARE] = 0
        self.examples = Examples(self._windows, lambda rows: study.labels(rows, self.leads), drifts=False)

    def _windows(self, rows: Ints, lookback: int) -> Floats:
        health, lags, lost = self.study.health, self.study.lags, self._outage[rows] > 0
        windows = self._past.windows(health, rows, lookback, lags)
        hidden = lags + self._outage[rows[lost], None, None]
        windows[lost] = self._past_in_outage.windows(health, rows[lost], lookback, hidden)
        return windows

    def _predict(self, network: InTorch, rows: Ints) -> tuple[Floats, dict[str, Any]]:
        study = self.study
        forecasting = Forecasting(study.spec, study.targets, network, study.horizon)
        arrivals = study.table.arrivals(study.spec, rows)
        no_outage = np.zeros((len(rows), len(study.targets)))
        forecasts = forecasting.run(
            study.health, self._past, rows, study.table.steps[rows], arrivals, no_outage
        )
        return forecasts.value, forecasting.learned()
