"""A signal that keeps each value until its next sample."""

import numpy as np

from softsensor.domain.conditions import Condition
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.state.encoding import compress, decompress
from softsensor.engine.state.schema import Signal

_SHORTEST_STRETCH = 2048  # samples


class SampleAndHold:
    def __init__(self, state: Signal, max_age: int) -> None:
        self._state, self._max_age = state, max_age

    def add(self, time: Ints, value: Floats) -> None:
        """`time` is in order. A missing value ends the one before it."""
        if not len(time):
            return
        state = self._reach(time[0] - 1)
        kept = int(state.time.searchsorted(time[0]))
        if kept < len(state.time):
            time, value = np.append(time, state.time[kept:]), np.append(value, state.value[kept:])
            order = time.argsort(kind="stable")
            time, value = time[order], value[order]
        state.time = np.concatenate([state.time[:kept], time])
        state.value = np.concatenate([state.value[:kept], value])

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
            state = self._reach(time[0] - settle)
            span = slice(self._last_good(time[0] - settle), state.time.searchsorted(time[-1], side="right"))
            if (holds := condition.holds(state.value[span])).any():
                good = ~np.isnan(state.value[span])
                raised = np.append([0, 0], np.cumsum(holds[good]))
                first, last = np.searchsorted(state.time[span][good], [time - settle, time], side="right")
                return raised[last + 1] > raised[first]
        return np.zeros(len(time), bool)

    def compact(self, before: int) -> None:
        """Compresses what only a late sample would need."""
        state = self._state
        if (keep := self._last_good(before)) >= _SHORTEST_STRETCH:
            state.older[int(state.time[keep])] = compress(
                np.diff(state.time[:keep], prepend=0), state.value[:keep]
            )
            state.time, state.value = state.time[keep:].copy(), state.value[keep:].copy()

    def forget(self, before: int) -> None:
        """The last good sample still holds."""
        state, keep = self._state, self._last_good(before)
        state.older = {end: stretch for end, stretch in state.older.items() if end >= before}
        state.time, state.value = state.time[keep:], state.value[keep:]

    def _last_good(self, moment: int) -> int:
        """The place of the last good sample up to then, or 0."""
        place = max(int(self._state.time.searchsorted(moment, side="right")) - 1, 0)
        if place and np.isnan(self._state.value[place]):
            return int(np.flatnonzero(~np.isnan(self._state.value[:place])).max(initial=0))
        return place

    def _reach(self, moment: int) -> Signal:
        """Brings back the stretches that hold the last good sample up to then."""
        state = self._state
        while state.older and (end := max(state.older)) > moment:
            gaps, value = decompress(state.older.pop(end))
            state.time, state.value = np.append(gaps.cumsum(), state.time), np.append(value, state.value)
        return state

    def _between(self, moments: Ints) -> tuple[Ints, Floats]:
        state = self._reach(moments[0]) if len(moments) else self._state
        first, stop = np.searchsorted(state.time, moments[[0, -1]], side="right") if len(moments) else (0, 0)
        return state.time[max(first - 1, 0) : stop], state.value[max(first - 1, 0) : stop]
