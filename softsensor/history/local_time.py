"""Local clock times to UTC, through the changes of summer time."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from softsensor.domain.durations import DAY, SECOND, to_datetime
from softsensor.domain.samples import Floats


@dataclass
class _RepeatedHour:
    seen: set[float] = field(default_factory=set)
    furthest: float = -np.inf
    turned: bool = False

    def second_pass(self, clock: float) -> bool:
        self.turned |= clock < self.furthest
        again = self.turned or clock in self.seen
        self.seen.add(clock)
        self.furthest = max(self.furthest, clock)
        return again


class LocalClock:
    """Follows one series in row order, which alone tells the two passes of a repeated hour apart."""

    def __init__(self, timezone: str) -> None:
        self._timezone = timezone
        self._hours: dict[float, _RepeatedHour] = {}

    def to_utc(self, clock: Floats) -> Floats:
        """NaN for a time that the clock skipped."""
        if self._timezone == "UTC":
            return clock
        if (offset := self._steady_offset(clock)) is not None:
            return clock - offset
        early, late = (self._localised(clock, summer) for summer in (True, False))
        repeated = np.flatnonzero(early < late)
        newest_first = len(repeated) and np.nansum(np.sign(np.diff(clock))) < 0
        for row in repeated:
            hour = self._hours.setdefault(clock[row] // DAY, _RepeatedHour())
            if hour.second_pass(-clock[row] if newest_first else clock[row]) != newest_first:
                early[row] = late[row]
        return early

    def _steady_offset(self, clock: Floats) -> float | None:
        """Most blocks lie far from a change, and no zone changes twice in a week."""
        first, last = clock.min(initial=np.inf) - DAY, clock.max(initial=-np.inf) + DAY
        if not 0 < last - first < 7 * DAY:
            return None
        before, after = (ZoneInfo(self._timezone).utcoffset(to_datetime(time)) for time in (first, last))
        return before.total_seconds() * SECOND if before is not None and before == after else None

    def _localised(self, clock: Floats, summer: bool) -> Floats:
        local = pd.DatetimeIndex(clock.astype("datetime64[ms]"))
        times = local.tz_localize(self._timezone, ambiguous=np.full(len(clock), summer), nonexistent="NaT")
        return np.where(times.isna(), np.nan, times.asi8)
