"""Drives a rework (`engine/rework.py`) through a unit's stored history, a little at a time."""

from collections.abc import Generator, Iterator

from softsensor.domain.durations import DAY, HOUR, to_datetime
from softsensor.domain.records import Alarm
from softsensor.engine.compliance.channels import ChannelHours
from softsensor.engine.history import Kept
from softsensor.engine.rework import Results
from softsensor.engine.values import NEVER
from softsensor.service.storage.history import Chunk, History, Snapshot
from softsensor.service.storage.outbox import Outbox
from softsensor.service.units.recipe import Recipe
from softsensor.service.units.warm_up import WarmUp

_WINDOW = 256  # steps between two pauses


class Replay:
    def __init__(self, unit: str, recipe: Recipe, history: History, outbox: Outbox, since: int) -> None:
        """`since` must lie after the history's reach."""
        self._unit, self._recipe, self._history, self._outbox = unit, recipe, history, outbox
        start = history.go_back(since)
        self._epoch, *self._later_epochs = history.epochs(start.epoch)
        self._position, self._chunk, self._cursor = start.closed, start.chunk, 0
        self._enter(recipe.as_of(self._epoch.settings), start.state)
        self._records_from = min(start.closed, since - DAY - HOUR)
        self.channels = ChannelHours()
        self.published = Results(recipe.settings.targets, since, self.channels.published)
        self.found = Results(recipe.settings.targets, since, self.channels.found)
        for name, message in self.engine.alarms.active.items():
            for results in (self.published, self.found):
                results.add([Alarm(to_datetime(start.closed), name, True, message)])

    def catch_up(self, closed: int) -> Generator[None, None, bool]:
        """With all that is stored now. Yields where it can pause, and returns whether it never did."""
        history, pauses = self._history, 0
        chunks, newest = history.chunks(self._position, self._chunk), history.newest_chunk
        late = [chunk for chunk in chunks if chunk.id > self._chunk and chunk.kind == Kept.SAMPLES]
        self._replay(late, NEVER, self._position)
        self._chunk = newest
        for pauses, _ in enumerate(self._windows(chunks, closed)):
            if pauses:
                yield
        batches = self._outbox.lasting(self._unit, self._records_from, self._cursor)
        for number, (self._cursor, records) in enumerate(batches, 1):
            self.published.add(records)
            if not number % 50:
                pauses += 1
                yield
        if not pauses:  # a silence hands on the samples of open steps too
            samples = history.read([chunk for chunk in chunks if chunk.last > closed], closed, -NEVER)
            self.found.add(self.engine.replay(samples, closed))
        return not pauses

    def _windows(self, chunks: list[Chunk], closed: int) -> Iterator[None]:
        while self._position < closed or self._later_epochs:
            end = min(self._later_epochs[0].since, closed) if self._later_epochs else closed
            if self._position >= end:
                self._epoch = self._later_epochs.pop(0)
                yield from self._enter_epoch()
                continue
            step = self.engine.spec.step
            chunks = [chunk for chunk in chunks if chunk.last > self._position]
            start = max(self._position, min((chunk.first for chunk in chunks), default=end))  # past a gap
            until = min((start // step + _WINDOW) * step, end)
            self._replay(chunks, self._position, until)
            self._position = until
            due = self._history.wants_snapshot(until, step, closed - until)
            if due and (state := self.engine.snapshot()):
                self._history.add_snapshot(Snapshot(until, self._chunk, self._epoch.id, state))
            yield

    def _replay(self, chunks: list[Chunk], after: int, until: int) -> None:
        samples = self._history.read([chunk for chunk in chunks if chunk.first <= until], after, until)
        if len(samples) or until > self._position:
            self.found.add(self.engine.replay(samples, until), self._bridged)

    def _enter_epoch(self) -> Iterator[None]:
        """A new model warms up as it did then, but on what is known now."""
        recipe, state = self._recipe.as_of(self._epoch.settings), self.engine.state()
        if recipe.bundle_id not in (None, self.engine.status().bundle_id):
            warm_up = WarmUp(recipe, self._history, self._position)
            yield from warm_up.catch_up(self._position)
            state = warm_up.into(state)
        self._enter(recipe, state)

    def _enter(self, recipe: Recipe, state: bytes) -> None:
        self.engine, self._bridged = recipe.engine(state, live=False), not recipe.bundle_gone
