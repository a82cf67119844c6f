"""When the unit's source lived, told from its samples alone. A tag at rest says nothing in between."""

from bisect import bisect_left, bisect_right

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints, Samples
from softsensor.engine.spec import CELL, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.tables.sample_and_hold import SampleAndHold


class Presence:
    def __init__(self, spec: UnitSpec, state: schema.Presence) -> None:
        self._state, self._pace = state, spec.pace
        self._hold = max(3 * spec.pace // 2, spec.step, CELL)  # how long a sample shows that it lives

    def add(self, samples: Samples, on_change: Bools) -> None:
        """`samples` are in the order of time, and `on_change` is by column."""
        state, time = self._state, samples.time
        if not state.first:  # the last change of a tag may lie long before the unit's start
            time = time[time >= time[~on_change[samples.tag]].min(initial=np.iinfo(np.int64).max)]
        if not len(time):
            return
        gaps = (time[1:] - time[:-1] > self._hold).nonzero()[0]
        for first, last in zip(time[[0, *gaps + 1]].tolist(), time[[*gaps, -1]].tolist(), strict=True):
            near = slice(
                bisect_left(state.last, first - self._hold), bisect_right(state.first, last + self._hold)
            )
            state.first[near] = [min([first, *state.first[near]])]
            state.last[near] = [max([last, *state.last[near]])]

    def forget(self, before: int) -> None:
        old = max(bisect_left(self._state.last, before) - 1, 0)
        del self._state.first[:old], self._state.last[:old]

    @property
    def until(self) -> int:
        """Where the newest sample's share of time ends."""
        return self._state.last[-1] + self._pace if self._state.last else 0

    def silent(self, start: int, stop: int) -> bool:
        spans = self._spans(start, stop, self._hold)
        return not any(end > stop or end - self._hold >= start for _, end in spans)

    def borders(self, after: int, until: int, spacing: int, reach: int) -> Ints:
        """The multiples of `spacing` in (after, until] that follow a sample by at most `reach`."""
        parts = [np.zeros(0, np.int64)]
        for first, end in self._spans(after, until, reach):
            after = max(first, after)
            parts.append(np.arange(after // spacing + 1, min(end, until) // spacing + 1) * spacing)
            after = max(min(end, until), after)
        return np.concatenate(parts)

    def integrate(self, signal: SampleAndHold, edges: Ints, patience: int = 1) -> tuple[Floats, Floats]:
        """The signal's `integrate`, over the time in which the source lived. `patience` bridges more."""
        start, stop = int(edges[0]), int(edges[-1])
        spans = np.array(self._spans(start, stop, patience * self._hold), np.int64).reshape(-1, 2)
        cuts = np.union1d(edges, spans.clip(start, stop))
        begun, ended = (side.searchsorted(cuts[:-1], side="right") for side in spans.T)
        part = edges.searchsorted(cuts[:-1], side="right") - 1
        integral, held = (
            np.bincount(part, each * (begun > ended), len(edges) - 1) for each in signal.integrate(cuts)
        )
        return integral.astype(float), held.astype(float)

    def _spans(self, start: int, stop: int, hold: int) -> list[tuple[int, int]]:
        """Those that reach into [start, stop), each lengthened by `hold`."""
        state = self._state
        near = slice(bisect_left(state.last, start - hold), bisect_left(state.first, stop))
        return [(first, last + hold) for first, last in zip(state.first[near], state.last[near], strict=True)]
