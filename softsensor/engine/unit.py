"""The engine of one unit. The daemon, the backtest and training all go through it.

Its whole input is a sequence of samples and ticks. The same sequence gives the same records however it is
cut into batches, and a record labelled t depends on nothing stamped later.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from softsensor.domain.durations import SECOND, format_duration, to_datetime
from softsensor.domain.records import Record, StepMeans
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

_SHORTEST_SILENCE = 30 * SECOND
_MODEL_ALARMS = ("drift/", "input/")
_TARGET_ALARMS = ("analyser/", "hurst_regime/", "limit_")


class Engine(Stateful):
    SAVED = ("alarms", "stepper", "averages", "hurst", "regimes")

    def __init__(self, spec: UnitSpec, model: Model | None = None, step_means: bool = True) -> None:
        """Without `step_means`, those records are not made."""
        self.spec, self.model, self._step_means = spec, model, step_means
        self._assemble(Tags(spec))

    def feed(self, samples: Samples) -> list[Record]:
        if len(samples) and "silence" in self.alarms.active:
            self.alarms.set("silence", False, self._now + self._patience + 1, "Samples arrive again.")
        return self._process(self.stepper.intake.feed(samples))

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
            self.sensor.first_step = -(-time // self.spec.step)

    def state(self) -> bytes:
        sensor = {"sensor": self.sensor, "model": self._model_key}
        return encode(self.dump() | sensor | {"tags": self._tags.names})

    def restore(self, state: bytes) -> None:
        """Under another model, what was learned is dropped, and windows and averages are kept."""
        try:
            saved = decode(state)
            self._assemble(Tags(self.spec, saved["tags"]))
            self.load(saved)
            if self.sensor and saved["model"] == self._model_key:
                self.sensor.load(saved["sensor"])
            else:
                self._clear_alarms(name for name in self.alarms.active if name.startswith(_MODEL_ALARMS))
        except (msgspec.DecodeError, KeyError, TypeError, IndexError) as error:
            raise ValueError(f"the engine's state is damaged: {error!r}") from error
        watched = {f"{kind}/{name}" for name in self.spec.targets for kind in ("analyser", "hurst_regime")}
        watched |= {name for watch in self.averages.watches.values() for name in watch.alarm_names}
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
        records: list[Record] = []
        for release in releases:
            samples = self.stepper.admit(release)
            self.averages.add(samples)
            late = step_of(samples.time[: release.late], self.spec.step)
            records += self._means(np.unique(late[late > release.closed - LATE_STEPS]))
            for closure in self.stepper.close(release):
                records += self._close(closure)
            if release.through == release.closed > NEVER:
                records += self.averages.close(release.closed * self.spec.step)
        return [*records, *self.alarms.drain()]

    def _close(self, closure: Closure) -> list[Record]:
        records: list[Record] = [*self._means(closure.steps)]
        predictions = None
        if self.sensor:
            predictions, predicted = self.sensor.run(closure)
            records += predicted
        records += self.averages.run(closure, predictions)
        for name, came in closure.arrivals.items():
            exponents = self.hurst[name].update(came)
            self.regimes[name].update(exponents)
            records += exponents
        return records

    def _means(self, steps: Ints) -> list[StepMeans]:
        if not (self._step_means and len(steps)):
            return []
        table = by_stretch(steps, self.stepper.table.step_means).tolist()
        return [
            StepMeans(
                to_datetime(step * self.spec.step),
                {name: mean for name, mean in zip(self._tags.names, means, strict=True) if mean == mean},
            )
            for step, means in zip(steps.tolist(), table, strict=True)
        ]
