"""The engine of one unit. The daemon, the backtest and training all go through it.

Its whole input is a sequence of samples and ticks. The same sequence gives the same records however it is
cut into batches, and a record labelled t depends on nothing stamped later.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import Any

import msgspec
import numpy as np

from softsensor.domain.durations import SECOND, format_duration, to_datetime
from softsensor.domain.records import Estimate, Record, StepMeans
from softsensor.domain.samples import Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.averages import Averages
from softsensor.engine.buckets import by_stretch
from softsensor.engine.clock import NEVER
from softsensor.engine.intake import Release
from softsensor.engine.model import Model
from softsensor.engine.regime import RegimeWatch
from softsensor.engine.rolling_hurst import RollingHurst
from softsensor.engine.sensor import Sensor
from softsensor.engine.spec import LATE_STEPS, UnitSpec
from softsensor.engine.state import Parts, Stateful, decode, encode
from softsensor.engine.stepper import Closure, Stepper
from softsensor.engine.steps import step_of
from softsensor.engine.tags import Tags
from softsensor.engine.terms import Changes, changes_since, terms_of

_SHORTEST_SILENCE = 30 * SECOND
_MODEL_ALARMS = ("drift/", "input/")
_TARGET_ALARMS = ("analyser/", "hurst_regime/", "limit_")


class Engine(Stateful):
    SAVED = ("alarms", "stepper", "averages", "hurst", "regimes")

    def __init__(self, spec: UnitSpec, model: Model | None = None, step_means: bool = True) -> None:
        """Without `step_means`, those records are not made."""
        self.spec, self.model, self._step_means = spec, model, step_means
        self._unfinished: Iterator[Sequence[Record]] | None = None
        self._assemble(Tags(spec))

    def feed(self, samples: Samples) -> list[Record]:
        return self.begin(samples) + self.settle()

    def begin(self, samples: Samples) -> list[Record]:
        """Feeds the samples, but stops at the first estimates, so that they need not wait for the rest.
        If it has stopped, the engine is `unsettled`, and `settle` must be the next call."""
        if len(samples) and "silence" in self.alarms.active:
            self.alarms.set("silence", False, self._now + self._patience + 1, "Samples arrive again.")
        records: list[Record] = []
        work = self._work(self.stepper.intake.feed(samples))
        for some in work:
            records += some
            if some and type(some[0]) is Estimate:
                self._unfinished = work
                break
        return records

    def settle(self) -> list[Record]:
        work, self._unfinished = self._unfinished, None
        return [*chain.from_iterable(work or ())]

    @property
    def unsettled(self) -> bool:
        return self._unfinished is not None

    def tick(self, elapsed: int) -> list[Record]:
        """`elapsed` passed while the source was connected and nothing was queued."""
        intake = self.stepper.intake
        records = self._process(intake.tick(elapsed))
        patience = self._patience
        if intake.clock.quiet >= patience and self._now > NEVER and "silence" not in self.alarms.active:
            message = f"No sample has come for {format_duration(patience)}. Check the gateway and the topics."
            self.alarms.set("silence", True, self._now + patience, message)
            records += self._as_they_stand()
        return records

    def close_through(self, time: int) -> list[Record]:
        """Every sample stamped up to `time` has been fed."""
        return self._process(self.stepper.intake.close_through(time))

    def finish(self) -> list[Record]:
        """No more samples will come."""
        return self.close_through(self._now) + self._as_they_stand()

    def predict_from(self, time: int) -> None:
        """Steps before `time` only fill the windows."""
        if self.sensor:
            self.sensor.first_step = max(self.sensor.first_step, -(-time // self.spec.step))

    def compact(self) -> None:
        """Shrinks what is kept only for late samples, which is most of a running engine's memory."""
        self.stepper.compact()
        self.averages.others.compact(self.averages.closed)

    def state(self) -> bytes:
        sensor = {"sensor": self.sensor, "model": self._model_key}
        return encode(self.dump() | sensor | {"tags": terms_of(self.spec, self._tags.names)})

    def restore(self, state: bytes | memoryview) -> None:
        """Under another model, what was learned is dropped, and windows and averages are kept.
        Under other terms, a tag keeps what still means the same."""
        try:
            saved = decode(state)
            self._assemble(Tags(self.spec, saved["tags"]))
            changes = changes_since(saved["tags"], self.spec)
            _forget_incomparable(saved, changes)
            self.load(saved)
            self.averages.carry_on(saved["averages"], changes)
            if self.sensor and saved["model"] == self._model_key:
                self.sensor.load(saved["sensor"])
            else:
                self._clear_alarms(name for name in self.alarms.active if name.startswith(_MODEL_ALARMS))
        except (msgspec.DecodeError, KeyError, TypeError, IndexError) as error:
            raise ValueError(f"the engine's state is damaged: {error!r}") from error
        watched = {f"{kind}/{name}" for name in self.spec.targets for kind in ("analyser", "hurst_regime")}
        for outlooks in self.averages.outlooks.values():
            watched |= {name for watch in outlooks.watches.values() for name in watch.alarm_names}
        unwatched = self.alarms.active.keys() - watched
        self._clear_alarms(name for name in unwatched if name.startswith(_TARGET_ALARMS))

    @property
    def dropped(self) -> Counter[str]:
        return self.stepper.intake.dropped

    @property
    def newest_step(self) -> int | None:
        """The time of the last closed step."""
        time = self.stepper.intake.closed_time
        return None if time == NEVER else time

    def tag_times(self) -> dict[str, int]:
        newest = zip(self._tags.names, self.stepper.intake.clock.newest.tolist(), strict=True)
        return {name: time for name, time in newest if time > NEVER}

    @property
    def _now(self) -> int:
        return int(self.stepper.intake.clock.newest.max())

    @property
    def _patience(self) -> int:
        return max(3 * self.stepper.pace, _SHORTEST_SILENCE, 2 * self.spec.grace)

    @property
    def _model_key(self) -> list[Any] | None:
        return [self.model.id, self.model.horizon] if self.model else None

    def _assemble(self, tags: Tags) -> None:
        spec, model = self.spec, self.model
        self._tags, self.alarms = tags, Alarms()
        self.stepper = Stepper(spec, tags, self.alarms, *((model.inputs.names, model.depth) if model else ()))
        self.averages = Averages(spec, tags, self.stepper, self.alarms)
        self.hurst = Parts({name: RollingHurst(spec, name) for name in spec.targets})
        self.regimes = Parts(
            {name: RegimeWatch(name, spec.hurst_window, self.alarms) for name in spec.targets}
        )
        self.sensor = Sensor(spec, model, self.stepper, self.alarms) if model else None

    def _clear_alarms(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            self.alarms.set(name, False, self._now, "The model or the configuration has changed.")

    def _as_they_stand(self) -> list[Record]:
        intake = self.stepper.intake
        return [
            *self._process([intake.release(intake.closed, everything=True)]),
            *self.averages.as_they_stand(),
        ]

    def _process(self, releases: Iterable[Release]) -> list[Record]:
        return [*chain.from_iterable(self._work(releases))]

    def _work(self, releases: Iterable[Release]) -> Iterator[Sequence[Record]]:
        for release in releases:
            samples = self.stepper.admit(release)
            if release.late:
                late = step_of(samples.time[: release.late], self.spec.step)
                yield self._means(np.unique(late[late > release.closed - LATE_STEPS]))
            for closure in self.stepper.close(release):
                yield from self._close(closure, samples)
                samples = samples[:0]
            if release.through == release.closed:
                self.averages.add(samples)
                if release.closed > NEVER:
                    yield self.averages.close(release.closed * self.spec.step)
        yield self.alarms.drain()

    def _close(self, closure: Closure, new: Samples) -> Iterator[Sequence[Record]]:
        """Estimates come first. `new` are the samples that the averages have not had yet."""
        predictions = None
        if self.sensor:
            estimated, records = self.sensor.estimate(closure)
            yield records
            predictions, records = self.sensor.follow_up(estimated)
            yield records
        yield self._means(closure.steps)
        self.averages.add(new)
        yield self.averages.run(closure, predictions)
        for name, came in closure.arrivals.items():
            exponents = self.hurst[name].update(came)
            self.regimes[name].update(exponents)
            yield exponents

    def _means(self, steps: Ints) -> list[StepMeans]:
        if not (self._step_means and len(steps)):
            return []
        table, names = by_stretch(steps, self.stepper.table.step_means), self._tags.names
        times, present = (steps * self.spec.step).tolist(), (~np.isnan(table)).tolist()
        return [
            StepMeans(to_datetime(time), dict(compress(zip(names, means, strict=True), known)))
            for time, means, known in zip(times, table.tolist(), present, strict=True)
        ]


def _forget_incomparable(saved: dict[str, Any], changes: Changes) -> None:
    """Such a target starts afresh, as all that was kept of it is in another unit or of other times."""
    averages = saved["averages"]
    by_target = saved["stepper"]["readings"], averages["targets"], averages["outlooks"]
    for name in (name for name, (then, now) in changes.items() if not then.mixes_with(now)):
        for parts in (*by_target, saved["hurst"], saved["regimes"]):
            parts.pop(name, None)
