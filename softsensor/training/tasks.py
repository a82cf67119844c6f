"""The two tasks of a network, each with its examples and its forward validation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.estimator import apply
from softsensor.engine.model.forecaster import Forecaster, Past
from softsensor.engine.state.learned import Correction
from softsensor.training.data.dataset import Dataset
from softsensor.training.distillation import SHARE, Incumbent, distilled
from softsensor.training.ensemble import Ensemble, TorchPredictor
from softsensor.training.fitting import Examples, without_levels
from softsensor.training.networks import Network, Shape

_BLOCK = 168  # readings that share a free offset
_OUTAGE_SHARE = 0.15  # of the forecaster's windows
_LONGEST_OUTAGE = 48  # steps
_HARMLESS = 1.02  # the incumbent's share may raise the held-out error by this factor


@dataclass(frozen=True)
class Validation:
    error: float  # mean absolute, in the targets' standard deviations
    score: float  # what candidates are ranked by: an estimator's errors in an outage count as well


class Task(ABC):
    name: str
    lookbacks: tuple[int, ...]
    likeliest: str  # the network that `auto` tries with each of them
    leads: Ints
    rows: Ints
    examples: Examples
    follows_estimates = False  # some of its labels are estimates, and not readings

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def shape(self, lookback: int) -> Shape:
        targets, forecasts = len(self.dataset.targets), bool(self.leads[0])
        return Shape(
            lookback,
            len(self.dataset.long_lags) + len(self.dataset.inputs.names) + forecasts * targets,
            len(self.leads),
            targets,
            forecasts,
        )

    def ensemble(self, members: Sequence[Network]) -> Ensemble:
        # A forecaster needs what will act at its leads.
        lags = [(tag, max(lag - int(self.leads[-1]), 1)) for tag, lag in self.dataset.long_lags]
        return Ensemble(members, self.dataset.inputs, self.dataset.targets, lags)

    @property
    def regresses(self) -> bool:
        """Whether its linear model is solved for, and not trained."""
        return self.dataset.sparse and not self.leads[0]

    def validate(self, model: Ensemble) -> Validation:
        """On the held-out steps, with the correction running from cold, as the engine would run it."""
        return self._scored(self._predict(model, self.dataset.held_out)[0])

    def final_examples(self, model: Ensemble, validation: Validation) -> Examples:
        """For the fit on all rows, once this model has been chosen."""
        return self.examples

    def learned(self, model: Ensemble, rows: Ints) -> dict[str, Correction]:
        return self._predict(model, rows)[1]

    def last_reading_error(self) -> float:
        latest = self.dataset.last_readings(own_step=self.leads[0] > 0)
        return self.dataset.error(latest[:, None], self.dataset.held_out, self.leads)

    def example_windows(self, model: Ensemble) -> torch.Tensor:
        return torch.from_numpy(self.examples.windows(self.rows[-8:], model.lookback)).float()

    def _scored(self, predictions: list[Floats]) -> Validation:
        errors = [self.dataset.error(each, self.dataset.held_out, self.leads) for each in predictions]
        return Validation(errors[0], float(np.mean(errors)))

    @abstractmethod
    def _predict(self, model: Ensemble, rows: Ints) -> tuple[list[Floats], dict[str, Correction]]: ...


class EstimatorTask(Task):
    name, lookbacks, likeliest = "estimator", (1, 4, 16, 48), "wiener"

    def __init__(self, dataset: Dataset, incumbent: Incumbent | None = None) -> None:
        super().__init__(dataset)
        self.leads, self.rows, self._incumbent = np.array([0]), dataset.rows, incumbent
        block = _BLOCK * round(len(dataset.rows) / len(dataset.read))
        self.examples = Examples(dataset.health.windows, lambda rows: dataset.labels(rows, self.leads), block)

    def final_examples(self, model: Ensemble, validation: Validation) -> Examples:
        """They carry on what the incumbent knows, unless the plant has changed so that this does harm."""
        if not self._incumbent:
            return self.examples
        rows = self.dataset.held_out
        own = apply(TorchPredictor(model), self.dataset.health, rows)
        apart = without_levels(self._incumbent.outputs(rows) - own, rows, block=len(self.dataset.table))
        both = own + SHARE * np.nan_to_num(apart)
        if self._scored(self._corrected(both, rows)[0]).score > _HARMLESS * validation.score:
            return self.examples
        return distilled(self.examples, self.dataset, self._incumbent)

    def _predict(self, model: Ensemble, rows: Ints) -> tuple[list[Floats], dict[str, Correction]]:
        return self._corrected(apply(TorchPredictor(model), self.dataset.health, rows), rows)

    def _corrected(self, outputs: Floats, rows: Ints) -> tuple[list[Floats], dict[str, Correction]]:
        learned, estimates = self.dataset.estimate(outputs, rows)
        return [estimates.value[:, None], estimates.unaided[:, None]], learned


class ForecasterTask(Task):
    name, lookbacks, likeliest = "forecaster", (6, 24, 48), "mlp"

    def __init__(self, dataset: Dataset, rows: Ints, estimates: Floats, unaided: Floats, seed: int) -> None:
        """Its windows are as they will be live: with `estimates` in the delay, and now and then with
        `unaided` ones in a longer outage. Both are [rows, targets]."""
        readings, skips = dataset.table.targets, [*map(dataset.spec.skips, dataset.table.target_names)]
        tables = np.full((2, *readings.shape), np.nan)
        tables[:, rows] = estimates, unaided
        super().__init__(dataset.with_labels(np.where(skips, tables[0], readings)) if any(skips) else dataset)
        self.leads, self.rows, self.follows_estimates = np.arange(1, dataset.horizon + 1), rows, any(skips)
        self._past, self._past_in_outage = (Past.of(readings, table, dataset.targets) for table in tables)
        random = np.random.default_rng(seed)
        self._outage = random.integers(1, _LONGEST_OUTAGE, len(dataset.table))
        self._outage[random.random(len(dataset.table)) > _OUTAGE_SHARE] = 0
        self.examples = Examples(self._windows, lambda rows: self.dataset.labels(rows, self.leads), None)

    def _windows(self, rows: Ints, lookback: int) -> Floats:
        health, lags, lost = self.dataset.health, self.dataset.lags, self._outage[rows] > 0
        windows = self._past.windows(health, rows, lookback, lags)
        hidden = lags + self._outage[rows[lost], None, None]
        windows[lost] = self._past_in_outage.windows(health, rows[lost], lookback, hidden)
        return windows

    def _predict(self, model: Ensemble, rows: Ints) -> tuple[list[Floats], dict[str, Correction]]:
        dataset = self.dataset
        learned: dict[str, Correction] = {}
        forecaster = Forecaster(
            dataset.spec, dataset.targets, TorchPredictor(model), dataset.horizon, learned
        )
        readings = dataset.table.readings(dataset.spec, rows)
        no_outage = np.zeros((len(rows), len(dataset.targets)))
        forecasts = forecaster.run(
            dataset.health, self._past, rows, dataset.table.steps[rows], readings, no_outage
        )
        return [forecasts.value], learned
