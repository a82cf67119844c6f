"""Averaging periods on a unit's local clock."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from softsensor.domain.durations import DAY, HOUR, MINUTE, SECOND, to_datetime, to_time
from softsensor.domain.samples import Ints

PERIODS = (10 * MINUTE, 30 * MINUTE, HOUR, DAY)


class Calendar:
    def __init__(self, timezone: str) -> None:
        self._zone = ZoneInfo(timezone)
        # Summer time moves clocks by whole hours, so one offset serves all the shorter periods.
        offset = self._zone.utcoffset(datetime(2025, 7, 1, tzinfo=self._zone)) or timedelta()
        self._offset = round(offset.total_seconds()) * SECOND
        self._day = lru_cache(2)(self._find_day)  # every step asks for the open one

    def bounds(self, times: Ints, period: int) -> tuple[Ints, Ints]:
        """The start and end of the period that holds each time. Times ascend."""
        starts = times - (times + self._offset) % min(period, HOUR)
        ends, row = starts + period, 0
        while period == DAY and row < len(times):
            start, end = self._day(int(starts[row]))
            stop = int(times.searchsorted(end))
            starts[row:stop], ends[row:stop], row = start, end, stop
        return starts, ends

    def around(self, moment: int, period: int) -> tuple[int, int]:
        """`bounds`, for one moment."""
        starts, ends = self.bounds(np.array([moment]), period)
        return int(starts[0]), int(ends[0])

    def year(self, moment: int) -> tuple[int, int, int]:
        """The calendar year's number, start and end."""
        year = to_datetime(moment).astimezone(self._zone).year
        start, end = (self._day(to_time(datetime(year + n, 1, 1, 12, tzinfo=self._zone)))[0] for n in (0, 1))
        return year, start, end

    def local(self, moment: int, form: str = "%H:%M") -> str:
        return to_datetime(moment).astimezone(self._zone).strftime(form)

    def _find_day(self, hour: int) -> tuple[int, int]:
        """From local midnight to the next: 23 or 25 hours when the clocks change."""
        date = to_datetime(hour).astimezone(self._zone).date()
        start, end = (to_time(datetime.combine(date + timedelta(n), time(), self._zone)) for n in (0, 1))
        # Where summer time is half an hour, midnight is moved to the next whole period.
        return start + -(start + self._offset) % HOUR, end + -(end + self._offset) % HOUR


def runs_of(starts: list[int], period: int, most: int) -> Iterator[range]:
    """Starts that ascend, as runs of at most `most` adjoining periods, which can be worked out together."""
    first = 0
    for index in range(1, len(starts) + 1):
        if index == len(starts) or starts[index] - starts[index - 1] != period or index - first == most:
            yield range(starts[first], starts[index - 1] + period, period)
            first = index
