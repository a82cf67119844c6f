"""The host's clock, and stamps that cannot be true by it."""

import time

import numpy as np

from softsensor.domain.durations import HOUR, SECOND, format_time, parse_time
from softsensor.domain.samples import Bools, Samples
from softsensor.service.logs import log

EARLIEST = parse_time("1980-01-01")  # a clock that was never set counts from 1970
_STEP = 5 * SECOND


def now() -> int:
    return time.time_ns() // 1_000_000


def _steady() -> int:
    return time.monotonic_ns() // 1_000_000


class HostClock:
    """After a step back, the time before it is believed for another hour, as either may be the wrong one."""

    def __init__(self) -> None:
        self._offset = self._former_offset = now() - _steady()
        self._former_until = 0

    def read(self) -> tuple[int, int]:
        """The time, and the latest that it may be."""
        steady, offset = _steady(), now() - _steady()
        if steady >= self._former_until:
            self._former_offset = self._offset
        if abs(offset - self._offset) > _STEP:
            log.warning("The host's clock has stepped", seconds=round((offset - self._offset) / SECOND))
            self._former_offset, self._former_until = max(self._former_offset, self._offset), steady + HOUR
        self._offset = offset
        return steady + offset, steady + max(offset, self._former_offset)


def unbelievable(samples: Samples, latest: int) -> Bools:
    return (samples.time > latest) | (samples.time < EARLIEST)


def describe_stamp(samples: Samples, wrong: Bools, arrival: int) -> str:
    row = np.argmax(wrong)
    name, stamp = samples.names[samples.tag[row]], int(samples.time[row])
    return f"{name!r} is stamped {format_time(stamp)} and arrived at {format_time(arrival)}"
