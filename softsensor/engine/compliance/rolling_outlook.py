"""Where a rolling mean is heading by the end of this hour or day, and a year's mass by the year's end.

The hours that have ended weigh most, so no forecast is used. The rest of this hour counts at the level of
the last half-hour, the rest of the day halfway from there to the usual level, and the rest of the year like
the last 30 days.
"""

from collections.abc import Iterator
from itertools import islice
from math import hypot, isnan, nan
from typing import NamedTuple

import numpy as np

from softsensor.domain.durations import DAY, HOUR, MINUTE, to_datetime
from softsensor.domain.records import Outlook
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.compliance.ledger import USUAL_DAYS, Ledger
from softsensor.engine.compliance.limits import most_within
from softsensor.engine.compliance.mass import NINETY_NORMAL
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.compliance.slots import slot_length
from softsensor.engine.compliance.target_averages import TargetAverages
from softsensor.engine.compliance.warning import probability_over
from softsensor.engine.permit import Quantity, Window
from softsensor.engine.spec import UnitSpec
from softsensor.engine.tables.arrays import mean_of, run_starts

_RECENT = 30 * MINUTE
_USUAL_HOURS = 24
_FEWEST_DAYS = 7  # from which a year is projected
_SEASON = 0.1  # how far a month's level may be off the rest of the year's, beyond the scatter of its days


class _Past(NamedTuple):
    """What the hours before this one give a window."""

    start: int
    end: int
    total: float
    parts: int = 0  # the hours in that
    last: float = nan  # the newest hour's level
    usual: float = nan  # for a year, the mass of a day
    spread: float = nan  # of the hours about that; for a year, of the days
    change: float = nan  # from one hour to the next
    young: bool = False  # too few hours are on record for a warning
    unknown: float = 0.0  # a guess of the year's mass that is not on record


class RollingOutlooks:
    def __init__(self, spec: UnitSpec, name: str, ledger: Ledger, averages: TargetAverages) -> None:
        self._spec, self._name, self._ledger, self._averages = spec, name, ledger, averages
        self._target, self._calendar = spec.targets[name], Calendar(spec.timezone)
        self._length = averages.rates.length if averages.rates else slot_length(HOUR, spec.tag(name).cadence)
        self._pasts: dict[int, list[_Past]] = {}  # of one hour

    def outdate(self) -> None:
        self._pasts = {}

    def at(self, times: Ints, running: Bools) -> Iterator[tuple[Outlook, bool]]:
        hours, windows = self._calendar.bounds(times, HOUR)[0], self._target.windows
        for rows in np.split(np.arange(len(times)), run_starts(hours)[1:]) if len(times) else ():
            hour = int(hours[rows[0]])
            if hour not in self._pasts:
                self._pasts = {hour: [self._past(window, hour) for window in windows]}
            known = self._this_hour(hour, times[rows])
            for place, (time, runs) in enumerate(
                zip(times[rows].tolist(), running[rows].tolist(), strict=True)
            ):
                rest = (1 - (time - hour) // self._length * self._length / HOUR) * runs
                for window, past in zip(windows, self._pasts[hour], strict=True):
                    outlook = self._blank(window, past, time)
                    if window.of == "year":
                        _project_year(outlook, past, known["mass_rate"][place], past.end - time)
                    else:
                        later = (past.end - hour - HOUR) // HOUR * runs
                        self._project(outlook, window, past, known[window.quantity][place], rest, later)
                    yield outlook, runs

    def _blank(self, window: Window, past: _Past, time: int) -> Outlook:
        return Outlook(
            to_datetime(time), window.name, self._name, None, None, None, window.limit, None, None, None,
            to_datetime(past.start), to_datetime(past.end), self._spec.uom(self._name, window.quantity),
        )  # fmt: skip

    def _this_hour(self, hour: int, times: Ints) -> dict[Quantity, list[list[float]]]:
        """At each time: the mean of the slots that are over, the hours that they cover, the recent level."""
        length, averages = self._length, self._averages
        over = (times - hour) // length
        stop = hour + max(int(over[-1]), 1) * length
        slots = averages.slots.read(hour, stop, length)
        levels: dict[Quantity, Floats] = {"rolling": np.where(slots.filled_weight > 0, slots.filled, nan)}
        levels |= averages.rates.of_slots(hour, stop, slots, averages.hours) if averages.rates else {}
        table = np.array([*levels.values()])
        weights = slots.operating * ~np.isnan(table)
        sums = np.zeros((2, len(table), len(slots.operating) + 1))
        np.cumsum([np.where(weights > 0, table, 0) * weights, weights], axis=2, out=sums[..., 1:])
        whole = sums[..., over]
        recent = whole - sums[..., (over - max(_RECENT // length, 1)).clip(0)]
        columns = mean_of(*whole), whole[1] * length / HOUR, mean_of(recent[0], recent[1].round(9))
        return dict(zip(levels, np.stack(columns, axis=2).tolist(), strict=True))

    def _project(
        self, outlook: Outlook, window: Window, past: _Past, this_hour: list[float], rest: float, later: int
    ) -> None:
        """`rest` is a share of this hour, and `later` the hours that the day has after it."""
        mean, known, recent = this_hour
        confidence = self._target.confidence if window.quantity == "rolling" else None
        if confidence:
            mean, recent = (nan if isnan(each) else confidence.validated(each) for each in (mean, recent))
        recent = next((level for level in (recent, mean, past.last) if not isnan(level)), nan)
        if not isnan(past.last):  # it stands in for the part of the half-hour that lay in that hour
            recent += (past.last - recent) * max(1 - known * HOUR / _RECENT, 0)
        done, ahead = (known / (known + rest), rest / (known + rest)) if known + rest else (0, 0)
        total, hours = past.total + (mean * done if done else 0), past.parts + done + ahead + later
        if past.parts + done:
            outlook.so_far = total / (past.parts + done)
        if rest:
            allowed = (window.limit * hours - total) / (ahead + later)
            outlook.allowed = confidence.raw(allowed) if confidence and allowed > 0 else allowed
        if hours and not isnan(recent):
            usual = recent if isnan(past.usual) else past.usual
            # A tenth of the level stands in until there are hours enough.
            spread, change = (abs(usual) / 10 if isnan(each) else each for each in (past.spread, past.change))
            projected = (total + ahead * recent + later * (recent + usual) / 2) / hours
            _set_band(outlook, projected, hypot(ahead * change, later * spread) / hours, total / hours)
            outlook.probability = None if past.young else outlook.probability

    def _past(self, window: Window, hour: int) -> _Past:
        if window.of == "year":
            return self._past_of_year(window, hour)
        ledger, (start, end) = self._ledger, self._calendar.around(hour, window.unit)
        today = ledger.before(hour, start)
        hours = [*today, *(own for unit in ledger.last(window, window.length - 1, start) for own in unit)]
        if hours:
            start = hours[-1][1].day if window.of == "d" else hours[-1][0]
        counted, usual = (
            [level for _, own in some if (level := ledger.level(own, window.quantity)) is not None]
            for some in (hours, islice(ledger.before(hour), _USUAL_HOURS))
        )
        last, mean = (usual[0], float(np.mean(usual))) if usual else (nan, nan)
        spreads = (
            (np.std(usual, ddof=1), np.sqrt(np.mean(np.diff(usual) ** 2))) if len(usual) > 3 else (nan, nan)
        )
        wanted = min(window.length * window.unit // HOUR, _USUAL_HOURS) * self._spec.averages.min_coverage
        spread, change = map(float, spreads)
        return _Past(
            start, end, sum(counted), len(counted), last, mean, spread, change, len(usual) + 1 < wanted
        )

    def _past_of_year(self, window: Window, hour: int) -> _Past:
        _, start, end = self._calendar.year(hour)
        total, unknown = self._ledger.mass_before(window, hour)
        days = self._ledger.days_before(hour, USUAL_DAYS)
        if len(days) < _FEWEST_DAYS:
            return _Past(start, end, total)
        usual, spread = float(np.mean(days)), float(np.std(days, ddof=1))
        return _Past(start, end, total, usual=usual, spread=spread, unknown=unknown)


def _project_year(outlook: Outlook, past: _Past, this_hour: list[float], remaining: int) -> None:
    rate, known, _ = this_hour
    outlook.so_far = total = past.total + (rate * known if known else 0)
    outlook.allowed, days = outlook.limit - total, remaining / DAY
    if not isnan(past.usual):  # the errors of the days to come do not cancel, as seasons last
        deviation = days * hypot(past.spread, _SEASON * past.usual)
        _set_band(outlook, total + past.unknown + days * past.usual, deviation, total)


def _set_band(outlook: Outlook, projected: float, deviation: float, least: float) -> None:
    width = NINETY_NORMAL * deviation
    outlook.projected, outlook.upper = projected, projected + width
    outlook.lower = max(projected - width, min(least, projected))
    outlook.probability = probability_over(most_within(outlook.limit), projected, width)
