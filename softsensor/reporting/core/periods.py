"""One target's periods as they last stood, each in one of four states."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from operator import attrgetter

from msgspec.structs import replace

from softsensor.domain.durations import DAY, HOUR, format_duration, parse_duration
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Mark
from softsensor.domain.records import Average, Rolling
from softsensor.engine.compliance.limits import most_within
from softsensor.engine.compliance.rules import OFF
from softsensor.reporting.core import local as times
from softsensor.reporting.core.facts import Facts
from softsensor.reporting.core.local import LocalTime, Span
from softsensor.reporting.core.results import Period, Revision, State

_START = attrgetter("start")


def within(periods: Sequence[Period], span: Span) -> Sequence[Period]:
    """A period belongs to the span in which it starts, so that adjoining reports add up."""
    return periods[
        bisect_left(periods, span.start, key=_START) : bisect_left(periods, span.until, key=_START)
    ]


def over(value: float | None, limit: float) -> bool:
    return value is not None and value > most_within(limit)


def hours(start: datetime, end: datetime) -> float:
    return (end - start) / times.HOUR


class Gas:
    def __init__(self, facts: Facts, name: str, span: Span, local: LocalTime) -> None:
        unit = facts.settings.spec()
        self.name, self.label, self.uom, self.local = name, unit.label(name), unit.tag(name).uom, local
        self.settings, self.spec, self.rules = facts.settings.targets[name], unit.targets[name], unit.averages
        self.step = timedelta(milliseconds=unit.step)
        self.flags = {own: unit.label(own.tag) for own in self.spec.invalid_when}
        self.facts = [fact for fact in facts.marks if fact.target == name]
        self.marks = [fact for fact in self.facts if isinstance(fact, Mark)]
        self.revisions: list[Revision] = []
        self.periods = self._latest([own for own in facts.averages if own.tag == name], span)
        # Where a day is built from periods that the unit does not average, hours serve.
        self.base = self.rules.day_from if self.within(self.rules.day_from, span) else HOUR
        rolling = {(own.period, own.time): own for own in facts.rolling if own.target == name}
        self.rolling = [self._local(rolling[key]) for key in sorted(rolling)]

    def within(self, length: int, span: Span) -> Sequence[Period]:
        return within(self.periods.get(length, []), span)

    def valid(self, length: int, span: Span) -> list[Period]:
        return [period for period in self.within(length, span) if period.state == "measured"]

    def validated(self, raw: float) -> float:
        return self.spec.confidence.validated(raw) if self.spec.confidence else raw

    def _latest(self, averages: list[Average], span: Span) -> dict[int, list[Period]]:
        first: dict[tuple[str, datetime], Average] = {}
        last: defaultdict[str, dict[datetime, Average]] = defaultdict(dict)
        for average in averages:
            last[average.period][average.time] = average
            first.setdefault((average.period, average.time), average)
        periods = {}
        for length in sorted(map(parse_duration, last)):
            own = last[name := format_duration(length)]
            latest = [own[time] for time in sorted(own) if self._comparable(own[time], span)]
            periods[length] = [self._period(average, length) for average in latest]
            for new in latest:
                if new.revision and span.start <= new.time < span.until:
                    old, start = first[name, new.time], self.local.of(new.time)
                    self.revisions.append(
                        Revision(start, name, new.revision, old.value, old.valid, new.value, new.valid)
                    )
        return periods

    def _comparable(self, average: Average, span: Span) -> bool:
        if average.uom == self.uom or not (average.uom and self.uom):
            return True
        if span.start <= average.time < span.until:
            raise UserError(
                f"{self.name} was in {average.uom!r} at {self.local.of(average.time):%Y-%m-%d %H:%M}, and is "
                f"configured in {self.uom!r}. Report each time apart, with the configuration that it had."
            )
        return False

    def _period(self, own: Average, length: int) -> Period:
        start = self.local.of(own.time)
        if length == DAY:
            end = self.local.day(start.date()).until
        else:
            end = self.local.of(own.time + timedelta(milliseconds=length))
        if own.reason == OFF:
            return Period(start, end, "off", 0.0, revision=own.revision)
        state: State = "measured" if own.valid else "invalid"
        substitute = uncertainty = None
        if not own.valid and own.filled is not None and own.estimated_share:
            state, substitute, uncertainty = "substituted", self.validated(own.filled), own.filled_uncertainty
        operating = hours(start, end) if own.operating_time is None else own.operating_time / 3600
        return Period(
            start, end, state, operating, own.coverage, own.value, substitute, uncertainty, own.raw,
            own.mass_rate, own.lb_per_mmbtu, own.measured_kg, own.substituted_kg,
            own.substituted_kg_uncertainty, own.mass_coverage, own.reason, own.revision,
        )  # fmt: skip

    def _local(self, own: Rolling) -> Rolling:
        time, start, end = map(self.local.of, (own.time, own.period_start, own.period_end))
        return replace(own, time=time, period_start=start, period_end=end)
