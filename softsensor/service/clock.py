"""The host's clock."""

import time

from softsensor.domain.durations import HOUR, SECOND
from softsensor.service.logs import log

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
