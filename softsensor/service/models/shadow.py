"""A candidate that is fed what the incumbent is fed, and is scored beside it. It publishes nothing."""

from datetime import datetime

from msgspec import Struct

from softsensor.domain.records import Estimate, Record, Residual
from softsensor.engine.unit import Engine
from softsensor.service.storage.journal import Entry
from softsensor.service.storage.store import Store

_MEMORY = 200  # readings, as in the incumbent's own rolling error


class Rolling(Struct):
    error: float = 0.0
    coverage: float = 0.0

    def add(self, estimate: Estimate, measured: float, count: int) -> None:
        value, lower, upper = estimate.value or 0.0, estimate.lower or 0.0, estimate.upper or 0.0
        self.error += (abs(value - measured) - self.error) / count
        self.coverage += ((lower <= measured <= upper) - self.coverage) / count


class Paired(Struct):
    """On the same readings. Each name here is stored."""

    readings: int
    incumbent: Rolling
    candidate: Rolling


class _Stored(Struct):
    models: tuple[str | None, str | None]
    scores: dict[str, Paired] = {}


class Shadow:
    def __init__(self, engine: Engine, unit: str, incumbent_id: str | None, store: Store) -> None:
        self.engine, self._store, self._note = engine, store, f"shadow/{unit}"
        self.id, spec = engine.status().bundle_id, engine.spec
        fresh = _Stored((incumbent_id, self.id))
        stored = store.note(self._note, _Stored, fresh)
        self._stored = stored if stored.models == fresh.models else fresh
        self.scores: dict[str, Paired] = self._stored.scores  # by target
        self._unscored: dict[tuple[str, datetime], tuple[Estimate, Estimate]] = {}
        self._most_unscored = 2 * sum(map(spec.reach, spec.targets))

    def follow(self, entry: Entry, published: list[Record]) -> None:
        """`published` is what the same entry has caused in the unit."""
        own, other = _estimates(entry.play(self.engine)), _estimates(published)
        self._unscored |= {key: (other[key], own[key]) for key in own if key in other}
        residuals = [record for record in published if type(record) is Residual]
        for residual in residuals:
            if pair := self._unscored.pop((residual.target, residual.time), None):
                score = self.scores.setdefault(residual.target, Paired(0, Rolling(), Rolling()))
                score.readings = min(score.readings + 1, _MEMORY)
                for rolling, estimate in zip((score.incumbent, score.candidate), pair, strict=True):
                    rolling.add(estimate, residual.measured, score.readings)
        while len(self._unscored) > self._most_unscored:
            del self._unscored[next(iter(self._unscored))]
        if residuals:
            self._store.put_note(self._note, self._stored)


def _estimates(records: list[Record]) -> dict[tuple[str, datetime], Estimate]:
    found = (record for record in records if type(record) is Estimate)
    return {(own.target, own.time): own for own in found if own.value is not None}
