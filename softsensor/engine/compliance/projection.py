"""Where a period's mean is heading: one plain guess at the rest of it, and how far others differ."""

from math import isnan, sqrt
from typing import NamedTuple

from softsensor.engine.compliance.known import LONGEST_BACK, SMOOTHED, Known, KnownSteps, Now, mean
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.compliance.slots import TargetSlots
from softsensor.engine.spec import UnitSpec

_PERIODS_BACK = 4  # for the usual level and its spread


class Guesses(NamedTuple):
    """How far each would move the rest's mean from the plain guess. Their order is stored."""

    held: float  # the last reading in place of estimates and forecasts. The others are for the steps beyond
    last: float  # the farthest forecast, or else the last reading
    recent: float  # the mean over a quarter of a period
    so_far: float
    usual: float


class Projected(NamedTuple):
    """One step's view of its period."""

    time: int
    start: int
    end: int
    running: bool
    plain: float  # the mean with estimates and forecasts as far as they reach, then the exponential mean
    guesses: Guesses
    share: float  # of the period that remains
    slots: int  # in the whole period
    so_far: float
    least: float  # the mean if all that is not measured were zero
    allowed: float
    spread: float  # the recent readings' standard deviation, times the share
    estimated_width: float  # the estimates' half-width, times their share
    unconfirmed: bool  # some of its readings may be calibration gas
    voided: bool  # some are known to be


class Projection:
    """For those limits of a target whose slots have one length."""

    def __init__(
        self, spec: UnitSpec, name: str, slots: TargetSlots, length: int, periods: list[int]
    ) -> None:
        self._step, self._length, self._slots = spec.step, length, slots
        self._calendar = Calendar(spec.timezone)
        self._limits = {period: spec.targets[name].raw_limit(period) for period in periods}
        self._back = {
            period: max(min(_PERIODS_BACK * period, LONGEST_BACK) // length, SMOOTHED) for period in periods
        }
        self._known = KnownSteps(spec, name, slots, length, max(self._back.values()))

    def at(self, now: Now) -> dict[int, list[Projected]]:
        """By period."""
        time, views, steps = now.steps * self._step, {}, None
        for period in self._limits:
            starts, ends = self._calendar.bounds(time, period)
            steps = steps or list(self._known.at(now, starts.item(0)))
            columns = steps, starts.tolist(), ends.tolist(), *self._slots.doubts(starts, time).tolist()
            views[period] = [self._view(period, *row) for row in zip(*columns, strict=True)]
        return views

    def _view(self, period: int, known: Known, start: int, end: int, high: bool, voided: bool) -> Projected:
        """Weights are in slots."""
        length, smoothed, described = self._length, known.smoothed, self._slots.step_described
        weight, total, _, measured, measured_total = known.since((start - known.origin) // length)
        recent_weight, recent_total, _, _, _ = known.since(known.current - max(period // length // 4, 1))
        usual_weight, usual_total, squares, _, _ = known.since(known.current - self._back[period])
        rest = (end - known.origin) // length - known.following if known.running else 0
        whole, usual = weight + rest, mean(usual_total, usual_weight, smoothed)
        share = mean(rest, whole, 0)
        # A tenth of the level stands in for the deviation until there are readings enough.
        variance = (max(squares - usual_total * usual, 0) + (usual / 10) ** 2) / (usual_weight + 1)
        steps = max(described(end) - described(end - rest * length), 1)
        ahead = [value for value in known.ahead[:steps] if not isnan(value)]
        modelled, beyond = sum(ahead) / steps, 1 - len(ahead) / steps
        guesses = Guesses(
            (1 - beyond) * known.last - modelled,
            beyond * ((ahead[-1] if ahead else known.last) - smoothed),
            beyond * (mean(recent_total, recent_weight, smoothed) - smoothed),
            beyond * (mean(total, weight, smoothed) - smoothed),
            beyond * (usual - smoothed),
        )
        # In an outage the forecast rests on estimates, and so shares their error.
        estimated = weight - measured + rest * known.overdue
        return Projected(
            known.time,
            start,
            end,
            known.running,
            mean(total + rest * (modelled + beyond * smoothed) if rest else total, whole),
            guesses,
            share,
            period // length,
            mean(measured_total, measured),
            mean(measured_total, whole),
            mean(self._limits[period] * whole - total, rest),
            share * sqrt(variance) if rest else 0.0,
            mean(estimated * known.half_width, whole),
            known.doubted or high,
            voided,
        )
