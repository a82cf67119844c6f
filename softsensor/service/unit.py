"""One unit in the daemon: its engine, kept durable and kept apart from the others' failures."""

from dataclasses import dataclass
from time import monotonic, perf_counter

from softsensor.bundle.folder import Bundle, load_bundle
from softsensor.bundle.serving import build_engine
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import format_duration, format_time
from softsensor.domain.samples import Samples
from softsensor.engine.unit import Engine
from softsensor.service.alarms import AlarmBoard
from softsensor.service.clock import describe_stamp, unbelievable
from softsensor.service.counters import Counters, Drops
from softsensor.service.journal import Journal
from softsensor.service.logs import log
from softsensor.service.outbox import Outbox
from softsensor.service.parcels import pack
from softsensor.service.store import Damaged, Store

_MAX_JOURNAL = 8_000_000  # bytes
_LONGEST_REST = 60  # seconds


@dataclass(frozen=True)
class Recipe:
    """What a unit's engine is made from."""

    settings: UnitSettings
    bundle: Bundle | None
    step_means: bool  # only InfluxDB takes them

    @classmethod
    def load(cls, settings: UnitSettings, step_means: bool = False) -> "Recipe":
        recipe = cls(settings, load_bundle(settings.bundle) if settings.bundle else None, step_means)
        recipe.engine(None)  # refuses settings that contradict the bundle
        return recipe

    def engine(self, state: bytes | None) -> Engine:
        engine = build_engine(self.settings, self.bundle, step_means=self.step_means)
        if state is not None:
            try:
                engine.restore(state)
            except ValueError as error:
                raise Damaged(str(error)) from None
        if self.bundle:
            engine.predict_from(self.bundle.manifest.trained_until)
        return engine


class LiveUnit:
    def __init__(
        self, name: str, recipe: Recipe, store: Store, outbox: Outbox, counters: Counters, drop: Drops
    ) -> None:
        self.name, self.recipe = name, recipe
        self.alarms = AlarmBoard(name, store, outbox)
        self._outbox, self._counters, self._drop = outbox, counters, drop
        self._journal = Journal(store, name)
        self._unsaved_seconds = 0.0  # what feeding the journal again would take
        self._checkpoint_seconds = 0.0
        self._wrong_clocks: set[str] = set()
        self._rest, self._resting_until = 0.0, 0.0
        self._told_of_lead_in = False
        self._recover()

    def take(self, tick: int, samples: Samples, arrival: int, latest: int) -> None:
        """Stores the input and the records that it causes. `latest` is the latest that the time may be."""
        if len(samples):
            samples = self._believable(samples, arrival, latest)
        if self._rest and monotonic() < self._resting_until:
            return self._lose(samples)
        started = perf_counter()
        try:
            records = self.engine.tick(tick) if tick else []
            if len(samples):
                records = records + self.engine.feed(samples)
            parcels = list(pack(records))
        except Exception as error:
            self._fail(error, samples)
            self._recover()
            return self.checkpoint()
        spent = perf_counter() - started
        self._journal.append(tick, samples, bool(records))
        self._unsaved_seconds += spent
        self._counters.engine_seconds[self.name] += spent
        if records:
            self._outbox.add(self.name, parcels)
            self._counters.records[self.name] += len(records)
            self.alarms.follow(records)
            if self._rest:
                self._rest = 0
                self.alarms.clear("failure")
        if len(samples):
            self._counters.samples[self.name] += len(samples)
            self._count_engine_drops(samples)
            self._mention_lead_in()
        return None

    def needs_checkpoint(self, budget: float) -> bool:
        """`budget` is how many seconds of a restart the journal may take."""
        worthwhile = max(budget, 10 * self._checkpoint_seconds)
        return self._unsaved_seconds > worthwhile or self._journal.size > _MAX_JOURNAL

    def checkpoint(self) -> None:
        started = perf_counter()
        self._journal.checkpoint(self.engine.state())
        self._unsaved_seconds, self._checkpoint_seconds = 0, perf_counter() - started
        if self.engine.newest_step is not None:
            self._outbox.expire(self.name, self.engine.newest_step)

    def adopt(self, recipe: Recipe, engine: Engine) -> None:
        self.recipe, self.engine, self._resting_until = recipe, engine, 0
        self._engine_drops = dict(engine.dropped)
        self.checkpoint()

    def reset(self) -> None:
        self.adopt(self.recipe, self.recipe.engine(None))
        self.alarms.agree_with({})

    def _recover(self) -> None:
        """The last checkpoint, fed the journal again. Its records are in the outbox already."""
        state = self._journal.last_checkpoint()
        self.engine = self.recipe.engine(state)
        started = perf_counter()
        for ticks, samples in self._journal.entries():
            try:
                for tick in ticks:
                    self.engine.tick(tick)
                if len(samples):
                    self.engine.feed(samples)
            except Exception as error:  # only under other settings than those that took it before
                self._fail(error, samples)
                self.engine = self.recipe.engine(state)
                self._journal.checkpoint(self.engine.state())
                break
        self._engine_drops = dict(self.engine.dropped)
        self._unsaved_seconds = perf_counter() - started
        self.engine.alarms.drain()
        self.alarms.agree_with(self.engine.alarms.active)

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

    def _believable(self, samples: Samples, arrival: int, latest: int) -> Samples:
        max_skew = self.recipe.settings.max_skew
        wrong = unbelievable(samples, latest + max_skew)
        if "clock" in self.alarms.active:
            self._wrong_clocks -= _names(samples[~wrong])
        if wrong.any():
            example = describe_stamp(samples, wrong, arrival)
            self._drop(self.name, "wrong_clock", int(wrong.sum()), example)
            self._wrong_clocks = set([*_names(samples[wrong]), *self._wrong_clocks][:1000])
            self.alarms.set(
                "clock",
                f"{example}. Samples over {format_duration(max_skew)} ahead, or from before 1980, are "
                "refused. Set the gateway's or this host's clock, or the unit's timezone.",
            )
            return samples[~wrong]
        if not self._wrong_clocks:
            self.alarms.clear("clock")
        return samples

    def _count_engine_drops(self, samples: Samples) -> None:
        for reason, total in self.engine.dropped.items():
            if count := total - self._engine_drops.get(reason, 0):
                self._engine_drops[reason] = total
                self._drop(self.name, reason, count, _span(samples))

    def _mention_lead_in(self) -> None:
        bundle, newest = self.recipe.bundle, self.engine.newest_step
        if bundle and newest is not None and not self._told_of_lead_in:
            self._told_of_lead_in = True
            if newest < (start := bundle.manifest.trained_until):
                log.info("Estimates begin where training ended", unit=self.name, time=format_time(start))


def _names(samples: Samples) -> set[str]:
    return {samples.names[tag] for tag in set(samples.tag.tolist())}


def _span(samples: Samples) -> str:
    first, last = (
        f"{samples.names[samples.tag[row]]!r} at {format_time(samples.time[row])}" for row in (0, -1)
    )
    return f"in the batch from {first} to {last}"
