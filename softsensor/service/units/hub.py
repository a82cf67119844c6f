"""All units and their store: messages in, records in the outbox. Nothing here waits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from time import monotonic

from msgspec.structs import replace

from softsensor.config.settings import Settings
from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError
from softsensor.domain.references import Reference
from softsensor.domain.samples import Samples
from softsensor.payloads.remedies import REMEDIES
from softsensor.payloads.router import REPLAY, Message, Router
from softsensor.service import clock
from softsensor.service.counters import Counters, Drops
from softsensor.service.models.choice import in_service
from softsensor.service.storage.journal import NO_SAMPLES
from softsensor.service.storage.outbox import Destination, Outbox
from softsensor.service.storage.store import Store
from softsensor.service.units import references
from softsensor.service.units.alarms import clear_alarms_of_others
from softsensor.service.units.marks import marked, references_of
from softsensor.service.units.recipe import Recipe
from softsensor.service.units.replay_clock import ReplayClock
from softsensor.service.units.unit import LiveUnit

_SHORTEST_TICK = 0.2  # seconds
_RECOVERY_BUDGET = 0.4  # seconds that the journals together may add to a restart
_CHECKPOINT_SLICE = _REWORK_SLICE = 0.05
_WARM_UP_WAIT = 3  # seconds that a start or a reload waits for new bundles. The rest is done between steps


class Hub:
    def __init__(self, store: Store, settings: Settings, recipes: Mapping[str, Recipe], replay: bool) -> None:
        self.store, self.replay = store, replay
        self.counters = Counters()
        self.drop = Drops(self.counters)
        self.outbox = Outbox(store)
        self.units: dict[str, LiveUnit] = {}
        self._clock = clock.HostClock()
        self._idle = 0.0
        self._replay_clocks: defaultdict[str, ReplayClock] = defaultdict(ReplayClock)
        self.configure(settings, recipes)

    def configure(self, settings: Settings, recipes: Mapping[str, Recipe]) -> None:
        """Units that stay keep their windows and averages. If this raises, all is as it was."""
        recipes = {
            name: marked(in_service(recipe, name, self.store), name, self.store)
            for name, recipe in recipes.items()
        }
        engines = {
            name: recipes[name].engine(unit.engine.state())
            for name, unit in self.units.items()
            if name in recipes
        }
        prefix = settings.mqtt.prefix.removeprefix(REPLAY if self.replay else "")
        listeners = {name: each.settings for name, each in recipes.items()}
        router = Router(listeners, prefix, self._not_decoded, self.replay, settings.output_topics)
        if memory := self.store.note("decoders", bytes, None):
            router.recall(memory)
        units = {
            name: self.units.get(name)
            or LiveUnit(name, recipe, self.store, self.outbox, self.counters, self.drop, not self.replay)
            for name, recipe in recipes.items()
        }
        with self.outbox.transaction():
            self.settings, self.router, self.units = settings, router, units
            if lost := self.outbox.configure(settings.store, influx=settings.influxdb is not None):
                self.drop("", "influxdb_removed", lost, "the records that were waiting for it")
            if lost := self.outbox.notices.configure(settings.notify):
                self.drop("", "channel_removed", lost, "the notifications that were waiting for it")
            clear_alarms_of_others(settings.units, self.store, self.outbox)
            for name, unit in units.items():
                if name in engines:
                    unit.adopt(recipes[name], engines[name])
                else:
                    unit.resume()
                unit.models.take_up()
                unit.alarms.clear("reload")
                if not settings.influxdb:
                    unit.alarms.clear("influxdb")
            deadline = monotonic() + _WARM_UP_WAIT
            for unit in units.values():
                if unit.models.register.incoming and monotonic() < deadline:
                    unit.models.work(deadline)

    def take(self, messages: Sequence[Message], idle: float) -> None:
        """Once this returns, the messages may be acknowledged. `idle` seconds passed before them."""
        self._idle += idle
        tick = 0
        if self._idle >= _SHORTEST_TICK:
            tick, self._idle = round(self._idle * 1000), 0
        arrival = self._clock.read(fresh=all(fresh for _, _, fresh in messages))
        with self.outbox.transaction():
            samples = self.router.decode(messages, arrival.time)
            for name in self.units if tick else samples:
                own = samples.get(name, NO_SAMPLES)
                self.units[name].take(self._tick(name, tick, own), own, arrival)
            for name, results in self.router.references.items():
                self._take_results(self.units[name], results)
            if messages and (memory := self.router.take_memory()):
                self.store.put_note("decoders", memory)
        self.counters.messages += len(messages)
        self.counters.batches += bool(messages)

    def _take_results(self, unit: LiveUnit, results: list[Reference]) -> None:
        """One that is wrong costs the others nothing."""
        sound: list[Reference] = []
        count = len(references_of(unit.name, self.store))
        for result in results:
            try:
                references.check_entry(result, count + len(sound) + 1, unit)
                sound.append(replace(result, unit=unit.name))
            except UserError as error:
                self._not_decoded(unit.name, "bad_result", 1, str(error))
        references.apply(references.Results(unit.name, sound), unit, self.store, self.outbox)

    def _tick(self, name: str, idle: int, samples: Samples) -> int:
        if not self.replay:
            return idle
        return self._replay_clocks[name].tick(idle, samples, self.units[name].engine.spec.pace)

    def _not_decoded(self, unit: str, reason: str, count: int, example: str) -> None:
        self.drop(unit, reason, count, example)
        if reason in REMEDIES:
            self.units[unit].alarms.set(
                "payload", f"Samples are lost as {reason}. {REMEDIES[reason]} {example}"
            )

    def tidy(self) -> None:
        """What can wait until the records of a batch have left. Checkpoints take only a short pause."""
        budget, deadline = _RECOVERY_BUDGET / len(self.units), monotonic() + _CHECKPOINT_SLICE
        with self.outbox.transaction():
            for unit in self.units.values():
                if unit.needs_checkpoint(budget) and monotonic() < deadline:
                    unit.checkpoint()
                unit.alarms.clear_lapsed()
                if not self.replay:  # which starts early on purpose, to fill the windows
                    _watch_bundle(unit)
            for name, count in self.outbox.enforce_cap():
                self.drop(name, "outbox_full", count, "the oldest waiting records")
                if name in self.units:
                    message = "The outbox is full and drops its oldest records. Bring back MQTT or InfluxDB."
                    self.units[name].alarms.set("outbox", message)
        self.drop.log_due()

    def rework(self) -> bool:
        """For a short while. Gives whether there is more to do."""
        deadline = monotonic() + _REWORK_SLICE
        with self.outbox.transaction():
            for unit in self.units.values():
                if monotonic() < deadline:
                    unit.rework(deadline)
        return any(unit.past.outdated_from is not None or unit.models.busy for unit in self.units.values())

    def reset(self, names: Sequence[str]) -> None:
        with self.outbox.transaction():
            for name in names:
                self.units[name].reset()

    def finish(self) -> None:
        with self.outbox.transaction():
            for unit in self.units.values():
                unit.checkpoint()
        self.drop.log_due(everything=True)

    def set_alarm(self, name: str, message: str) -> None:
        """For trouble that all units share."""
        with self.outbox.transaction():
            for unit in self.units.values():
                unit.alarms.set(name, message)

    def clear_alarm(self, name: str) -> None:
        with self.outbox.transaction():
            for unit in self.units.values():
                unit.alarms.clear(name)

    def set_aside(self, destination: Destination, refused: Sequence[tuple[str, str]]) -> None:
        """For what a server refuses for good, each with its reply."""
        for item, reply in refused:
            self.outbox.set_aside(clock.now(), destination, item, reply)
            self.counters.set_aside[destination] += 1
            self.drop("", f"rejected_by_{destination}", 1, f"{reply}: {item[:300]}")
        message = f"{destination} refused a record: {refused[0][1]}. Mend that, and reload to send it again."
        self.set_alarm("rejected", message)

    def sent_again(self, destination: Destination, last: int) -> None:
        """What was set aside up to `last` has been accepted, or set aside anew."""
        if last:
            with self.outbox.transaction():
                self.outbox.forget_set_aside(destination, last)
            if not self.outbox.latest_set_aside(1):
                self.clear_alarm("rejected")


def _watch_bundle(unit: LiveUnit) -> None:
    newest, start = unit.engine.newest_step, unit.recipe.first_estimate
    if newest is None or newest >= start:
        return unit.alarms.clear("bundle")
    return unit.alarms.set(
        "bundle",
        f"The bundle was trained until {format_time(start)}, and earlier samples get no estimates. Check "
        "the gateway's clock, or train again with an earlier --until.",
    )
