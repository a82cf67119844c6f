"""Puts judged samples into their steps, and hands those on as they close."""

from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from heapq import merge
from types import MappingProxyType

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.spec import LATE_STEPS, REVISION_SPAN, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.steps.readings import DelayAlignment, Readings
from softsensor.engine.steps.table import StepTable
from softsensor.engine.tables.arrays import by_stretch, run_starts, step_of
from softsensor.engine.validity.long_invalid import InvalidWatch
from softsensor.engine.validity.screening import JudgedSamples, Screening
from softsensor.engine.values import Value

_STRETCH = 1024  # steps that close in one go


class ClosedSteps(Value, frozen=True):
    """Steps up to `through` have closed. The tables have a row for each step from `origin` on."""

    through: int
    steps: Ints  # those of them in which the unit was not silent
    readings: Mapping[str, Readings]  # by target
    origin: int
    inputs: Floats  # [rows, the model's inputs]
    believed: Floats  # [rows, targets]: readings, in the steps that they describe
    running: Bools  # ends with the same step as the others, but reaches back to any reading that counts

    def ran(self, steps: Ints) -> Bools:
        return self.running[steps - (self.origin + len(self.inputs) - len(self.running))]


class Steps:
    def __init__(
        self,
        spec: UnitSpec,
        tags: Tags,
        screening: Screening,
        state: schema.Steps,
        alarms: Alarms,
        inputs: Sequence[str],
        depth: int,
    ) -> None:
        """`depth` is how many steps of the `inputs` a model looks back on."""
        self._spec, self._tags, self._state, self._running = spec, tags, state, screening.running
        self._inputs, self._depth, self._kept = inputs, depth, spec.steps_kept(depth)
        self.table = StepTable(tags, state, screening.signals)
        self._invalid = InvalidWatch(spec, screening.signals, screening.invalid_since, alarms)
        self._in_steps = partial(self._running.in_steps, means=self.table.inputs)
        self._last_asked: dict[int, bool] = {}
        state.readings = schema.for_each(spec.targets, state.readings, schema.Readings)
        self.targets = {
            name: DelayAlignment(spec, name, state.readings, tags, self.table.inputs, alarms)
            for name in state.readings
        }

    def add(self, judged: JudgedSamples) -> Ints:
        """Gives the closed steps whose means have changed."""
        samples, state = judged.samples, self._state
        steps = step_of(samples.time, self._spec.step)
        self.table.forget(judged.closed - self._kept)
        self.table.add(steps, samples.tag, judged.unconverted.value, len(self._tags))
        for name, target in self.targets.items():
            rows = samples.rows_of(self._tags.column[name])
            target.forget(judged.closed - self._kept - REVISION_SPAN // self._spec.step)
            target.add(samples.time[rows], samples.value[rows])
        steps = steps[run_starts(steps)]
        late = int(steps.searchsorted(judged.closed, side="right"))
        state.occupied = sorted({*state.occupied, *steps[late:].tolist()})
        return steps[steps.searchsorted(judged.closed - LATE_STEPS, side="right") : late]

    def close(self, closed: int, through: int) -> Iterator[ClosedSteps]:
        """Steps (closed, through], in stretches of bounded length, so that a gap costs nothing."""
        if through <= closed:
            return
        # Between the samples of a unit that reports less often than it steps, there are steps all the same.
        reach, occupied = max(self._spec.pace // self._spec.step, 1), self._state.occupied
        steps = np.array(occupied[: bisect(occupied, through)], np.int64)
        del occupied[: bisect(occupied, through + 1 - reach)]
        if reach > 1:
            steps = np.unique(steps[:, None] + np.arange(reach))
            steps = steps[(steps > closed) & (steps <= through)]
        while closed < through:
            count = int(steps.searchsorted(steps[0] + _STRETCH)) if len(steps) else 0
            stretch, steps = steps[:count], steps[count:]
            last = int(stretch[-1]) if len(steps) else through
            yield self._closed(closed, last, stretch)
            closed = last

    def ran_in(self, step: int) -> bool:
        """Worked out once a step, as a page asks again and again."""
        if step not in self._last_asked:
            self._last_asked = {step: bool(self._in_steps(step, step + 1)[0])}
        return self._last_asked[step]

    def _closed(self, closed: int, through: int, steps: Ints) -> ClosedSteps:
        first, last = (int(steps[0]), int(steps[-1])) if len(steps) else (through, through)
        found: dict[str, Readings] = {}
        origin = first - max(map(self._spec.reach, self.targets))
        running = self._in_steps(origin, last + 1)

        def in_steps(start: int, stop: int) -> Bools:
            known = origin <= start and stop <= last + 1
            return running[start - origin : stop - origin] if known else self._in_steps(start, stop)

        def judge(name: str) -> Iterator[int]:
            ran = partial(self._ran, in_steps, closed - self._spec.reach(name))
            found[name] = yield from self.targets[name].close(closed, through, steps, ran)

        deque(merge(*map(judge, self.targets)), maxlen=0)
        readings = {name: found[name] for name in self.targets}
        self._invalid.watch(steps, running[steps - last - 1])
        span = first - self._depth, last + 1
        believed = np.array([target.believed.read(*span) for target in self.targets.values()]).T
        inputs = self.table.inputs(self._inputs, *span)
        return ClosedSteps(through, steps, MappingProxyType(readings), span[0], inputs, believed, running)

    def _ran(self, in_steps: Callable[[int, int], Bools], oldest: int, steps: Ints) -> Bools:
        old = int(steps.searchsorted(oldest, side="right"))
        recent = by_stretch(steps[old:], in_steps)
        return np.concatenate([self._running.in_old_steps(steps[:old]), recent]) if old else recent
