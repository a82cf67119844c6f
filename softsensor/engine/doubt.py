"""Recognises a dead, stuck or calibrating analyser from its own recent readings, with no model."""

from enum import Enum

import numpy as np

from softsensor.domain.durations import HOUR, MINUTE
from softsensor.engine.state import Stateful

_MEMORY = 1024  # believed readings
_REVIEW = 48  # readings between two looks at that memory, and before the first


class Verdict(Enum):
    BELIEVED = ""
    OUTLYING = "is far from its usual range"  # may be real: it counts in averages, but teaches nothing
    COLLAPSED = "reads near zero, as on air or zero gas"
    STUCK = "has stopped moving"
    SPAN = "sits on a high plateau, as on span gas"
    SETTLING = "is settling"

    @property
    def faulty(self) -> bool:
        return self not in (Verdict.BELIEVED, Verdict.OUTLYING)


class Doubt(Stateful):
    SAVED = ("memory", "unreviewed", "floor", "low", "high", "flat_limit", "last", "flat", "far", "settling")

    def __init__(self, interval: int) -> None:
        """`interval` is the time between two readings."""
        self._settle = 3 * MINUTE // interval
        self._shortest_stuck = max(5 * MINUTE // interval, 4)
        self._longest_calibration = max(HOUR // 2 // interval, 1)
        self.memory: list[float] = []
        self.unreviewed = 0
        self.floor, self.low, self.high, self.flat_limit = -np.inf, -np.inf, np.inf, np.inf
        self.last = np.nan
        self.flat = 0  # readings in a row that equal the one before
        self.far = 0  # readings in a row outside low and high
        self.settling = 0

    def judge(self, reading: float) -> Verdict:
        change, self.last = abs(reading - self.last), reading
        self.flat = self.flat + 1 if change <= 1e-9 * abs(reading) else 0
        self.far = 0 if self.low <= reading <= self.high else self.far + 1
        verdict = self._verdict(reading, change)
        if verdict is Verdict.SETTLING:
            self.settling -= 1
        elif verdict.faulty:
            self.settling = self._settle
        elif verdict is Verdict.BELIEVED:
            self._remember(reading)
        return verdict

    def _verdict(self, reading: float, change: float) -> Verdict:
        if reading < self.floor:
            self.far = 0
            return Verdict.COLLAPSED
        if self.flat >= self.flat_limit:
            return Verdict.STUCK
        # No calibration lasts longer, so what does is a real shift and must be learned.
        briefly_far = 0 < self.far <= self._longest_calibration
        if briefly_far and reading > self.high and self.far > 1 and change < 0.01 * reading:
            return Verdict.SPAN
        if self.settling:
            return Verdict.SETTLING
        return Verdict.OUTLYING if briefly_far else Verdict.BELIEVED

    def _remember(self, reading: float) -> None:
        self.memory.append(reading)
        self.unreviewed += 1
        if self.unreviewed < _REVIEW:
            return
        self.unreviewed, self.memory = 0, self.memory[-_MEMORY:]
        readings = np.array(self.memory)
        low, median, high = np.sort(readings)[[len(readings) // 50, len(readings) // 2, -len(readings) // 50]]
        # A gas that comes near zero or spikes by itself cannot be judged by its level.
        self.floor = float(low / 4) if low > median / 4 > 0 else -np.inf
        reach = float(max(1.5 * (high - low), abs(median) / 2)) if high < 3 * median else np.inf
        self.low, self.high = float(low) - reach, float(high) + reach
        moves = np.flatnonzero(~np.isclose(readings[1:], readings[:-1], rtol=1e-9, atol=0))
        longest = int(np.diff(moves, prepend=-1, append=len(readings) - 1).max())
        self.flat_limit = max(3 * longest, self._shortest_stuck) if len(moves) >= _REVIEW // 4 else np.inf
