"""From a study to two exported networks and their warm corrections."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from softsensor.config.training import TrainingSettings
from softsensor.domain.durations import SECOND
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.estimation import apply
from softsensor.training.contest import Contest, Listener, Winner
from softsensor.training.export import export_onnx
from softsensor.training.networks import NO_NETWORK
from softsensor.training.roles import Estimator, Forecaster, Role
from softsensor.training.study import InTorch, Study

_ESTIMATOR_SHARE, _FOLD_SHARE = 0.5, 0.08  # of the budget
_MAX_FORECAST_ROWS = 30_000  # the newest; the correction must run through them all


@dataclass(frozen=True)
class Trained:
    estimator: bytes
    forecaster: bytes
    network: str
    forecast_network: str
    learned: dict[str, Any]
    notes: list[str]


def learn(study: Study, settings: TrainingSettings, listener: Listener) -> Trained:
    budget = settings.budget / SECOND
    end = time.monotonic() + budget
    if settings.network in ("auto", NO_NETWORK, "linear", "mlp"):
        torch.set_num_threads(1)  # for networks this small, a second thread only waits
    estimator = Estimator(study)
    first = Contest(estimator, settings, _ESTIMATOR_SHARE * budget, listener).run(settings.lookback)
    rows = study.rows[-_MAX_FORECAST_ROWS:]
    unseen = _out_of_sample(
        estimator, first, Contest(estimator, settings, _FOLD_SHARE * budget, listener), rows
    )
    estimates = study.estimate(unseen, rows)[1]
    forecaster = Forecaster(study, rows, estimates.value, estimates.unaided, settings.seed)
    seconds = max(0.95 * (end - time.monotonic()), budget / 4)
    second = Contest(forecaster, settings, seconds, listener).run(settings.forecast_lookback)
    return Trained(
        estimator=export_onnx(first.model, estimator.example_windows(first.model)),
        forecaster=export_onnx(second.model, forecaster.example_windows(second.model)),
        network=_name(first),
        forecast_network=_name(second),
        learned={"estimator": _warm(estimator, first), "forecaster": _warm(forecaster, second)},
        notes=first.notes + second.notes,
    )


def _out_of_sample(role: Estimator, winner: Winner, contest: Contest, rows: Ints) -> Floats:
    """Each row's output of an estimator that was not fitted on it."""
    study, quickest = role.study, min(winner.entries, key=lambda entry: entry.seconds)
    border = study.held_out[0]
    early, late = np.array_split(study.labelled(study.rows[study.rows < border], role.leads), 2)
    models = (
        contest.refit(quickest, late, share=1 / 2),
        contest.refit(quickest, early, share=1),
        winner.held_out,
    )
    parts = np.split(rows, np.searchsorted(rows, [late[0], border]))
    return np.concatenate(
        [apply(InTorch(model), study.health, part) for model, part in zip(models, parts, strict=True)]
    )


def _warm(role: Role, winner: Winner) -> dict[str, Any]:
    """The slopes must suit the final network. How far to trust them is known only from held-out steps."""
    learned = role.validate(winner.model).learned
    for name, honest in winner.validation.learned.items():
        learned[name]["intervals"] = honest["intervals"]
        learned[name]["correction"]["loss"] = honest["correction"]["loss"]
    return learned


def _name(winner: Winner) -> str:
    return "+".join(dict.fromkeys(entry.name for entry in winner.entries))
