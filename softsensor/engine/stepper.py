"""Turns released samples into steps: the part of the engine that training shares."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softsensor.domain.durations import DAY, HOUR
from softsensor.domain.samples import Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.buckets import run_starts
from softsensor.engine.held import Held
from softsensor.engine.intake import Intake, Release
from softsensor.engine.readings import Arrivals, Readings
from softsensor.engine.running import CELL, Running
from softsensor.engine.spec import LATE_STEPS, REVISION_SPAN, UnitSpec
from softsensor.engine.state import Parts, Stateful, decode, encode
from softsensor.engine.steps import StepTable, step_of
from softsensor.engine.tags import Tags

_STRETCH = 1024  # steps that close in one go


@dataclass(frozen=True)
class Closure:
    """Steps (closed, through] have closed."""

    through: int
    steps: Ints  # those of them in which the unit was not silent
    arrivals: dict[str, Arrivals]  # by target


class Stepper(Stateful):
    SAVED = ("intake", "held", "running", "table", "readings", "occupied", "step")

    def __init__(
        self, spec: UnitSpec, tags: Tags, alarms: Alarms, inputs: Sequence[str] = (), depth: int = 0
    ) -> None:
        """`depth` is how many steps of the inputs the model looks back on."""
        self._spec, self._tags, self._alarms = spec, tags, alarms
        self.step = spec.step
        flags = {name for target in spec.targets.values() for name in target.companions}
        self.held = Parts(
            {name: Held(tag.max_age) for name, tag in spec.tags.items() if tag.on_change or name in flags}
        )
        self.intake = Intake(spec, tags, inputs, alarms)
        self.table = StepTable(spec, tags, self.held)
        self.running = Running(spec, self.held)
        self.readings = Parts({name: Readings(spec, name, self.table, self.running) for name in spec.targets})
        # Steps that hold a sample, and are open or still reach into open ones.
        self.occupied: list[int] = []
        # Of the declared tags alone: a restart knows more of the others than a first start.
        declared = map(spec.tag, [*spec.targets, *spec.tags])
        self.pace = min(tag.max_age if tag.on_change else tag.cadence for tag in declared)
        lag = max(map(spec.lag, spec.targets))
        self._depth = max(depth, lag, LATE_STEPS) + 2 * int(tags.max_age.max()) // spec.step + 2

    def load(self, saved: dict[str, Any]) -> None:
        if saved["step"] == self.step:
            super().load(saved)
        else:  # tables of another step mean nothing here
            super().load(decode(encode(self)) | {key: saved[key] for key in ("intake", "held", "running")})

    def admit(self, release: Release) -> Samples:
        """Puts the samples into their steps, and returns them with their readings judged and converted."""
        samples, column = release.samples, self._tags.column
        self._forget(release.closed)
        if not len(samples):
            return samples
        for name, signal in self.held.items():
            rows = samples.rows_of(column[name])
            signal.add(samples.time[rows], samples.value[rows])
        if tag := self.running.tag:
            rows, early = samples.rows_of(column[tag]), self._spec.tag(tag).stamp == "end"
            self.running.add(samples.time[rows] - early, samples.value[rows])
        places = {name: samples.rows_of(column[name]) for name in self._spec.targets}
        for name, rows in places.items():
            target = self._spec.targets[name]
            for condition in target.invalid_when:
                invalid = self.held[condition.tag].met(condition, samples.time[rows], target.settle)
                samples.value[rows[invalid]] = np.nan
        steps = step_of(samples.time, self.step)
        self.table.take(steps, samples)  # unconverted, so that step means can be fed again
        for name, rows in places.items():
            if conversion := self._spec.targets[name].conversion:
                beside = {tag: self.held[tag].at(samples.time[rows]) for tag in conversion.tags}
                samples.value[rows] = conversion.apply(samples.value[rows], beside)
            self.readings[name].add(samples.time[rows], samples.value[rows])
        still_open = steps[release.late :]
        self.occupied = sorted({*self.occupied, *still_open[run_starts(still_open)].tolist()})
        return samples

    def close(self, release: Release) -> Iterator[Closure]:
        """In stretches of bounded length, so that a gap costs nothing."""
        if release.through <= release.closed:
            return
        # Between the samples of a unit that reports less often than it steps, there are steps all the same.
        reach = max(self.pace // self.step, 1)
        steps = np.array(self.occupied[: bisect(self.occupied, release.through)], np.int64)
        del self.occupied[: bisect(self.occupied, release.through + 1 - reach)]
        if reach > 1:
            steps = np.unique(steps[:, None] + np.arange(reach))
            steps = steps[(steps > release.closed) & (steps <= release.through)]
        closed = release.closed
        while closed < release.through:
            count = int(steps.searchsorted(steps[0] + _STRETCH)) if len(steps) else 0
            stretch, steps = steps[:count], steps[count:]
            through = int(stretch[-1]) if len(steps) else release.through
            arrivals = {
                name: readings.close(closed, through, stretch, self._alarms)
                for name, readings in self.readings.items()
            }
            yield Closure(through, stretch, arrivals)
            closed = through

    def compact(self) -> None:
        for name, signal in self.held.items():
            if not self._spec.tag(name).on_change:  # an outlook may read a day of those at each step
                signal.compact(self.intake.closed_time - 2 * HOUR)

    def _forget(self, closed: int) -> None:
        self.table.forget(closed - self._depth)
        for readings in self.readings.values():
            readings.forget(closed - self._depth - REVISION_SPAN // self.step)
        self.running.cells.forget(((closed - self._depth) * self.step - REVISION_SPAN - DAY) // CELL)
        for signal in self.held.values():
            signal.forget((closed - self._depth) * self.step - REVISION_SPAN)
