"""One unit in the daemon: its engine, kept durable and kept apart from the others' failures."""

import sqlite3
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from time import monotonic, perf_counter

from softsensor.domain.durations import format_time
from softsensor.domain.records import Estimate, Record
from softsensor.domain.samples import Samples
from softsensor.engine.unit import Engine
from softsensor.service.clock import Arrival
from softsensor.service.counters import Counters, Drops
from softsensor.service.logs import log
from softsensor.service.models.succession import Succession
from softsensor.service.storage.journal import NO_SAMPLES, Entry, Journal
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.record_batches import pack
from softsensor.service.storage.sealing import Damaged
from softsensor.service.storage.store import Store
from softsensor.service.units.alarms import AlarmBoard
from softsensor.service.units.cadences import Cadences
from softsensor.service.units.past import Past
from softsensor.service.units.recipe import Recipe
from softsensor.service.units.stamps import Stamps

_MAX_JOURNAL = 16_000_000  # bytes
_LONGEST_REST = 60  # seconds


class LiveUnit:
    def __init__(
        self,
        name: str,
        recipe: Recipe,
        store: Store,
        outbox: Outbox,
        counters: Counters,
        drop: Drops,
        live: bool = True,
    ) -> None:
        self.name, self.recipe = name, recipe
        self.alarms = AlarmBoard(name, store, outbox)
        self.on_samples: Callable[[Samples], None] | None = None  # is shown what the engine is fed
        self.followers: list[Callable[[list[Record]], None]] = []  # are shown what it publishes
        self._outbox, self._counters, self._drop = outbox, counters, drop
        self._journal, self._read_cadences = Journal(store, name), partial(Cadences, name, store)
        self._unsaved_seconds = 0.0  # what feeding the journal again would take
        self._checkpoint_seconds = 0.0
        self._owed: list[Record] = []
        self.stamps = Stamps(name, store, self.alarms, drop, live)
        self._rest, self._resting_until = 0.0, 0.0
        self._damage = ""
        self.past, self._configured = Past(self, store, outbox), recipe
        self.models = Succession(self, store)
        if epochs := self.past.history.epochs():  # the journal was written under the last settings
            self.recipe = recipe.as_of(epochs[-1].settings)
        try:
            self._recover()
        except Damaged as error:
            self._damage, self.engine = str(error), recipe.engine(None)
        self.stamps.configure(recipe.settings, self.engine)

    def resume(self) -> None:
        """After a recovery: stores the records that the journal still owes, takes up the present settings,
        and mends the alarms."""
        if self._damage:
            self._start_afresh()
        owed, self._owed = self._owed, []
        self.publish(owed)
        if self.recipe is not self._configured:
            self.adopt(self._configured, self._configured.engine(self.engine.state()))
        elif owed or not self.past.history.epochs():
            self.checkpoint()
        self.engine.alarms.drain()
        self.alarms.agree_with(self.engine.alarms.active)

    def take(self, tick: int, samples: Samples, arrival: Arrival) -> None:
        """Stores the input, and the records that it causes."""
        samples = self.stamps.date(samples, arrival)
        if self.on_samples and len(samples):
            self.on_samples(samples)
        if self._rest and monotonic() < self._resting_until:
            return self._lose(samples)
        if tick:
            self._store(Entry([tick], NO_SAMPLES))
        while (taken := self._cadences.watch(samples)) < len(samples):
            if taken:
                self._store(Entry([], samples[:taken]))
            recipe, samples = replace(self.recipe, learned=self._cadences.learn()), samples[taken:]
            self.adopt(recipe, recipe.engine(self.engine.state()))
        return self._store(Entry([], samples)) if len(samples) else None

    def needs_checkpoint(self, budget: float) -> bool:
        """`budget` is the seconds of a restart that its journal may take."""
        worthwhile = max(budget, 10 * self._checkpoint_seconds)
        return (
            self._unsaved_seconds > worthwhile
            or self._journal.size > _MAX_JOURNAL
            or self.past.wants_snapshot
        )

    def checkpoint(self) -> None:
        self.engine.compact()
        if self.models.shadow:
            self.models.shadow.engine.compact()
        started = perf_counter()
        self._journal.checkpoint(self.engine.state())
        self.past.keep()
        self._cadences.keep()
        self._unsaved_seconds, self._checkpoint_seconds = 0, perf_counter() - started
        if self.engine.newest_step is not None:
            self._outbox.expire(self.name, self.engine.newest_step)

    def adopt(self, recipe: Recipe, engine: Engine) -> None:
        self.past.history.append(self.engine.history.take())
        self.past.interrupt()
        if recipe is not self.recipe:
            self.models.interrupt()
        self.recipe, self._configured, self.engine, self._resting_until = recipe, recipe, engine, 0
        self._engine_drops = dict(engine.dropped)
        self.stamps.configure(recipe.settings, engine)
        self._cadences.configure(recipe.settings, recipe.cadences)
        self.checkpoint()

    def reset(self) -> None:
        self.stamps.forget()
        self.past.history.append(self.engine.history.take())
        self.past.history.restart()
        self.past.give_up()
        self.models.interrupt()
        self._cadences.forget()
        recipe = replace(self._configured, learned={})
        self.adopt(recipe, recipe.engine(None))
        self.alarms.agree_with({})
        self.alarms.clear("state")

    def rework(self, deadline: float) -> None:
        try:
            self.past.work(deadline)
        except sqlite3.Error:
            raise
        except Exception as error:
            log.error("A stretch could not be worked out again", unit=self.name, exc_info=error)
            self.alarms.set(
                "failure", f"A mark or late samples could not be applied: {error!r:.300}. See the log."
            )
            self.past.give_up()
            self.past.revised = None
        self.models.work(deadline)

    def _start_afresh(self) -> None:
        log.error("The unit's state is damaged, and it starts afresh", unit=self.name, error=self._damage)
        self._journal.set_aside()
        self._damage, self._owed = "", []
        self.reset()
        self.alarms.set(
            "state",
            "The unit's stored state was damaged, so it has started afresh, without its open averages and "
            "its correction. Its records are kept. Check the disk.",
        )

    def _store(self, entry: Entry) -> None:
        started = perf_counter()
        try:
            records = entry.play(self.engine)
        except Exception as error:
            self._fail(error, entry.samples)
            self._recover()
            self.resume()
            return self.checkpoint()
        spent = perf_counter() - started
        self._journal.append(entry, at_once=bool(records))
        self._unsaved_seconds += spent
        self._counters.engine_seconds[self.name] += spent
        self._counters.samples[self.name] += len(entry.samples)
        if records:
            self.publish(records)
        self.models.follow(entry, records)
        if records and self._rest:
            self._rest = 0
            self.alarms.clear("failure")
        if len(entry.samples):
            self._count_engine_drops(entry.samples)
        return None

    def publish(self, records: list[Record], reworked: bool = False) -> None:
        self._outbox.add(self.name, pack(records))
        self._counters.records[self.name] += len(records)
        self.alarms.follow(records, reworked)
        for follow in self.followers:
            follow(records)

    def _recover(self) -> None:
        """The last checkpoint, fed the journal again. The records of that are in the outbox already."""
        self._cadences = self._read_cadences()
        self._cadences.configure(self.recipe.settings, self.recipe.cadences)
        state = self._journal.last_checkpoint()
        self.engine = self.recipe.engine(state)
        started = perf_counter()
        for entry, owes in self._journal.entries():
            self._cadences.watch(entry.samples)
            try:
                records = entry.play(self.engine)
            except Exception as error:  # only where its bundle has gone, or after an upgrade
                self._fail(error, entry.samples)
                self.engine = self.recipe.engine(state)
                self._journal.checkpoint(self.engine.state())
                break
            if owes:  # all of them, if the bundle has gone meanwhile
                from_estimates = dropwhile(lambda record: type(record) is not Estimate, records)
                self._owed = [*dropwhile(lambda record: type(record) is Estimate, from_estimates)] or records
        self._engine_drops = dict(self.engine.dropped)
        self._unsaved_seconds = perf_counter() - started

    def _fail(self, error: Exception, samples: Samples) -> None:
        """The first failure costs one batch. More in a row earn growing rests, to spare the other units."""
        log.error("The unit failed and goes back to its last good state", unit=self.name, exc_info=error)
        self.alarms.set("failure", f"The unit failed with {error!r:.300} and lost samples. See the log.")
        self._resting_until = monotonic() + self._rest
        self._rest = min(2 * self._rest or 1, _LONGEST_REST)
        self._lose(samples)

    def _lose(self, samples: Samples) -> None:
        if len(samples):
            self._drop(self.name, "unit_failed", len(samples), _span(samples))

    def _count_engine_drops(self, samples: Samples) -> None:
        for reason, total in self.engine.dropped.items():
            if count := total - self._engine_drops.get(reason, 0):
                self._engine_drops[reason] = total
                self._drop(self.name, reason, count, _span(samples))


def _span(samples: Samples) -> str:
    first, last = (
        f"{samples.names[samples.tag[row]]!r} at {format_time(samples.time[row])}" for row in (0, -1)
    )
    return f"in the batch from {first} to {last}"
