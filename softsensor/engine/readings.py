"""One target's readings, moved back by its delay into the steps that they describe."""

from dataclasses import dataclass

import numpy as np

from softsensor.domain.durations import MINUTE
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.buckets import Buckets
from softsensor.engine.clock import NEVER
from softsensor.engine.doubt import Doubt, Verdict
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Stateful
from softsensor.engine.steps import StepTable, step_of


@dataclass(frozen=True)
class Fault:
    """Readings stamped from `first` to `last` were found faulty at step `at`."""

    at: int
    first: int
    last: int
    reason: str
    high: bool  # a high reading may be real, so it still counts


@dataclass(frozen=True)
class Arrivals:
    """What became known of a target while some steps closed."""

    at: Ints  # the step at which each believed reading was complete
    step: Ints  # the step that it describes
    value: Floats
    teaches: Bools  # an outlying reading counts and is scored, but nothing is learned from it
    faults: list[Fault]
    down: Bools  # for each of the closed steps


class Readings(Stateful):
    SAVED = ("believed", "estimates", "doubt", "open", "judged", "last_good", "onset", "fault")

    def __init__(self, spec: UnitSpec, name: str) -> None:
        self._name, self._step, self._delay, self._lag = (
            name,
            spec.step,
            spec.targets[name].delay,
            spec.lag(name),
        )
        self._patience = max(spec.tag(name).max_age // spec.step, 1)
        self._alarm_after = max(self._patience, 5 * MINUTE // spec.step)
        self.believed = Buckets()
        self.estimates = Buckets()  # as issued
        self.doubt = Doubt(max(spec.tag(name).cadence, spec.step))
        self.open: dict[int, list[float]] = {}  # by step: sum, count, first and last stamp
        self.judged = Buckets()  # marks the steps that have had their turn
        self.last_good = NEVER  # the step at which a believable reading last came
        self.onset = 0  # the stamp from which a fault that is recognised now would count
        self.fault = ""

    def add(self, time: Ints, value: Floats) -> None:
        """`time` is in order."""
        good = ~np.isnan(value)
        time, value = time[good], value[good]
        steps, first, counts = np.unique(
            step_of(time - self._delay, self._step), return_index=True, return_counts=True
        )
        if not len(steps):
            return
        parts = steps, np.add.reduceat(value, first), counts, time[first], time[first + counts - 1]
        for step, total, count, start, end in zip(*(part.tolist() for part in parts), strict=True):
            known = self.open.get(step, (0.0, 0, start, end))
            self.open[step] = [known[0] + total, known[1] + count, min(known[2], start), max(known[3], end)]

    def close(self, closed: int, through: int, steps: Ints, table: StepTable, alarms: Alarms) -> Arrivals:
        """Judges the readings that are complete once steps (closed, through] have closed."""
        due = [step for step in sorted(self.open) if step + self._lag <= through]
        due_steps = np.array(due, np.int64)
        running, unjudged = table.running_at(due_steps), np.isnan(self.judged.at(due_steps))
        self.judged.put(due_steps[unjudged], np.ones(int(unjudged.sum())))
        events = [
            (max(step + self._lag, closed + 1), False, step, on, new)
            for step, on, new in zip(due, running.tolist(), unjudged.tolist(), strict=True)
        ]
        events += [
            (n, True, n, on, True)
            for n, on in zip(steps.tolist(), table.running_at(steps).tolist(), strict=True)
        ]
        believed: list[tuple[int, int, float, bool]] = []
        faults: list[Fault] = []
        down = []
        for at, is_step, step, on, new in sorted(events):
            if is_step:
                down.append(self._watch(at, on, alarms))
                continue
            total, count, first, last = self.open.pop(step)
            if on and new:
                verdict = self._judge(at, total / count, int(first), int(last), faults)
                if not verdict.faulty:
                    believed.append((at, step, total / count, verdict is Verdict.BELIEVED))
        at_steps, described, values, teaches = np.array(believed).reshape(-1, 4).T
        self.believed.put(described.astype(np.int64), values)
        return Arrivals(
            at_steps.astype(np.int64),
            described.astype(np.int64),
            values,
            teaches > 0,
            faults,
            np.array(down, bool),
        )

    def forget(self, before: int) -> None:
        for table in (self.believed, self.estimates, self.judged):
            table.forget(before)

    def _judge(self, at: int, reading: float, first: int, last: int, faults: list[Fault]) -> Verdict:
        verdict = self.doubt.judge(reading)
        if self.doubt.at_onset:
            self.onset = first
        if verdict.faulty:
            since = first if self.fault == verdict.value else min(self.onset, first)
            faults.append(Fault(at, since, last, verdict.value, high=reading > self.doubt.habits.high))
            self.fault = verdict.value
        else:
            self.fault, self.last_good = "", at
        return verdict

    def _watch(self, step: int, running: bool, alarms: Alarms) -> bool:
        """Whether the analyser is down. A short hole shows in the status; a longer one raises the alarm."""
        if self.last_good == NEVER or not running:
            self.last_good = step + (self._lag if running else 0)
        name, silent = f"analyser/{self._name}", step - self.last_good
        raised = running and (bool(self.fault) or silent > self._alarm_after)
        if raised != (name in alarms.active):
            trouble = self.fault or "has sent no valid reading"
            message = f"The {self._name} analyser {trouble}. Nothing is learned from it. Check the analyser."
            over = f"The {self._name} analyser reads again." if running else "The unit is off."
            alarms.set(name, raised, step * self._step, message if raised else over)
        return bool(self.fault) or silent >= self._patience
