"""Where a period's mean is heading, from what is measured, what is estimated and what is forecast."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple

from softsensor.domain.durations import HOUR, MINUTE
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.compliance.slots import TargetSlots, slot_length
from softsensor.engine.spec import UnitSpec
from softsensor.engine.tables.arrays import last_where, mean_of
from softsensor.engine.values import Value

_PERIODS_BACK = (1, 12)  # the usual level and its spread are half of a short history's, half of a long one's
_LONGEST_BACK = 22 * HOUR  # with a day of 25, within the 48 for which estimates are kept


class Now(Value, frozen=True):
    """What is known of a target at each of some steps; NaN where nothing is."""

    steps: Ints
    running: Bools
    reading_time: Ints  # of the newest valid reading
    reading: Floats
    half_width: Floats  # of the estimate
    forecast: Floats  # [steps, leads]
    doubted: Bools  # that reading may yet prove false

    def __getitem__(self, rows: slice) -> "Now":
        return Now(*(column[rows] for column in astuple(self)))


class Projected(NamedTuple):
    """One step's view of its period."""

    time: int
    start: int
    end: int
    running: bool
    plain: float  # the mean if the rest just faded from the last value to the usual level
    shift: float  # what estimates and forecasts of the rest add to that
    so_far: float
    least: float  # the mean if all that is not measured were zero
    allowed: float
    spread: float  # the recent readings' standard deviation, times the share of the period that remains
    estimated_width: float  # the estimates' half-width, times their share
    unconfirmed: bool  # some of its readings may be calibration gas
    voided: bool  # some are known to be


class Projection:
    def __init__(self, spec: UnitSpec, name: str, period: int, slots: TargetSlots) -> None:
        self._step, self._period, self._slots, self._calendar = (
            spec.step,
            period,
            slots,
            Calendar(spec.timezone),
        )
        self._limit = spec.targets[name].raw_limit(period)
        self._length = slot_length(min(period, HOUR), spec.tag(name).cadence)
        self._back = np.array([[min(n * period, _LONGEST_BACK) // self._length] for n in _PERIODS_BACK])
        self._pause = min(spec.longest_pause(name) // self._length, int(self._back.max()))  # slots
        self._recent = max(period // 16 // self._length, 1)  # slots
        # What a step leaves of a deviation: from the recent level, and of that level from the usual.
        self._fades = [np.exp(-spec.step / max(6 * MINUTE, spec.step, lasts)) for lasts in (0, period / 8)]

    def at(self, now: Now) -> list[Projected]:
        """Sums are in slots. A slot counts once it is over, so nothing stamped after a step gets in."""
        time, length, back = now.steps * self._step, self._length, self._back
        start, end = self._calendar.bounds(time, self._period)
        origin = int(start[0] - back.max() * length)
        first, current, stop = ((moment - origin) // length for moment in (start, time, end))
        slots = self._slots.read(origin, origin + (int(current[-1]) + 1) * length, length)
        believed, filled = slots.filled_weight - slots.bridged, slots.filled * slots.filled_weight
        parts = [slots.filled_weight, believed, filled, slots.filled * believed, slots.filled * filled]
        sums = np.zeros((len(parts), len(filled) + 1))
        np.cumsum(parts, axis=1, out=sums[:, 1:])
        # The slot under way has its newest reading.
        fresh = (now.reading_time >= origin + current * length) & now.running & ~slots.voided[current]
        reading = np.where(fresh, now.reading, 0)
        latest = sums[:, current] + [fresh, fresh, reading, reading, reading**2]
        # Sums over the period, the recent slots, and each history.
        since = latest[:, None] - sums[:, np.array([first, current - self._recent, *(first - back)])]
        since[:2] = since[:2].round(9)  # a weight of zero must not be left as rounding dust
        weight, measured, total, measured_total = since[:4, 0]

        usual, spread = _usual(*since[[0, 2, 4], 2:])
        source = last_where(slots.filled_weight > 0)[current - 1]
        last = np.where(source >= first - back.min(), slots.filled[source], usual)
        rest = np.where(now.running, stop - current - fresh, 0)
        span = (
            self._slots.step_described(origin + (current + fresh) * length),
            self._slots.step_described(end),
        )
        levels = np.where(fresh, reading, last), mean_of(since[2, 1], since[0, 1]), usual
        plain, modelled = self._rest(now, span, levels)
        # Without a model, readings that have long stayed away leave nothing to go by.
        blind = (rest > 0) & ~fresh & (current - source > self._pause) & np.isnan(now.forecast[:, 0])
        plain[blind] = np.nan
        # In an outage the forecast rests on estimates, and so shares their error.
        estimated = weight - measured + rest * (now.reading_time < time - 2 * max(length, self._step))
        whole = weight + rest
        unconfirmed, voided = self._slots.doubts(start, time)
        columns = [
            time,
            start,
            end,
            now.running,
            mean_of(total + np.where(rest > 0, rest * plain, 0), whole),
            mean_of(np.where(rest > 0, rest * (modelled - plain), 0), whole),
            mean_of(measured_total, measured),
            mean_of(measured_total, whole),
            mean_of(self._limit * whole - total, rest),
            mean_of(rest * _or_zero(spread), whole),
            mean_of(estimated * _or_zero(now.half_width), whole),
            now.doubted | unconfirmed,
            voided,
        ]
        return list(map(Projected, *(column.tolist() for column in columns)))

    def _rest(self, now: Now, span: tuple[Ints, Ints], levels: tuple[Floats, ...]) -> tuple[Floats, Floats]:
        """The mean over a span of steps, without the model and with it. `levels`: last, recent, usual."""
        first, stop = span[0], np.maximum(span[1], span[0] + 1)
        # Readings under way in the analyser's delay describe steps that are estimated already.
        origin = int(min(first.min(), now.steps[0]))
        past = self._slots.estimates.read(origin, int(now.steps[-1]) + 1)
        sums = np.zeros((2, len(past) + 1))
        np.cumsum([_or_zero(past), ~np.isnan(past)], axis=1, out=sums[:, 1:])
        low, high = (np.minimum(edge, now.steps + 1) - origin for edge in (first, stop))
        total, count = sums[:, high] - sums[:, low]
        ahead = now.steps[:, None] + 1 + np.arange(now.forecast.shape[1])
        used = (ahead >= first[:, None]) & (ahead < stop[:, None]) & ~np.isnan(now.forecast)
        total, count = total + np.where(used, now.forecast, 0).sum(axis=1), count + used.sum(axis=1)
        farthest = np.where(np.isnan(now.forecast[:, -1]), levels[0], now.forecast[:, -1])
        last, recent, usual = (np.where(np.isnan(level), farthest, level) for level in levels)

        def fading(level: Floats, steps: Ints) -> Floats:
            brief, lasting = (fade * (1 - fade**steps) / (1 - fade) for fade in self._fades)
            return steps * usual + lasting * (recent - usual) + brief * (level - recent)

        steps = stop - first
        return fading(last, steps) / steps, (total + fading(farthest, steps - count)) / steps


def _or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)


def _usual(weight: Floats, total: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The level and standard deviation, from sums by history and step. The short history may be empty."""
    means = mean_of(total, weight)
    # A tenth of the level stands in for the deviation until there are readings enough.
    variances = (np.maximum(squares - total * means, 0) + (means / 10) ** 2) / (weight + 1)
    means, variances = (np.where(weight > 0, each, each[-1]).mean(axis=0) for each in (means, variances))
    return means, np.sqrt(variances)
