"""Finds how often tags report, where neither the configuration nor a bundle says so.

A tag has a cadence once three spacings in a row agree. It may turn out faster later on, but never slower:
samples that stay away are missing. All goes by the order and stamps of the samples, so batches do not matter.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from msgspec import Struct

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import DAY, MINUTE, SECOND
from softsensor.domain.samples import MAX_TAGS, Samples
from softsensor.service.storage.store import Store

_STAMPS, _JITTER = 4, 1.2


class _Stored(Struct):
    stamps: dict[str, list[int]] = {}  # the last of each tag that is still watched
    found: dict[str, int] = {}
    learned: dict[str, int] = {}  # what the engine has been told
    due: int | None = None  # it is told anew before the first sample stamped so late


class Cadences:
    def __init__(self, unit: str, store: Store) -> None:
        """As at the last checkpoint."""
        self._store, self._note = store, f"cadences/{unit}"
        self._state = store.note(self._note, _Stored, _Stored())

    @property
    def learned(self) -> dict[str, int]:
        return self._state.learned

    def configure(self, settings: UnitSettings, bundled: Mapping[str, int]) -> None:
        self._step, declared = settings.step, settings.declared
        self._names = {source: name for name, tag in declared.items() for source in tag.source}
        self._settled = {name for name, cadence in self._state.found.items() if cadence <= self._step}
        self._settled |= {n for n, t in declared.items() if t.cadence or t.on_change or t.role == "ignore"}
        self._settled |= bundled.keys()
        self._settled |= {source for source, name in self._names.items() if name in self._settled}

    def watch(self, samples: Samples) -> int:
        """Gives how many it took. If not all, `learn` comes before the rest."""
        stop = self._first_due(samples, 0)
        if not self._settled.issuperset(samples.names):
            watched = np.array([name not in self._settled for name in samples.names])
            for row in watched[samples.tag].nonzero()[0].tolist():
                if row >= stop:
                    break
                source, time = samples.names[samples.tag[row]], int(samples.time[row])
                if self._hear(source, time) and self._state.due is None:
                    # Tags that are found within one step share one change of the engine.
                    self._state.due = (time // self._step + 1) * self._step
                    stop = self._first_due(samples, row + 1)
        return stop

    def learn(self) -> dict[str, int]:
        self._state.learned, self._state.due = dict(self._state.found), None
        return self.learned

    def forget(self) -> None:
        self._state = _Stored()

    def keep(self) -> None:
        """With each checkpoint, as the journal shows it the samples since."""
        self._store.put_note(self._note, self._state)

    def _first_due(self, samples: Samples, start: int) -> int:
        if self._state.due is None:
            return len(samples)
        return start + int(np.append(samples.time[start:] >= self._state.due, True).argmax())

    def _hear(self, source: str, time: int) -> bool:
        """Whether the engine should be told."""
        state, step, name = self._state, self._step, self._names.get(source, source)
        known = name in state.stamps or len(state.stamps) + len(state.found) < 2 * MAX_TAGS
        if name in self._settled or not known:
            self._settled |= {source} if known else set()
            return False
        stamps = state.stamps.setdefault(name, [])
        if stamps and time <= stamps[-1]:
            stamps[:] = [time] if time < stamps[-1] - DAY else stamps  # one stamp was far ahead
            return False
        stamps[:] = [*stamps[1 - _STAMPS :], time]
        if len(stamps) < _STAMPS:
            return False
        low, usual, high = sorted(later - earlier for earlier, later in pairwise(stamps))
        if high > _JITTER * max(low, step) or usual > _JITTER * DAY:
            return False
        cadence = _rounded(usual) if usual > _JITTER * step else min(usual, step)
        if cadence <= step:
            self._settled.add(name)
            del state.stamps[name]
        if name not in state.found or cadence * _JITTER < state.found[name] or cadence <= step:
            state.found[name] = cadence
        return max(state.found[name], step) != max(state.learned.get(name, step), step)


def _rounded(spacing: int) -> int:
    """To what a person would have set."""
    near = (round(spacing / size) * size for size in (60 * MINUTE, 5 * MINUTE, MINUTE, 5 * SECOND, SECOND))
    return next((whole for whole in near if abs(whole - spacing) <= 0.05 * spacing), spacing)
