"""Keeps a unit's history up to date, and reworks it when a fact comes late."""

from collections.abc import Generator
from time import monotonic, perf_counter
from typing import Protocol

from softsensor.domain.durations import format_time
from softsensor.domain.records import Record
from softsensor.engine.rework import take_over
from softsensor.engine.unit import Engine
from softsensor.engine.values import NEVER
from softsensor.service.logs import log
from softsensor.service.storage.history import History, Snapshot
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.store import Store
from softsensor.service.units.recipe import Recipe
from softsensor.service.units.replay import Replay

# Before late samples may cause the next rework: so many times the last one's cost, and a pause that doubles
# while they keep coming.
_REST, _LONGEST_PAUSE = 10, 300


class Unit(Protocol):
    name: str
    recipe: Recipe
    engine: Engine

    def checkpoint(self) -> None: ...
    def adopt(self, recipe: Recipe, engine: Engine) -> None: ...
    def publish(self, records: list[Record], reworked: bool) -> None: ...


class Past:
    def __init__(self, unit: Unit, store: Store, outbox: Outbox) -> None:
        self._unit, self._store, self._outbox, self._note = unit, store, outbox, f"rework/{unit.name}"
        self.history = History(store, unit.name)
        self.outdated_from: int | None = store.note(self._note, int | None, None)
        self.revised: int | None = 0  # averages, by the last rework; None if that failed
        self._work: Generator[None, None, None] | None = None
        self._spent = self._rested_at = self._pause = 0.0

    @property
    def wants_snapshot(self) -> bool:
        engine = self._unit.engine
        due = self.history.wants_snapshot(engine.newest_step or NEVER, engine.spec.step)
        return due and self.outdated_from is None and "silence" not in engine.alarms.active

    def keep(self) -> None:
        """With each checkpoint, since the journal would bring the same history back."""
        history, engine, closed = self.history, self._unit.engine, self._unit.engine.newest_step or NEVER
        history.append(engine.history.take())
        epoch = history.note_settings(self._unit.recipe.stored(), closed)
        if self.wants_snapshot and (part := engine.snapshot()):
            history.add_snapshot(Snapshot(closed, history.newest_chunk, epoch, part))
            history.expire(closed, self._outbox.settings)

    def outdate(self, since: int) -> None:
        """Stored, so that the rework outlasts a kill. One that is under way starts again."""
        reach, closed = self.history.reach, self._unit.engine.newest_step
        if reach is not None and closed is not None:
            self._remember(max(min(since, self.outdated_from or since), reach + 1))

    def interrupt(self) -> None:
        self._work = None

    def give_up(self) -> None:
        self._remember(None)

    def work(self, deadline: float) -> None:
        """Goes on with any rework, until about then."""
        if self._work is None:
            if monotonic() >= self._rested_at and (since := self._unit.engine.take_outdated()) is not None:
                again = monotonic() < self._rested_at + self._pause + 10
                self._pause = min(2 * self._pause, _LONGEST_PAUSE) if again and self._pause else 0.5
                self.outdate(since)
            if self.outdated_from is None:
                return
            self._work, self._spent = self._rework(self.outdated_from), 0
        started = perf_counter()
        for _ in self._work:
            if monotonic() >= deadline:
                break
        self._spent += perf_counter() - started
        self._rested_at = monotonic() + max(_REST * self._spent, self._pause)

    def _rework(self, since: int) -> Generator[None, None, None]:
        unit = self._unit
        unit.checkpoint()
        replay = Replay(unit.name, unit.recipe, self.history, self._outbox, since)
        while not (yield from replay.catch_up(unit.engine.newest_step or NEVER)):
            unit.checkpoint()
        if "silence" in unit.engine.alarms.active:  # its open averages have gone out as they stood
            replay.found.add(replay.engine.finish())
        channels = [*replay.channels.revisions(unit.engine.spec.averages.min_coverage)]
        state, records = take_over(
            unit.engine.state(), replay.engine.state(), replay.published, replay.found, channels
        )
        unit.adopt(unit.recipe, unit.recipe.engine(state))
        unit.publish(records, reworked=True)
        self.revised = sum(record.kind == "average" for record in records)
        self._remember(None)
        log.info("Worked out again", unit=unit.name, since=format_time(since), revised_averages=self.revised)

    def _remember(self, since: int | None) -> None:
        self.outdated_from, self._work = since, None
        self._store.put_note(self._note, since)
