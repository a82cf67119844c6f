"""The state that a correction starts from: none, a bundle's, or its own under another horizon."""

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from softsensor.engine.model.correction.blend import seat
from softsensor.engine.model.correction.kalman import Design
from softsensor.engine.state.encoding import decode, encode
from softsensor.engine.state.learned import Correction, Intervals, Losses
from softsensor.engine.values import NEVER


def cold_start(design: Design, leads: int, features: int) -> Correction:
    shape = leads, len(design.ages)
    losses = Losses(np.full((*shape, len(design.filters) + 1), 0.5), np.ones((leads, 1, 1)))
    return Correction(design.fresh(leads, features), losses, Intervals(np.ones(shape)))


def for_bundle(state: Correction) -> Correction:
    """Without what belongs to the steps that it has run on."""
    kept = decode(encode(state), Correction)
    kept.recent, kept.newest_label, kept.issued = None, NEVER, {}
    kept.bank.covariance, kept.bank.below_ceiling[:] = kept.bank.covariance.astype(np.float32), True
    return kept


def warm_start(learned: Correction, leads: int) -> Correction:
    """A copy, as units may share a bundle. That may have more leads than are asked for."""
    state = decode(encode(learned), Correction)
    state.bank.covariance = state.bank.covariance.astype(float)
    for part in (state.bank, state.losses, state.intervals):
        for name, table in _by_lead(part).items():
            setattr(part, name, table[:leads])
    return state


def with_leads(state: Correction, trained: Correction, leads: int) -> Correction:
    """For another horizon. The leads that stay keep what they have learned, and new ones are as trained."""
    kept, new = warm_start(state, leads), warm_start(trained, leads)
    seat(new.losses, kept.losses.sums.shape[-1])
    seat(kept.losses, new.losses.sums.shape[-1])
    for own, other in ((kept.bank, new.bank), (kept.losses, new.losses), (kept.intervals, new.intervals)):
        for name, table in _by_lead(own).items():
            setattr(own, name, np.concatenate([table, getattr(other, name)[len(table) :]]))
    kept.issued = {}  # its rows have a column for each of the former leads
    return kept


def _by_lead(part: Struct) -> dict[str, np.ndarray]:
    return {name: table for name, table in asdict(part).items() if isinstance(table, np.ndarray)}
