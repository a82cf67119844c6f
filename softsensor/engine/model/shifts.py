"""Follows a sudden, lasting change of a target's level that the model does not explain, as at an SCR's trip.

The correction moves little for one wild reading, and so would take dozens to get there. Readings far from
their estimate are therefore held back, while the interval covers them too. Once they have lasted and the
analyser is believed, their ratio to the estimates becomes a gain. Networks and corrections go on working at
the level that they know: readings are divided by the gain, and results are multiplied by it.
"""

from collections.abc import Callable
from math import exp, inf, log, nan
from statistics import median

import numpy as np
from msgspec.structs import astuple, replace

from softsensor.domain.durations import HOUR, MINUTE
from softsensor.domain.samples import Floats
from softsensor.engine.model.correction.corrector import Basis, Corrector, Parameters, predict
from softsensor.engine.model.correction.labels import Labels
from softsensor.engine.model.trained import TargetProfile
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Shift
from softsensor.engine.steps.readings import Readings
from softsensor.engine.tables.blocks import Series
from softsensor.engine.values import NEVER, Value

_SMALLEST = log(1.2)  # a smaller change is the correction's
_STANDS_OUT = (16, log(1.5)), (12, log(4)), (6, inf)  # the scatters that a change up to some size must pass
_LARGEST = 200.0
_SEEDS = 5  # readings that give the first ratio


class Scaling(Value, frozen=True):
    """By step."""

    gain: Floats
    widen: Floats  # the factor of the half-width
    low: Floats  # the other answer to an open question, which the interval must reach; else NaN
    high: Floats


class Followed(Value, frozen=True):
    parameters: Parameters
    readings: Readings  # divided by the gain
    estimates: Scaling
    forecasts: Scaling  # these know their own step's reading


class LevelShifts:
    def __init__(self, spec: UnitSpec, target: TargetProfile, state: Shift, depth: int) -> None:
        name, spacing = target.name, spec.spacing(target.name)
        self._target, self._state, self._learns = target, state, not spec.frozen
        self._lag, self._reach, self._kept = spec.lag(name), spec.reach(name), spec.reach(name) + depth + 1
        self._lasting = max(6 * MINUTE // spec.step, 3 * spacing)  # steps, as are the next two
        self._patience = max(30 * MINUTE // spec.step, 3 * spacing)
        self._brief = max(HOUR // spec.step, 12 * spacing)
        self._rate = min(spacing * spec.step / (5 * MINUTE), 0.3)
        self._positive = target.mean > 0 and (target.never_negative or target.mean > target.scale)
        # Near zero, any small miss is a large ratio.
        self._least_jump = min(1.5 * target.scale, target.mean / 3)
        self._network, self._corrected = Series(state.network), Series(state.corrected)
        self._gains, self._divisors = Series(state.gains), Series(state.divisors)

    def follow(self, corrector: Corrector, basis: Basis, came: Readings) -> Followed:
        """The corrector learns in pieces, each up to a step whose estimate is needed to judge a reading."""
        state, target, steps = self._state, self._target, basis.steps
        divisors, pieces, done = np.ones(len(came.at)), list[Parameters](), [0, 0]
        self._network.put(steps, basis.network[:, 0] * target.scale + target.mean)

        def learn(rows: int, count: int) -> None:
            own, part = slice(done[1], count), basis[done[0] : rows]
            value = target.standardise(came.value[own] / np.where(divisors[own], divisors[own], 1))
            taught = came.teaches[own] & (divisors[own] > 0) & self._learns
            pieces.append(
                corrector.learn(
                    part,
                    Labels(came.due[own], came.step[own], value, came.uncertainty[own] / target.scale)[
                        taught
                    ],
                )
            )
            self._corrected.put(part.steps, predict(part, pieces[-1])[:, 0] * target.scale + target.mean)
            done[:] = rows, count

        def corrected(step: int) -> float:
            if (rows := int(steps.searchsorted(step, side="right"))) > done[0]:
                learn(rows, int(came.due.searchsorted(steps[rows - 1], side="right")))
            return float(self._corrected.at(np.array([step]))[0])

        columns = came.step, came.value, came.teaches, self._network.at(came.step)
        readings = [*zip(*(column.tolist() for column in columns), strict=True)]
        events = [*zip(came.at.tolist(), came.due.tolist(), range(len(readings)), strict=True)]
        events += [(each.at, each.at + (not self._lag), ~place) for place, each in enumerate(came.faults)]
        events, states = sorted(events) if self._learns and self._positive else [], [self._now()]
        for at, _, place in events:
            if place < 0:
                fault, state.misses = came.faults[~place], []
                self._doubt(at, fault.reading if fault.high else nan)
            elif readings[place][0] >= at - self._reach and place not in came.results:
                divisors[place] = self._take(at, corrected, *readings[place])
            else:
                divisors[place] = state.gain
            states.append(self._now())
        learn(len(steps), len(readings))

        table, times = np.array(states), np.array(events, np.int64).reshape(-1, 3).T
        known = [table[time.searchsorted(steps, side="right")] for time in (times[1], times[0])]
        scalings = [
            Scaling(own[:, 0], own[:, 1], *np.where(steps <= own[:, 4], own[:, 2:4].T, nan)) for own in known
        ]
        self._gains.put(steps, scalings[0].gain)
        self._divisors.put(came.step, divisors)
        scaled = came.value / np.where(divisors, divisors, 1)
        whole = Parameters(*map(np.concatenate, zip(*map(astuple, pieces), strict=True)))
        return Followed(whole, replace(came, value=scaled, teaches=came.teaches & (divisors > 0)), *scalings)

    def past(self, first: int, readings: Floats, estimates: Floats) -> tuple[Floats, Floats]:
        """Those from step `first` on, at the level that the networks know, and without those held back."""
        both = np.array([each.read(first, first + len(readings)) for each in (self._divisors, self._gains)])
        divisors, gains = np.where(np.isnan(both), 1, both)
        return readings / np.where(divisors, divisors, nan), estimates / gains

    def forget(self, through: int) -> None:
        for series in (self._network, self._corrected, self._gains, self._divisors):
            series.forget(through - self._kept)

    def _take(
        self,
        at: int,
        corrected: Callable[[int], float],
        step: int,
        value: float,
        believed: bool,
        network: float,
    ) -> float:
        """Gives what the reading is divided by, or 0 if it is held back."""
        state = self._state
        if step <= state.step or not network > self._target.mean / 10:
            return state.gain if step >= state.shifted else state.former_gain
        if step - state.step > self._patience:
            state.misses = []
        ratio, state.step = log(max(value / network, 1 / _LARGEST)), step
        self._doubt(at, nan if believed else value)
        if len(state.seeds) < _SEEDS:
            state.seeds.append(ratio)
            state.ratio = median(state.seeds)
            return 0 if ratio > log(10) else state.gain
        change = ratio - state.ratio
        limit = max(_SMALLEST, *(min(times * state.scatter, size) for times, size in _STANDS_OUT))
        if not state.misses:
            state.count = min(state.count + 1, 200)
            state.scatter += (min(abs(change), limit) - state.scatter) / state.count
        if believed and self._is_back(step, ratio):
            state.revocable = NEVER
            return self._shift(step, state.former_gain, state.former_ratio)
        if abs(change) > limit and abs(value - network * exp(state.ratio)) > self._least_jump * state.gain:
            # The correction may have known what the network did not.
            estimate = corrected(step) * state.gain
            miss = log(max(value / estimate, 1 / _LARGEST)) if estimate > 0 else 0
            if abs(miss) > 0.7 * limit and (divisor := self._question(step, miss, ratio, believed)) < inf:
                self._doubt(at, nan if divisor else value)
                return divisor
            state.ratio = ratio if believed else state.ratio
        elif believed:
            state.ratio += self._rate * change
        state.misses, state.widen = [], state.widen + (1 - state.widen) / 30
        return state.gain

    def _is_back(self, step: int, ratio: float) -> bool:
        """At the former level: by one reading soon after the change, and later by their mean."""
        state, soon = self._state, step <= self._state.revocable
        near = abs(log(state.gain / state.former_gain)) / 3 * (soon or state.gain != 1)
        return abs((ratio if soon else state.ratio) - state.former_ratio) < near

    def _question(self, step: int, miss: float, ratio: float, believed: bool) -> float:
        """As `_take`. Infinite once the readings have long failed to settle on any level."""
        state = self._state
        if not state.misses or miss * state.misses[-1] < 0:
            state.misses, state.began = [], step
        state.misses = [*state.misses[-max(round(1 / self._rate) // 5, 2) :], miss]
        if believed and len(state.misses) >= 3 and step - state.began >= self._lasting:
            level = median(state.misses)
            if abs(miss - level) < abs(level) / 4:
                state.revocable = step + self._brief
                return self._shift(step, state.gain * exp(level), ratio + level - miss)
            if step - state.began >= 2 * self._lasting:
                return inf
        return 0

    def _shift(self, step: int, gain: float, ratio: float) -> float:
        """An instrument's noise does not shrink with the level, so intervals narrow only slowly."""
        state, gain = self._state, min(max(gain, 1 / _LARGEST), _LARGEST)
        state.former_gain, state.former_ratio, state.shifted = state.gain, state.ratio, step
        state.widen, state.gain, state.ratio = min(max(state.gain / gain, 1.5), 10), gain, ratio
        state.misses = []
        return gain

    def _doubt(self, at: int, reading: float) -> None:
        state = self._state
        state.doubted, state.doubted_until = reading, at + self._patience

    def _now(self) -> tuple[float, ...]:
        state = self._state
        margin = abs(state.doubted) * max(_SMALLEST, 3 * state.scatter)
        cover = state.doubted - margin, state.doubted + margin
        return state.gain, state.gain * state.widen, *cover, state.doubted_until
