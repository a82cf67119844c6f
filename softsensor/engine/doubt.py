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

    def __init__(self, _: str) -> None:
        self.faulty = self.name not in ("BELIEVED", "OUTLYING")


class Habits(Stateful):
    """What the latest believed readings were like. Until there are enough, anything goes."""

    SAVED = ("memory", "unreviewed", "floor", "steady", "low", "high", "longest_rest")

    def __init__(self) -> None:
        self.memory: list[float] = []
        self.unreviewed = 0
        self.floor, self.low, self.high, self.longest_rest = -np.inf, -np.inf, np.inf, np.inf
        self.steady = False

    def remember(self, reading: float) -> None:
        self.memory.append(reading)
        self.unreviewed += 1
        if self.unreviewed < _REVIEW:
            return
        self.unreviewed, self.memory = 0, self.memory[-_MEMORY:]
        readings, count = np.array(self.memory), len(self.memory)
        low, median, high = np.sort(readings)[[count // 50, count // 2, -count // 50]].tolist()
        # A gas that comes near zero or spikes by itself cannot be judged by its level.
        self.steady = low > 0.6 * median > 0
        self.floor = low / 4 if self.steady else median / 15 if low > median / 6 > 0 else -np.inf
        reach = max(1.5 * (high - low), abs(median) / 2) if high < 3 * median else np.inf
        self.low, self.high = low - reach, high + reach
        moves = np.flatnonzero(np.abs(readings[1:] - readings[:-1]) > 1e-9 * np.abs(readings[:-1]))
        rests = np.diff(moves, prepend=-1, append=count - 1)
        self.longest_rest = int(rests.max()) if len(moves) >= _REVIEW // 4 else np.inf


class Doubt(Stateful):
    SAVED = ("last", "flat", "under", "far", "calm", "collapsed", "settling")

    def __init__(self, interval: int, habits: Habits) -> None:
        """`interval` is the time between two readings."""
        self._settle = 3 * MINUTE // interval
        self._shortest_stuck = max(5 * MINUTE // interval, 4)
        self._longest_calibration = max(HOUR // 2 // interval, 1)
        self._habits = habits
        self.last = np.nan
        # How many readings in a row were:
        self.flat = 0  # equal to the one before
        self.calm = 0  # nearly so
        self.under = 0  # below the floor
        self.far = 0  # above it, but outside the usual range
        self.collapsed = False
        self.settling = 0

    @property
    def at_onset(self) -> bool:
        """Whether a fault that is recognised later can have begun no earlier than the last reading."""
        return not self.flat and self.under + self.far <= 1

    def judge(self, reading: float) -> Verdict:
        habits, change = self._habits, abs(reading - self.last)
        self.last = reading
        self.flat = self.flat + 1 if change <= 1e-9 * abs(reading) else 0
        self.calm = self.calm + 1 if change < max(abs(reading) / 100, habits.floor / 20) else 0
        self.under = self.under + 1 if reading < habits.floor else 0
        self.far = 0 if self.under or habits.low <= reading <= habits.high else self.far + 1
        # A restless gas may dip to zero, but only a dead analyser stays there without a stir.
        self.collapsed = self.under > 0 and (
            self.collapsed or habits.steady or min(self.under - 1, self.calm) >= 2
        )
        verdict = self._verdict(reading)
        if verdict is Verdict.SETTLING:
            self.settling -= 1
        elif verdict.faulty:
            self.settling = self._settle
        elif verdict is Verdict.BELIEVED:
            habits.remember(reading)
        return verdict

    def _verdict(self, reading: float) -> Verdict:
        if self.collapsed:
            return Verdict.COLLAPSED
        if self.flat >= max(3 * self._habits.longest_rest, self._shortest_stuck):
            return Verdict.STUCK
        # No calibration lasts longer, so what does is a real shift and must be learned.
        briefly_far = 0 < self.far <= self._longest_calibration
        # Span gas usually follows zero gas, and then needs no more proof.
        plateau = self.settling or min(self.far - 1, self.calm) >= 2
        if briefly_far and reading > self._habits.high and plateau:
            return Verdict.SPAN
        if self.settling:
            return Verdict.SETTLING
        return Verdict.OUTLYING if briefly_far or self.under else Verdict.BELIEVED
