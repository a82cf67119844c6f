"""A unit's local time. Its moments have fixed offsets, so they compare and subtract rightly in any season."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

from softsensor.domain.durations import to_datetime, to_time

HOUR = timedelta(hours=1)


class Span(NamedTuple):
    name: str
    start: datetime
    until: datetime


class LocalTime:
    def __init__(self, zone: str) -> None:
        self._zone = ZoneInfo(zone)

    def of(self, moment: datetime | int) -> datetime:
        local = (moment if isinstance(moment, datetime) else to_datetime(moment)).astimezone(self._zone)
        return local.replace(tzinfo=timezone(local.utcoffset() or timedelta()), fold=0)

    def midnight(self, day: date) -> datetime:
        return self.of(to_time(datetime(day.year, day.month, day.day, tzinfo=self._zone)))

    def day(self, day: date) -> Span:
        return Span(str(day), self.midnight(day), self.midnight(day + timedelta(1)))

    def month(self, day: date) -> Span:
        first = day.replace(day=1)
        following = (first + timedelta(31)).replace(day=1)
        return Span(f"{first:%Y-%m}", self.midnight(first), self.midnight(following))

    def year(self, day: date) -> Span:
        start, until = (self.midnight(date(day.year + more, 1, 1)) for more in (0, 1))
        return Span(str(day.year), start, until)

    def span(self, start: int, until: int) -> Span:
        """Named as a day, a month or a year where it is one."""
        first, stop = self.of(start), self.of(until)
        for whole in (self.day(first.date()), self.month(first.date()), self.year(first.date())):
            if (whole.start, whole.until) == (first, stop):
                return whole
        if (first, stop) == (self.midnight(first.date()), self.midnight(stop.date())):
            return Span(f"{first.date()} to {stop.date() - timedelta(1)}", first, stop)
        return Span(f"{first:%Y-%m-%d %H:%M} to {stop:%Y-%m-%d %H:%M}", first, stop)

    def years(self, span: Span) -> Iterator[Span]:
        """The calendar years that it touches, each up to its end at most."""
        for number in range(span.start.year, span.until.year + 1):
            yield from _so_far(self.year(date(number, 1, 1)), span)

    def months(self, span: Span) -> Iterator[Span]:
        month = self.month(span.start.date())
        while month.start < span.until:
            yield from _so_far(month, span)
            month = self.month(month.until.date())


def _so_far(whole: Span, span: Span) -> Iterator[Span]:
    if whole.until <= span.until:
        yield whole
    elif whole.start < span.until:
        yield Span(f"{whole.name} so far", whole.start, span.until)
