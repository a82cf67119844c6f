"""A signal that keeps each value until its next sample."""

import numpy as np

from softsensor.domain.conditions import Condition
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.state import Stateful


class Held(Stateful):
    SAVED = ("time", "value")

    def __init__(self, max_age: int) -> None:
        self._max_age = max_age
        self.time: Ints = np.zeros(0, np.int64)
        self.value: Floats = np.zeros(0)

    def add(self, time: Ints, value: Floats) -> None:
        """`time` is in order. A missing value ends the one before it."""
        places = np.searchsorted(self.time, time)
        self.time, self.value = np.insert(self.time, places, time), np.insert(self.value, places, value)

    def at(self, moments: Ints) -> Floats:
        """The value at each of some moments in order; missing once it is `max_age` old."""
        time, value = self._between(moments)
        source = np.searchsorted(time, moments, side="right") - 1  # -1 finds what is appended
        fresh = moments < np.append(time, 0)[source] + self._max_age
        return np.where(fresh, np.append(value, np.nan)[source], np.nan)

    def integrate(self, edges: Ints) -> tuple[Floats, Floats]:
        """Between each two edges: the integral, and the time for which there was a value."""
        time, _ = self._between(edges)
        cuts = np.unique(np.concatenate([edges, time, time + self._max_age]).clip(edges[0], edges[-1]))
        level = self.at(cuts[:-1])
        held = ~np.isnan(level)
        span, length = np.searchsorted(edges, cuts[:-1][held], side="right") - 1, np.diff(cuts)[held]
        spans = len(edges) - 1
        return np.bincount(span, level[held] * length, spans).astype(float), np.bincount(
            span, length, spans
        ).astype(float)

    def met(self, condition: Condition, time: Ints, settle: int) -> Bools:
        """Whether the condition held at each time, or within `settle` before it.

        A flag stays up until a good sample lowers it, however old it is: learning from calibration gas
        does more harm than missing a reading.
        """
        good = ~np.isnan(self.value)
        stamps = self.time[good]
        raised = np.append([0, 0], np.cumsum(condition.holds(self.value[good])))
        first, last = np.searchsorted(stamps, [time - settle, time], side="right")
        return raised[last + 1] > raised[first]

    def forget(self, before: int) -> None:
        if len(self.time) and self.time[0] < before:
            older = self.value[: np.searchsorted(self.time, before)]
            keep = np.flatnonzero(~np.isnan(older)).max(initial=0)  # the last good one still holds
            self.time, self.value = self.time[keep:], self.value[keep:]

    def _between(self, moments: Ints) -> tuple[Ints, Floats]:
        first, stop = np.searchsorted(self.time, moments[[0, -1]], side="right") if len(moments) else (0, 0)
        return self.time[max(first - 1, 0) : stop], self.value[max(first - 1, 0) : stop]
