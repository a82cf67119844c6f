"""From a dataset to two exported networks and the state that their corrections start from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from msgspec.structs import replace

from softsensor.config.training import TrainingSettings
from softsensor.domain.durations import SECOND
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.correction.starts import for_bundle
from softsensor.engine.model.estimator import apply
from softsensor.engine.state.learned import Correction, Learned
from softsensor.training.data.dataset import Dataset
from softsensor.training.distillation import Incumbent
from softsensor.training.ensemble import Ensemble, TorchPredictor
from softsensor.training.export import export_onnx
from softsensor.training.model_selection import ModelSelection, OnEpoch, Selected
from softsensor.training.networks import NO_NETWORK
from softsensor.training.tasks import EstimatorTask, ForecasterTask, Task

_ESTIMATOR_SHARE, _FOLD_SHARE = 0.5, 0.08  # of the budget
_MAX_FORECAST_ROWS = 30_000  # the newest; the correction must run through them all
_TRIAL_ROWS = 6000  # on which a blend learns whom to trust
_FEWEST_WARMING = 300  # readings that the slopes learn from, held out or not
_SPARSE_FOLDS = 10


@dataclass(frozen=True)
class Trained:
    estimator: bytes
    forecaster: bytes
    network: str
    forecast_network: str
    learned: Learned
    notes: list[str]


def train_networks(
    dataset: Dataset, settings: TrainingSettings, on_epoch: OnEpoch, incumbent: Incumbent | None
) -> Trained:
    budget = settings.budget / SECOND
    end = time.monotonic() + budget
    if settings.network in ("auto", NO_NETWORK, "linear", "mlp", "wiener"):
        torch.set_num_threads(1)  # for networks this small, a second thread only waits
    estimation = EstimatorTask(dataset, incumbent)
    search = ModelSelection(estimation, settings, _ESTIMATOR_SHARE * budget, on_epoch)
    estimator = search.run(settings.lookback)
    rows = np.union1d(dataset.rows[-_MAX_FORECAST_ROWS:], dataset.scored[-_TRIAL_ROWS:])
    folds = ModelSelection(estimation, settings, _FOLD_SHARE * budget, on_epoch)
    tried, estimates = dataset.estimate(_as_in_service(estimation, estimator, folds, rows), rows)
    forecasting = ForecasterTask(dataset, rows, estimates.value, estimates.unaided, settings.seed)
    seconds = max(0.95 * (end - time.monotonic()), budget / 4)
    forecaster = ModelSelection(forecasting, settings, seconds, on_epoch).run(settings.forecast_lookback)
    return Trained(
        estimator=export_onnx(estimator.model, estimation.example_windows(estimator.model)),
        forecaster=export_onnx(forecaster.model, forecasting.example_windows(forecaster.model)),
        network=_name(estimator),
        forecast_network=_name(forecaster),
        learned=Learned(
            _initial_correction(estimation, estimator, tried),
            _initial_correction(
                forecasting,
                forecaster,
                forecasting.learned(forecaster.held_out, forecasting.dataset.scored[-_TRIAL_ROWS:]),
            ),
        ),
        notes=estimator.notes + forecaster.notes,
    )


def _as_in_service(task: EstimatorTask, selected: Selected, folds: ModelSelection, rows: Ints) -> Floats:
    """Each row's output, with errors as large as the estimator's will be on rows that it has not seen."""
    dataset, quickest = task.dataset, min(selected.candidates, key=lambda candidate: candidate.seconds)
    if task.regresses and quickest.name == "linear" and len(selected.candidates) == 1:
        # Half of so few readings would make a much worse model, and so too wide an interval.
        stretches = np.array_split(dataset.read, _SPARSE_FOLDS)
        fitted = [folds.refit(quickest, np.setdiff1d(dataset.read, each), share=1) for each in stretches]
        return _applied(dataset, fitted, rows, [each[0] for each in stretches[1:]])
    border = dataset.held_out[0]
    early, late = np.array_split(dataset.labelled(dataset.rows[dataset.rows < border], task.leads), 2)
    halves = folds.refit(quickest, late, share=1 / 2), folds.refit(quickest, early, share=1)
    outputs, fitted_on = apply(TorchPredictor(selected.held_out), dataset.health, rows), rows < border
    # One network that was fitted on half of the rows is worse than the estimator, and its own fit better.
    outputs[fitted_on] = (outputs[fitted_on] + _applied(dataset, halves, rows[fitted_on], [late[0]])) / 2
    return outputs


def _applied(dataset: Dataset, models: Sequence[Ensemble], rows: Ints, borders: list[int]) -> Floats:
    """Each model to its own stretch of the rows."""
    pairs = zip(map(TorchPredictor, models), np.split(rows, np.searchsorted(rows, borders)), strict=True)
    return np.concatenate([apply(network, dataset.health, part) for network, part in pairs])


def _initial_correction(
    task: Task, selected: Selected, tried: dict[str, Correction]
) -> dict[str, Correction]:
    """The slopes must suit the final network. How far to trust them is known only from networks that were
    `tried` on steps that they had not seen."""
    dataset = task.dataset
    first = min(dataset.held_out[0], dataset.read[-_FEWEST_WARMING:][0])
    final = task.learned(selected.model, np.intersect1d(dataset.scored[dataset.scored >= first], task.rows))
    return {name: for_bundle(replace(each, bank=final[name].bank)) for name, each in tried.items()}


def _name(selected: Selected) -> str:
    return "+".join(dict.fromkeys(candidate.name for candidate in selected.candidates))
