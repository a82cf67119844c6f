"""A target's operating hours, and the rolling means and yearly masses that are made of them."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from itertools import groupby, islice
from math import fsum

from softsensor.domain.durations import DAY
from softsensor.engine.compliance import rules
from softsensor.engine.compliance.limits import most_within
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.permit import Quantity, Window
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.state.schema import Hour, Result, WindowResult
from softsensor.engine.values import NEVER

USUAL_DAYS = 30  # what an outlook goes by, and a new limit finds
_LONGEST_DAY = 25  # hours


class Ledger:
    def __init__(self, spec: UnitSpec, name: str, state: schema.Ledger) -> None:
        self._state, self._calendar, self._needed = state, Calendar(spec.timezone), spec.averages.min_coverage
        self._mass, windows = spec.targets[name].mass, spec.targets[name].windows
        self._kg, self._earlier = (self._mass.kg, self._mass.earlier) if self._mass else (1.0, {})
        lengths = (window.length * (_LONGEST_DAY if window.of == "d" else 1) for window in windows)
        self._kept = max([USUAL_DAYS * _LONGEST_DAY, *lengths])
        self._starts = sorted(state.hours)
        if not self._mass:
            state.mass_from = None

    def put(self, start: int, day: int, result: Result) -> bool:
        """Whether that has changed anything."""
        state, before = self._state, self._state.hours.get(start)
        if self._mass and result.emission and (state.mass_from is None or start < state.mass_from):
            state.mass_from = start
        if result.off:
            if before:
                del state.hours[start]
                self._starts.remove(start)
            return before is not None
        if not before:
            insort(self._starts, start)
        own, counts = result.emission or schema.Emission(), not result.reason or result.high_fault
        state.hours[start] = Hour(
            day, not result.reason, result.value if counts else None, own.kg_an_hour, own.lb_per_mmbtu,
            own.measured_kg + own.substituted_kg, own.covered,
            result.operating_time or 0.0 if self._mass and result.emission else 0.0,
        )  # fmt: skip
        return state.hours[start] != before

    def before(self, end: int, since: int = NEVER) -> Iterator[tuple[int, Hour]]:
        """With their starts, newest first."""
        starts = self._starts[bisect_left(self._starts, since) : bisect_left(self._starts, end)][::-1]
        return zip(starts, map(self._state.hours.__getitem__, starts), strict=True)

    def level(self, hour: Hour, quantity: Quantity) -> float | None:
        if quantity == "mass_rate":
            return None if hour.kg_an_hour is None else hour.kg_an_hour / self._kg
        return hour.lb_per_mmbtu if quantity == "lb_per_mmbtu" else hour.value

    def last(self, window: Window, count: int, end: int) -> list[list[tuple[int, Hour]]]:
        """That many of its operating hours or days before `end`, each as its hours, newest first."""
        units = groupby(self.before(end), lambda hour: hour[1].day if window.of == "d" else hour[0])
        return [[*hours] for _, hours in islice(units, count)]

    def result(self, window: Window, start: int, end: int) -> WindowResult:
        """Of the window whose newest hour or day is [start, end)."""
        if window.of == "year":
            return self._year(window, start, end)
        units = self.last(window, window.length, end)
        if not units or units[0][0][0] < start:
            return WindowResult(start, end, window.limit, reason=rules.OFF)
        hours = [(hour.valid, self.level(hour, window.quantity)) for unit in units for _, hour in unit]
        levels = [level for _, level in hours if level is not None]
        valid = sum(valid and level is not None for valid, level in hours)
        reason = rules.for_window(valid, len(hours), len(units), window, self._needed)
        # Where it is not valid, it is over only if no value of the missing hours could save it.
        absent = (window.length - len(units)) * (24 if window.of == "d" else 1)
        exceeded = fsum(levels) > most_within(window.limit) * (len(hours) + absent if reason else len(levels))
        first, oldest = units[-1][-1]
        mean = fsum(levels) / len(levels) if levels else None
        since = oldest.day if window.of == "d" else first
        return WindowResult(since, end, window.limit, mean, valid / len(hours), reason, exceeded)

    def mass_before(self, window: Window, hour: int) -> tuple[float, float]:
        """In that hour's year: what is known, and what the operating time without a mass may have added."""
        year = self._year(window, hour, hour)
        total, earlier = year.value or 0.0, self._earlier.get(self._calendar.year(hour)[0], 0.0)
        return total, (total - earlier) * (1 / year.coverage - 1) if year.coverage else 0.0

    def days_before(self, end: int, most: int) -> list[float]:
        """The mass of each 24 hours on record. Operating time whose mass is unknown counts like the rest."""
        days = [0.0] * min(max(end - (self._state.mass_from or end), 0) // DAY, most)
        hours = [((end - 1 - start) // DAY, hour) for start, hour in self.before(end, end - len(days) * DAY)]
        covered, operating = (
            fsum(hour.covered for _, hour in hours),
            fsum(hour.operating for _, hour in hours),
        )
        for age, hour in hours if covered else ():
            days[age] += hour.kg / self._kg * operating / covered
        return days if covered or not operating else []

    def forget(self, before: int) -> None:
        """Hours that no window reaches any more stay in their year's total."""
        for start, hour in reversed([*islice(self.before(before), self._kept, None)]):
            total = self._state.years.setdefault(self._calendar.year(start)[0], schema.Year())
            total.kg, total.covered = total.kg + hour.kg, total.covered + hour.covered
            total.operating += hour.operating
            del self._state.hours[start], self._starts[0]

    def _year(self, window: Window, within: int, end: int) -> WindowResult:
        year, start, _ = self._calendar.year(within)
        parts: list[Hour | schema.Year] = [hour for _, hour in self.before(end, start)]
        parts.append(self._state.years.get(year, schema.Year()))
        earlier = self._earlier.get(year)
        total, operating = fsum(part.kg for part in parts), fsum(part.operating for part in parts)
        total = total / self._kg + (earlier or 0)
        coverage = fsum(part.covered for part in parts) / operating if operating else 1.0
        reason = rules.by_share(coverage, self._needed, "operating time")
        if earlier is None and (since := self._state.mass_from or end) > start:
            reason = f"the mass before {self._calendar.local(since, '%Y-%m-%d %H:%M')} is not on record"
        return WindowResult(
            start, end, window.limit, total, coverage, reason, total > most_within(window.limit)
        )
