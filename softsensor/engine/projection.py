"""Where a period's mean is heading, from what is measured, what is estimated and what is forecast."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.buckets import Buckets, mean_of
from softsensor.engine.periods import Calendar
from softsensor.engine.slots import TargetSlots, slot_length
from softsensor.engine.spec import UnitSpec
from softsensor.engine.steps import last_where

_PERIODS_BACK = 3  # of history for the usual level and its spread
_LONGEST_BACK = 22 * HOUR  # with a day of 25, within the 48 for which estimates are kept
_LASTING = 0.5


@dataclass(frozen=True)
class Now:
    """What is known of a target at each of some steps; NaN where nothing is."""

    steps: Ints
    running: Bools
    reading_time: Ints  # of the newest valid reading
    reading: Floats
    half_width: Floats  # of the estimate
    forecast: Floats  # [steps, leads]

    def __getitem__(self, rows: slice) -> "Now":
        return Now(*(column[rows] for column in vars(self).values()))


class Projected(NamedTuple):
    """One step's view of its period."""

    time: int
    start: int
    end: int
    running: bool
    mean: float
    so_far: float
    least: float  # the mean if all that is not measured were zero
    allowed: float
    spread: float  # the recent readings' standard deviation, times the share of the period that remains
    estimated_width: float  # the estimates' half-width, times their share


class Projection:
    def __init__(
        self, spec: UnitSpec, name: str, period: int, slots: TargetSlots, calendar: Calendar
    ) -> None:
        self._step, self._period, self._slots, self._calendar = spec.step, period, slots, calendar
        self._limit = spec.targets[name].limits[period]
        self._length = slot_length(min(period, HOUR), spec.tag(name).cadence)
        self._back = min(_PERIODS_BACK * period, _LONGEST_BACK)

    def at(self, now: Now, estimates: Buckets) -> list[Projected]:
        """Sums are in slots. A slot counts once it is over, so nothing stamped after a step gets in."""
        time, length = now.steps * self._step, self._length
        start, end = self._calendar.bounds(time, self._period)
        origin = int(start[0]) - self._back
        first, current, stop = ((moment - origin) // length for moment in (start, time, end))
        slots = self._slots.read(origin, origin + (int(current[-1]) + 1) * length, length)
        believed, filled = slots.filled_weight - slots.bridged, slots.filled * slots.filled_weight
        parts = [filled, slots.filled_weight, slots.filled * believed, believed, slots.filled * filled]
        sums = np.zeros((len(parts), len(filled) + 1))
        np.cumsum(parts, axis=1, out=sums[:, 1:])
        # The slot under way has its newest reading.
        fresh = (now.reading_time >= origin + current * length) & now.running & ~slots.voided[current]
        reading = np.where(fresh, now.reading, 0)
        latest = sums[:, current] + [reading, fresh, reading, fresh, reading**2]
        total, weight, measured_total, measured = _settled(latest - sums[:, first])[:4]
        recent_total, recent, _, _, squares = _settled(latest - sums[:, first - self._back // length])

        usual = mean_of(recent_total, recent)
        # A tenth of the level stands in for the spread until there are readings enough.
        spread = np.sqrt(
            (np.maximum(squares - recent_total * usual, 0) + 2 * (usual / 10) ** 2) / (recent + 2)
        )
        source = last_where(slots.filled_weight > 0)[current - 1]
        known = source >= first - self._back // length
        last = np.where(fresh, reading, np.where(known, slots.filled[source], np.nan))

        rest = np.where(now.running, stop - current - fresh, 0)
        level = self._level(now, estimates, origin + (current + fresh) * length, end, last, usual)
        whole = weight + rest
        return list(
            map(
                Projected,
                *(column.tolist() for column in (time, start, end, now.running)),
                mean_of(total + np.where(rest > 0, rest * level, 0), whole).tolist(),
                mean_of(measured_total, measured).tolist(),
                mean_of(measured_total, whole).tolist(),
                mean_of(self._limit * whole - total, rest).tolist(),
                mean_of(rest * np.where(np.isnan(spread), np.abs(level) / 10, spread), whole).tolist(),
                mean_of(
                    np.nan_to_num(now.half_width) * (weight - measured + rest * self._unread(now, time)),
                    whole,
                ).tolist(),
            )
        )

    def _unread(self, now: Now, time: Ints) -> Bools:
        """In an outage the forecast rests on estimates, and so shares their error."""
        return now.reading_time < time - 2 * max(self._length, self._step)

    def _level(
        self, now: Now, estimates: Buckets, start: Ints, end: Ints, last: Floats, usual: Floats
    ) -> Floats:
        """The mean of the readings to be stamped in [start, end)."""
        first = self._slots.step_described(start)
        stop = np.maximum(self._slots.step_described(end), first + 1)
        # Readings under way in the analyser's delay describe steps that are estimated already.
        origin = int(min(first.min(), now.steps[0]))
        past = estimates.means(origin, int(now.steps[-1]) + 1)[:, 0]
        sums = np.pad(np.cumsum([np.nan_to_num(past), ~np.isnan(past)], axis=1), ((0, 0), (1, 0)))
        low, high = (np.minimum(edge, now.steps + 1) - origin for edge in (first, stop))
        total, count = sums[:, high] - sums[:, low]
        ahead = now.steps[:, None] + 1 + np.arange(now.forecast.shape[1])
        used = (ahead >= first[:, None]) & (ahead < stop[:, None]) & ~np.isnan(now.forecast)
        total, count = total + np.where(used, now.forecast, 0).sum(axis=1), count + used.sum(axis=1)
        # Beyond the horizon, part of the present deviation from the usual level lasts.
        farthest = now.forecast[:, -1]
        anchor = np.where(np.isnan(farthest), last, farthest)
        beyond = np.where(np.isnan(usual), anchor, usual + _LASTING * (anchor - usual))
        return (total + (stop - first - count) * beyond) / (stop - first)


def _settled(sums: Floats) -> Floats:
    """Differences of running sums leave rounding dust where the weight should be zero."""
    sums[[1, 3]] = sums[[1, 3]].round(9)
    return sums
