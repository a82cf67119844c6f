"""From a study to two fitted networks and their warm corrections."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from softsensor.config.training import TrainingSettings
from softsensor.training.export import export_onnx
from softsensor.training.fitting import fit
from softsensor.training.networks import Shape, build_network
from softsensor.training.scaled import Scaled
from softsensor.training.study import InTorch, Study

Listener = Callable[[str, int, float], None]  # what is being fitted, the epoch, its validation error


@dataclass(frozen=True)
class Trained:
    estimator: bytes
    forecaster: bytes
    network: str
    forecast_network: str
    learned: dict[str, Any]
    notes: list[str]


def learn(study: Study, settings: TrainingSettings, listener: Listener) -> Trained:
    torch.manual_seed(settings.seed)
    name = "mlp" if settings.network == "auto" else settings.network
    tags, targets = len(study.table.names), len(study.targets)
    deadline = time.monotonic() + settings.budget / 2000
    shape = Shape(settings.lookback or 2, tags, 1, targets, False)
    estimator = Scaled([build_network(name, shape, settings.sizes)], study.inputs, study.targets)
    examples = study.estimator_examples()
    fit(
        estimator,
        examples,
        *study.split(study.rows, np.array([0])),
        settings,
        deadline,
        lambda e, l: listener("estimator", e, l),
    )
    estimation, result = study.estimate(InTorch(estimator), study.rows)
    estimates, unaided = np.full((2, len(study.table), targets), np.nan)
    estimates[study.rows], unaided[study.rows] = result.value, result.unaided
    first = export_onnx(
        estimator, torch.from_numpy(examples.windows(study.rows[-8:], estimator.lookback)).float()
    )
    shape = Shape(settings.forecast_lookback or 48, tags + targets, study.horizon, targets, True)
    forecaster = Scaled([build_network(name, shape, settings.sizes)], study.inputs, study.targets)
    examples = study.forecaster_examples(estimates, unaided, settings.seed)
    fit(
        forecaster,
        examples,
        *study.split(study.rows, np.arange(1, study.horizon + 1)),
        settings,
        deadline + settings.budget / 2000,
        lambda e, l: listener("forecaster", e, l),
    )
    forecasting, _ = study.forecast(InTorch(forecaster), estimates, study.held_out)
    second = export_onnx(
        forecaster, torch.from_numpy(examples.windows(study.rows[-8:], forecaster.lookback)).float()
    )
    learned = {
        role: {name: tracker.learned() for name, tracker in part.trackers.items()}
        for role, part in (("estimator", estimation), ("forecaster", forecasting))
    }
    return Trained(first, second, name, name, learned, [])
