"""Weighs the members of one target's correction, and finds the interval.

A member's weight follows its recent absolute error, weight ~ exp(-15 * loss / the least loss). That is the
plain blend, and the gate adjusts it to the moment. Fast members win with a fresh reading, and slow ones
without. All are therefore also scored as if the last reading were older, at several ages: the right blend
and interval for each age are known before any outage.
"""

from typing import NamedTuple

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.model.correction import autoregression, gate, intervals, rarity
from softsensor.engine.model.correction.issued import Issued
from softsensor.engine.model.correction.recent import Suggestions
from softsensor.engine.state.learned import Correction, Losses
from softsensor.engine.tables.arrays import fading_sums

_LOSS_MEMORY = 0.995
_SHARPNESS = 15
_LEAST_LOGIT = -3.0  # so that the gate can call on any member
_PLAIN_LOGIT = 2.0  # it begins mostly with the plain blend, which is its last member
_AGES_TAUGHT = np.array([0, 1, 2, 0, 3, 1, 0, 2, 4, 0, 3, 5, 0])  # by turns, one age for each label
_LEVEL_SCALE = 2.5  # the level is no noisy sign, so it stands further out of the gate's noise
_FARTHEST_LEVEL = 8  # standard deviations; beyond, what the gate has learned of levels would mislead it
_PEAK_MARGIN = 0.08  # for each standard deviation: the gate has met few peaks, and expects too little of them
_LASTING_SIGNS = 4  # the age and the level, which mean the same however rare the readings are


class Matched(NamedTuple):
    """Labels, each matched with what was issued for it at each lead."""

    before: Ints  # by step: the labels that it may know
    rows: Ints  # [labels, leads], as are the next two: what was issued for it
    scored: Bools  # something was, and it says how good the members are
    errors: Floats  # the network's
    worth: Floats  # [labels, 1]: in ordinary readings
    rare_gap: Ints  # by step: the steps between readings while they are rare, else 0
    drift: Floats | int  # [steps, 1]: the factor of the interval after weeks without any


class Blended(NamedTuple):
    weights: Floats  # [steps, leads, ages, members]
    offset: Floats  # [steps, leads, ages]
    sides: Floats  # [steps, leads, 2]: the interval's reach below and above
    outage_share: Floats  # [steps, leads]: how much of that is owed to the last reading's age


class Blend:
    def __init__(self, state: Correction, ages: Ints, leads: Ints, lag: int, spacing: int) -> None:
        self._state, self._issue, self._lag = state, Issued(state.issued).add, lag
        self._ages, self._leads = np.log1p(ages), np.arange(len(leads))
        self._spacing = spacing
        self._rates = intervals.final_rates(ages + lag + leads[-1], spacing)

    def learn(
        self, members: Floats, recent: Suggestions, network: Floats, widen: Floats, labels: Matched
    ) -> Blended:
        """`members` is [steps, leads, ages, members], each less the `network`."""
        state, issue, own = self._state, self._issue, (labels.rows, self._leads)
        # The ages were scored after many readings in a row. Rarer ones tell less, and so count as older.
        steps = np.maximum(recent.distance - self._lag, 0) + labels.rare_gap[:, None, None]
        age = np.log1p(steps) * (len(self._ages) > 1)
        place = np.interp(age, self._ages, np.arange(len(self._ages)))
        shares = np.maximum(1 - np.abs(np.arange(len(self._ages)) - place[..., None]), 0)
        seat(state.losses, members.shape[-1])
        by_age = self._losses(issue("members", members)[own], labels)
        losses = shares @ by_age
        usual = losses.min(axis=-1, keepdims=True)
        logits = _SHARPNESS * (1 - losses / usual)
        plain_weights = gate.softmax(logits)
        plain = np.vecdot(plain_weights, members)
        carried = self._carried(plain, age, labels)

        apart = np.concatenate([members - plain[..., None], carried[..., None]], axis=-1) / usual
        level = (network[..., None] + plain)[..., None]
        signs = _signs(apart, recent, usual, level)
        state.gate = state.gate or gate.untaught(signs.shape[-1], apart.shape[-1], self._spacing)
        familiar = (recent.gap < rarity.RARE * state.gate.spacing)[..., None]
        lasting = np.arange(signs.shape[-1]) < _LASTING_SIGNS
        signs *= np.where(labels.rare_gap[:, None, None, None], lasting, familiar)
        logits = np.concatenate(
            [np.maximum(logits, _LEAST_LOGIT), np.full(usual.shape, _PLAIN_LOGIT)], axis=-1
        )
        asked = issue("gate", np.concatenate([signs, logits, apart, plain[..., None], usual], axis=-1))
        weights, sides = gate.run(
            state.gate, signs, logits, labels.before, self._examples(asked, labels, state.gate.labels)
        )
        weights, offset = weights[..., :-1] + weights[..., -1:] * plain_weights, weights[..., -1] * carried

        sides *= usual * (1 + _PEAK_MARGIN * np.minimum(np.maximum(level - 0.5, 0), 2))
        value = np.vecdot(weights, members) + offset
        factors = self._calibration(value, sides * np.maximum(widen, 1)[:, None, None, None], labels)
        # Wider with age, even where the copies have happened to do as well as the live members.
        typical = by_age.min(axis=-1) * factors
        typical = np.maximum.accumulate(typical, axis=-1) * (1 + 0.01 * self._ages)
        beyond = 1 + 0.1 * np.minimum(np.maximum(age[:, :, 0] - self._ages[-1], 0), 3)
        reach = np.vecdot(shares[:, :, 0], typical) * beyond * labels.drift
        sides = sides[:, :, 0] * reach[..., None] / usual[:, :, 0]
        return Blended(weights, offset, sides, np.sqrt(np.maximum(1 - (typical[..., 0] / reach) ** 2, 0)))

    def _losses(self, issued: Floats, labels: Matched) -> Floats:
        """At each step, each member's mean absolute error."""
        losses, scored = self._state.losses, (labels.scored * labels.worth)[..., None, None]
        misses = np.abs(issued - labels.errors[..., None, None]) + 1e-6
        sums = fading_sums(losses.sums, misses, scored, _LOSS_MEMORY)
        counts = fading_sums(losses.counts, np.ones(scored.shape), scored, _LOSS_MEMORY)
        losses.sums, losses.counts = sums[-1].copy(), counts[-1].copy()
        return sums[labels.before] / counts[labels.before]

    def _carried(self, plain: Floats, age: Floats, labels: Matched) -> Floats:
        """What the residual autoregression adds to an estimate whose reading is fresh."""
        state, carried, rows = self._state.autoregression, np.zeros(plain.shape), labels.rows[:, 0]
        if len(self._ages) > 1:
            fresh = age[:, 0, 0] == 0
            residuals = labels.errors[:, 0] - self._issue("plain", plain[:, 0, 0])[rows]
            earlier = self._issue("residuals", np.zeros((len(plain), len(state.residuals))))
            counts = self._issue("carries", fresh)[rows]
            carried[:, 0, 0] = fresh * autoregression.learn(
                state, earlier, labels.before, rows, residuals, counts
            )
        return carried

    def _examples(self, asked: Floats, labels: Matched, earlier: int) -> Floats:
        """One for each label, at one lead and age."""
        places = np.arange(len(labels.rows))
        turns = earlier + places
        lead, age = turns % len(self._leads), _AGES_TAUGHT[turns % len(_AGES_TAUGHT)] % len(self._ages)
        rows = asked[labels.rows[places, lead], lead, age]
        rows[:, -2] = (labels.errors[places, lead] - rows[:, -2]) / np.maximum(rows[:, -1], 1e-9)
        return rows[:, :-1] * labels.scored[places, lead, None]

    def _calibration(self, value: Floats, sides: Floats, labels: Matched) -> Floats:
        """The factors that give the sides their coverage, [steps, leads, ages]."""
        issued = self._issue("bands", np.concatenate([value[..., None], sides], axis=-1))
        bands = issued[labels.rows, self._leads]
        miss = labels.errors[..., None] - bands[..., 0]
        misses = np.abs(miss) / np.maximum(np.where(miss < 0, bands[..., 1], bands[..., 2]), 1e-9)
        earlier = self._issue("widths", value[:0])
        weights = labels.scored * labels.worth
        factors = intervals.learn(
            self._state.intervals, self._rates, earlier, labels.before, labels.rows, misses, weights
        )
        self._issue("widths", factors)
        return factors


def seat(losses: Losses, members: int) -> None:
    """A member without a record starts behind all that have one."""
    if (new := members - losses.sums.shape[-1]) > 0:
        worst = 1.3 * losses.sums.max(axis=-1, keepdims=True)
        losses.sums = np.concatenate([losses.sums, worst.repeat(new, axis=-1)], axis=-1)


def _signs(apart: Floats, recent: Suggestions, usual: Floats, level: Floats) -> Floats:
    distance = np.maximum(recent.distance, 1)[..., None]
    meaningful = np.minimum(np.maximum(2 - np.abs(level) / _FARTHEST_LEVEL, 0), 1)
    return np.concatenate(
        [
            np.ones(usual.shape),
            np.minimum(np.log(distance), 8) - 1.5,
            2 / distance,
            _LEVEL_SCALE * np.arcsinh(level * meaningful),
            np.log(recent.sizes / usual + 0.01) / 2,
            0.7 * np.arcsinh(apart),
            np.log(np.abs(apart).sum(axis=-1, keepdims=True) / apart.shape[-1] + 0.01),
        ],
        axis=-1,
    )
