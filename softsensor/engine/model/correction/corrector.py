"""Corrects one network's output for one target.

`Corrector.learn` follows the labels, and gives the parameters as they stood at each step. `predict` applies
parameters and changes nothing, so it can also be asked what other inputs would have given.
"""

import numpy as np
from msgspec.structs import astuple

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.model.correction import rarity, recent
from softsensor.engine.model.correction.blend import Blend, Matched
from softsensor.engine.model.correction.drift import Drift
from softsensor.engine.model.correction.issued import Issued
from softsensor.engine.model.correction.kalman import FOR_ESTIMATES, FOR_FORECASTS, Filters
from softsensor.engine.model.correction.labels import Labels
from softsensor.engine.spec import LATE_STEPS
from softsensor.engine.state.learned import Correction, RecentReadings
from softsensor.engine.values import NEVER, Value

_PIECE = 128  # steps; bounds the temporaries
_TYPICAL_ERROR = 0.3  # of an estimate, in the target's standard deviations
_UNAIDED = 2  # the age, by its place, that stands for an outage in training


class Basis(Value, frozen=True):
    """What a prediction rests on, standardised."""

    steps: Ints
    network: Floats  # [steps, leads]
    features: Floats  # [steps, leads, features]
    context: Floats  # by step: an estimate's operating point, or the target's window before a forecast
    widen: Floats  # by step: the factor of its intervals

    def __getitem__(self, rows: slice) -> "Basis":
        return Basis(*(column[rows] for column in astuple(self)))


class Parameters(Value, frozen=True):
    """Each begins with [steps, leads]."""

    network_share: Floats
    slopes: Floats
    offset: Floats  # what the recent readings add
    sides: Floats  # the interval's reach below and above
    outage_share: Floats  # how much of that is owed to an outage
    unaided: Floats  # the value, had the last several readings been missing
    lasting: Floats  # the slopes that would hold in an outage; they explain, and predict nothing


def predict(basis: Basis, parameters: Parameters) -> Floats:
    """[steps, leads]"""
    corrected = np.vecdot(parameters.slopes, basis.features) + parameters.offset
    return parameters.network_share * basis.network + corrected


def interval(basis: Basis, parameters: Parameters) -> tuple[Floats, Floats]:
    """Its half-width, and how far its middle lies above the value, in half-widths."""
    below, above = parameters.sides[..., 0], parameters.sides[..., 1]
    return (below + above) / 2 * basis.widen[:, None], (above - below) / (below + above)


class Corrector:
    def __init__(
        self, state: Correction, leads: Ints, lag: int, spacing: int, drift: Drift | None = None
    ) -> None:
        """`lag` is the steps from a reading to the first prediction that knows it, `spacing` those between
        readings. Lead 0 is an estimate."""
        self._estimating, self._drift = not leads.any(), drift
        if self._estimating and state.gate:  # drift goes on at its pace when the cadence slows
            spacing = min(spacing, state.gate.spacing)
        self._state, self._leads, self._lag, self._spacing = state, leads, lag, spacing
        design = FOR_ESTIMATES if self._estimating else FOR_FORECASTS
        self._filters, self._issued = Filters(design, state.bank), Issued(state.issued)
        self._ages, self._blend = (
            np.array(design.ages),
            Blend(state, np.array(design.ages), leads, lag, spacing),
        )
        self._patience = lag + int(leads[-1]) + self._estimating * LATE_STEPS

    def learn(self, basis: Basis, labels: Labels) -> Parameters:
        """Each part runs through all the steps, but a step only ever meets the labels before it."""
        if len(basis.steps) > _PIECE:
            half = len(basis.steps) // 2
            first = int(labels.before(basis.steps[half - 1]))
            halves = self.learn(basis[:half], labels[:first]), self.learn(basis[half:], labels[first:])
            return Parameters(*map(np.concatenate, zip(*map(astuple, halves), strict=True)))
        state, issue = self._state, self._issued.add
        labels, rows, known = self._match(basis.steps, labels)
        before, own = labels.before(basis.steps), (rows, np.arange(len(self._leads)))
        newest = np.maximum.accumulate(np.concatenate([[state.newest_label], labels.step]))
        state.newest_label, renewed = int(newest[-1]), self._renewed(newest)
        errors = (labels.value[:, None] - issue("network", basis.network)[own]) * known
        elapsed = np.minimum(np.maximum((labels.step - newest[:-1]) / self._spacing, 1), 1000)
        features = issue("features", basis.features)[own]
        new = (labels.step > newest[:-1]).nonzero()[0]  # a late one teaches only the filters
        gaps = self._rare_gaps(labels.step, new)
        worth = rarity.worth(gaps[1:], self._spacing)[:, None]
        slopes = self._filters.learn(before, features, errors, known, elapsed, labels.uncertainty, renewed)
        outputs = (slopes @ basis.features[:, :, None, :, None])[..., 0]  # [steps, leads, ages, filters]

        if self._estimating:
            errors = _weighed(errors, issue("slowest", outputs[:, :, 0, 0])[own], labels.uncertainty)
            values = errors[:, 0] + issue("network", basis.network[:0])[rows[:, 0], 0]
            points = issue("points", basis.context.astype(np.float32))[rows[:, 0]]
            readings = RecentReadings(
                labels.step[new], values[new], errors[new, 0], points[new], renewed[new]
            )
            state.recent = state.recent or recent.none_yet(points.shape[1])
            suggested = recent.for_estimates(
                state.recent, readings, new.searchsorted(before), basis.steps, basis.context, len(self._ages)
            )
        else:  # a forecast is told of outages by its estimates, and is not scored in them
            known = known & issue("fresh", basis.steps - self._lag <= newest[before])[rows]
            suggested = recent.for_forecasts(basis.context, self._leads)
        drift = self._drift.widening(basis.steps, newest[before], gaps[before])[:, None] if self._drift else 1
        matched = Matched(before, rows, known, errors, worth, gaps[before], drift)
        parameters = self._blended(basis, slopes, outputs, suggested, matched)
        self._issued.forget(self._patience, rows if self._estimating else rows[:0])
        return parameters

    def _blended(
        self, basis: Basis, slopes: Floats, outputs: Floats, suggested: recent.Suggestions, labels: Matched
    ) -> Parameters:
        """Before the first reading, the slowest filter stands in for the members that need one."""
        others, filters = suggested.members, outputs.shape[-1]
        others[..., : recent.FOLLOWERS] -= basis.network[..., None, None]
        unread = suggested.distance[..., None] > -NEVER / 2
        members = np.concatenate([outputs, np.where(unread, outputs[..., :1], others)], axis=-1)
        weights, offset, sides, outage_share = self._blend.learn(
            members, suggested, basis.network, basis.widen, labels
        )
        values = basis.network[..., None] + np.vecdot(weights, members) + offset
        live = weights[:, :, 0].copy()
        live[..., 0] += live[..., filters:].sum(axis=-1) * unread[:, :, 0, 0]
        share = 1 - live[..., filters : filters + recent.FOLLOWERS].sum(axis=-1) * ~unread[:, :, 0, 0]
        blended = (live[:, :, None, :filters] @ slopes[:, :, 0])[:, :, 0]
        rest = values[..., 0] - share * basis.network - np.vecdot(blended, basis.features)
        aged = _UNAIDED * self._estimating
        trust = weights[:, :, aged, None, :filters] + 1e-12
        lasting = (trust @ slopes[:, :, 0])[:, :, 0] / trust.sum(axis=-1)
        return Parameters(share, blended, rest, sides, outage_share, values[..., aged], lasting)

    def _match(self, steps: Ints, labels: Labels) -> tuple[Labels, Ints, Bools]:
        """Those for which something was issued. By lead: its row, and whether there is one."""
        self._issued.add("step", steps)
        wanted = labels.step[:, None] - self._leads
        rows, known = self._issued.find(wanted)
        known &= labels.due[:, None] - wanted <= self._patience
        useful = known.sum(axis=1) > 0
        return labels[useful], (rows * known)[useful], known[useful]

    def _rare_gaps(self, steps: Ints, new: Ints) -> Ints:
        """After each number of labels. A forecast is told of rare readings by its estimates."""
        if not self._estimating:
            return np.zeros(len(steps) + 1, np.int64)
        earlier = self._state.recent.step if self._state.recent else np.array([NEVER])
        return rarity.gaps(earlier, steps[new], self._spacing)[new.searchsorted(np.arange(len(steps) + 1))]

    def _renewed(self, newest: Ints) -> Ints:
        """How many of the held copies each label renews, so that a copy has its age on average. None grows
        older than a quarter of what has been learned, or it would say nothing about which members last."""
        learned = (self._state.bank.labels + np.arange(len(newest) - 1)) * self._spacing
        spans = np.minimum(2 * self._ages[1:], 2 ** np.log2(1 + learned[:, None] / 4).astype(int))
        return (newest[1:, None] // spans > newest[:-1, None] // spans).sum(axis=1)


def _weighed(errors: Floats, expected: Floats, uncertainty: Floats) -> Floats:
    """Only the filters know of uncertainty. For the other members, such a label is drawn to the expected."""
    return expected + (errors - expected) / (1 + (uncertainty[:, None] / _TYPICAL_ERROR) ** 2)
