"""Keeps a unit's register, warms up the model that is to serve or to be its shadow, and swaps it in."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import pairwise
from time import monotonic
from typing import Protocol

from softsensor.domain.marks import Signature
from softsensor.domain.records import Record
from softsensor.engine.unit import Engine
from softsensor.engine.values import NEVER
from softsensor.service import clock
from softsensor.service.logs import log
from softsensor.service.models.bundles import drop_bundles
from softsensor.service.models.choice import decided
from softsensor.service.models.register import NOTE, Change, Register
from softsensor.service.models.shadow import Shadow
from softsensor.service.storage.journal import Entry
from softsensor.service.storage.store import Store
from softsensor.service.units.alarms import AlarmBoard
from softsensor.service.units.past import Past
from softsensor.service.units.recipe import Recipe, bundle_id_of
from softsensor.service.units.warm_up import WarmUp

ALARM = "retraining"


class Unit(Protocol):
    name: str
    recipe: Recipe
    engine: Engine
    past: Past
    alarms: AlarmBoard

    def checkpoint(self) -> None: ...
    def adopt(self, recipe: Recipe, engine: Engine) -> None: ...


class Succession:
    def __init__(self, unit: Unit, store: Store) -> None:
        self._unit, self._store = unit, store
        self.register = Register.read(store, unit.name)
        self.shadow: Shadow | None = None
        self._work: Generator[None, None, None] | None = None

    @property
    def busy(self) -> bool:
        return bool(self.register.incoming or (self.register.candidate and not self.shadow))

    def take_up(self) -> None:
        """After a start or a reload: what `choice.in_service` has made of the configuration."""
        register, recipe = self.register, self._unit.recipe
        offered, wanted = recipe.configured, decided(recipe.configured, self.register, self._store)
        if register.serving and not recipe.find(register.serving) and register.serving != register.configured:
            self._unit.alarms.set(ALARM, "The stored model was damaged. Check the disk, and retrain.")
        elif offered and offered.manifest.id != register.configured:
            self._unit.alarms.clear(ALARM)
        register.configured = offered.manifest.id if offered else None
        change = register.incoming
        if wanted and not (change and change.id == wanted.manifest.id):
            change = Change(wanted.manifest.id, Signature("the daemon", clock.now(), "the configured bundle"))
            register.add(wanted.manifest, change.made)
        register.incoming = change
        if not wanted or wanted.manifest.id == recipe.bundle_id:
            register.serve(change if wanted else None, self._unit.engine.newest_step)
        self.save()

    def save(self) -> None:
        before = {model.id for model in self.register.models}
        epochs = pairwise(self._unit.past.history.epochs())
        in_history = {bundle_id_of(own.settings) for own, after in epochs if own.since < after.since}
        self.register.trim(self._unit.recipe.settings.retraining.keep, in_history)
        self._store.put_note(NOTE + self._unit.name, self.register)
        drop_bundles(self._store, before - {model.id for model in self.register.models})

    def interrupt(self) -> None:
        """What is warming up starts again, and so does the shadow."""
        self._work = self.shadow = None

    def work(self, deadline: float) -> None:
        """Goes on with any warm-up, until about then. A rework comes first, as it replaces the snapshots."""
        while self.busy and self._unit.past.outdated_from is None:
            self._work = self._work or self._warm_up()
            with self._kept_apart():
                if next(self._work, True):
                    self._work = None
            if monotonic() >= deadline:
                break

    def follow(self, entry: Entry, published: list[Record]) -> None:
        if self.shadow:
            with self._kept_apart():
                self.shadow.follow(entry, published)

    def _warm_up(self) -> Generator[None, None, None]:
        unit, register, change = self._unit, self.register, self.register.incoming
        if not (bundle := unit.recipe.find(change.id if change else register.candidate)):
            raise ValueError("its stored bundle is damaged")
        recipe = unit.recipe.with_bundle(bundle)
        unit.checkpoint()
        warm_up = WarmUp(recipe, unit.past.history, unit.engine.newest_step or NEVER)
        while not (yield from warm_up.catch_up(unit.engine.newest_step or NEVER)):
            unit.checkpoint()
        engine = recipe.engine(warm_up.into(unit.engine.state()), live=bool(change))
        if not change:
            self.shadow = Shadow(engine, unit.name, register.serving, self._store)
            return
        register.serve(change, engine.newest_step)
        unit.adopt(recipe, engine)
        self.save()
        log.info(
            "Model swapped", unit=unit.name, id=change.id, who=change.made.who, reason=change.made.reason
        )

    @contextmanager
    def _kept_apart(self) -> Iterator[None]:
        """Another model's failure must not cost the incumbent a step."""
        try:
            yield
        except sqlite3.Error:
            raise
        except Exception as error:
            register = self.register
            failed = register.incoming.id if register.incoming else register.candidate
            log.error("A model failed", unit=self._unit.name, id=failed, exc_info=error)
            self._unit.alarms.set(ALARM, f"Model {failed} cannot run, and is not used: {error!s:.300}")
            register.incoming = None
            register.candidate = None if register.candidate == failed else register.candidate
            self.interrupt()
            self.save()
