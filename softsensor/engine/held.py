"""A signal that keeps each value until its next sample."""

import numpy as np

from softsensor.domain.conditions import Condition
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.state import Stateful, squeeze, unsqueeze

_SHORTEST_STRETCH = 2048  # samples


class Held(Stateful):
    SAVED = ("time", "value", "older")

    def __init__(self, max_age: int) -> None:
        self._max_age = max_age
        self.time: Ints = np.zeros(0, np.int64)
        self.value: Floats = np.zeros(0)
        self.older: list[tuple[int, bytes]] = []  # earlier stretches, each with the time that follows it
        # A fast flag is too long to copy for each step, so `time` and `value` are views with room behind.
        self._times: Ints = self.time
        self._values: Floats = self.value

    def add(self, time: Ints, value: Floats) -> None:
        """`time` is in order. A missing value ends the one before it."""
        if not len(time):
            return
        self._reach(time[0] - 1)
        kept = int(self.time.searchsorted(time[0]))
        if kept < len(self.time):
            time, value = np.concatenate([time, self.time[kept:]]), np.concatenate([value, self.value[kept:]])
            order = time.argsort(kind="stable")
            time, value = time[order], value[order]
        size = kept + len(time)
        if self.time.base is not self._times or size > len(self._times):
            self._times, self._values = np.empty(size + size // 8, np.int64), np.empty(size + size // 8)
            self._times[:kept], self._values[:kept] = self.time[:kept], self.value[:kept]
        self._times[kept:size], self._values[kept:size] = time, value
        self.time, self.value = self._times[:size], self._values[:size]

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
        integral, lasted = (
            np.bincount(span, part, len(edges) - 1) for part in (level[held] * length, length)
        )
        return integral.astype(float), lasted.astype(float)

    def met(self, condition: Condition, time: Ints, settle: int) -> Bools:
        """Whether the condition held at each of some times in order, or within `settle` before it.

        A flag stays up until a good sample lowers it, however old it is: learning from calibration gas
        does more harm than missing a reading.
        """
        if len(time):
            self._reach(time[0] - settle)
            span = slice(self._last_good(time[0] - settle), self.time.searchsorted(time[-1], side="right"))
            if (holds := condition.holds(self.value[span])).any():
                good = ~np.isnan(self.value[span])
                raised = np.append([0, 0], np.cumsum(holds[good]))
                first, last = np.searchsorted(self.time[span][good], [time - settle, time], side="right")
                return raised[last + 1] > raised[first]
        return np.zeros(len(time), bool)

    def compact(self, before: int) -> None:
        """Squeezes what only a late sample would need."""
        if (keep := self._last_good(before)) >= _SHORTEST_STRETCH:
            stretch = squeeze(np.diff(self.time[:keep], prepend=0), self.value[:keep])
            self.older.append((int(self.time[keep]), stretch))
            self._drop(keep)

    def forget(self, before: int) -> None:
        """Once that is worth a copy. The last good sample still holds."""
        while self.older and self.older[0][0] < before:
            del self.older[0]
        if len(self.time) and self.time[len(self.time) // 8] < before and (keep := self._last_good(before)):
            self._drop(keep)

    def _drop(self, count: int) -> None:
        self._times = self.time = self.time[count:].copy()
        self._values = self.value = self.value[count:].copy()

    def _last_good(self, moment: int) -> int:
        """The place of the last good sample up to then, or 0."""
        place = max(int(self.time.searchsorted(moment, side="right")) - 1, 0)
        if place and np.isnan(self.value[place]):
            return int(np.flatnonzero(~np.isnan(self.value[:place])).max(initial=0))
        return place

    def _reach(self, moment: int) -> None:
        """Brings back the stretches that hold the last good sample up to then."""
        while self.older and self.older[-1][0] > moment:
            gaps, value = unsqueeze(self.older.pop()[1])
            self.time, self.value = np.append(gaps.cumsum(), self.time), np.append(value, self.value)

    def _between(self, moments: Ints) -> tuple[Ints, Floats]:
        if len(moments):
            self._reach(moments[0])
        first, stop = np.searchsorted(self.time, moments[[0, -1]], side="right") if len(moments) else (0, 0)
        return self.time[max(first - 1, 0) : stop], self.value[max(first - 1, 0) : stop]
