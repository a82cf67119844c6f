"""The training loop."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss
from torch.optim.swa_utils import get_ema_multi_avg_fn

from softsensor.config.training import TrainingSettings
from softsensor.domain.samples import Floats, Ints
from softsensor.training.ensemble import Ensemble

_EPOCH_BATCHES = (40, 200)  # an epoch is one pass over the rows, within these bounds
_MAX_VALIDATION = 4096
_SHOWN = 1024  # windows by which a network may scale its features
_FEWEST_BATCHES = 120  # whatever the deadline, so that no network goes unfitted
_HUBER = 0.25


@dataclass(frozen=True)
class Examples:
    windows: Callable[[Ints, int], Floats]  # by rows and lookback
    labels: Callable[[Ints], Floats]  # [rows, leads, targets], standardised, NaN for none
    block: int | None  # so many rows share a level of their own, which is not the inputs' doing


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    model: Ensemble,
    examples: Examples,
    rows: Ints,
    validation: Ints,
    settings: TrainingSettings,
    deadline: float,
    on_epoch: Callable[[int, float], None],
) -> int:
    """Leaves the model with its best epoch's weights, on the CPU, and returns that epoch's number.

    What is validated and kept is a running mean of the weights, which is steadier than any one of them.
    Without validation rows, all epochs run. `deadline` is on the monotonic clock.
    """
    device, random = best_device(), np.random.default_rng(settings.seed)
    model.to(device).train()
    model.prepare(_tensor(examples.windows(rows[:: len(rows) // _SHOWN + 1], model.lookback), device))
    averaged = deepcopy(model).eval()
    offsets = torch.zeros(
        int(rows.max()) // examples.block + 1 if examples.block else 0,
        1,
        len(model.mean),
        device=device,
        requires_grad=True,
    )
    rate = settings.learning_rate or model.networks[0].learning_rate
    groups: list[dict] = [
        {"params": list(model.parameters())},
        {"params": [offsets], "lr": 0.01, "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, lr=rate, weight_decay=0.01, fused=True)
    batches = int(np.clip(len(rows) // settings.batch_size, *_EPOCH_BATCHES))
    validation = validation[:: len(validation) // _MAX_VALIDATION + 1]
    weights: list[Tensor] = list(model.parameters())
    means: list[Tensor] = list(averaged.parameters())
    best_loss, best_epoch, best_weights, done = np.inf, 0, averaged.state_dict(), 0
    for epoch in range(1, settings.epochs + 1):
        order = np.resize(random.permutation(rows), (batches, settings.batch_size))
        for batch in order:
            predicted = model.standardised(_tensor(examples.windows(batch, model.lookback), device))
            if examples.block:
                predicted = predicted + offsets[batch // examples.block]
            labels = _tensor(examples.labels(batch), device)
            loss = huber_loss(
                predicted, torch.where(labels.isnan(), predicted.detach(), labels), delta=_HUBER
            )
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step()
            done += 1
            get_ema_multi_avg_fn(decay=1 - max(1 / batches, 4 / (done + 3)))(means, weights, done)
            if late := done >= _FEWEST_BATCHES and time.monotonic() > deadline:
                break
        error = _validation_error(averaged, examples, validation) if len(validation) else np.nan
        if error < best_loss or not len(validation):
            best_loss, best_epoch, best_weights = error, epoch, deepcopy(averaged.state_dict())
        on_epoch(epoch, error)
        if epoch - best_epoch >= model.networks[0].patience or late:
            break
    model.load_state_dict(best_weights)
    model.cpu().eval()
    if examples.block:
        _recentre(model, examples, rows[rows > rows[-1] - 4 * examples.block])
    return best_epoch


def without_levels(errors: Floats, rows: Ints, block: int | None) -> Floats:
    """Less the median of each block of rows, which the correction will take care of."""
    if not block:
        return errors
    blocks = np.split(errors, np.flatnonzero(np.diff(rows // block)) + 1)
    return np.concatenate([own - _median(own) for own in blocks])


def _errors(model: Ensemble, examples: Examples, rows: Ints) -> Floats:
    """Labels less predictions, standardised."""
    with torch.no_grad():
        parts = np.split(rows, np.arange(512, len(rows), 512))
        windows = (_tensor(examples.windows(part, model.lookback), model.mean.device) for part in parts)
        return examples.labels(rows) - torch.cat([model.standardised(part) for part in windows]).cpu().numpy()


def _validation_error(model: Ensemble, examples: Examples, rows: Ints) -> float:
    return float(np.nanmean(np.abs(without_levels(_errors(model, examples, rows), rows, examples.block))))


def _recentre(model: Ensemble, examples: Examples, rows: Ints) -> None:
    """The free offsets are dropped, and the level of the newest rows takes their place."""
    model.shift = torch.tensor(_median(_errors(model, examples, rows))[0]).float()


def _median(error: Floats) -> Floats:
    return np.ma.median(np.ma.masked_invalid(error), axis=0).filled(0)


def _tensor(values: Floats, device: torch.device) -> Tensor:
    return torch.from_numpy(values).to(device, torch.float32)
