"""One target's readings, moved back by its delay into the steps that they describe."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from softsensor.domain.durations import MINUTE
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.buckets import Series, run_lengths, run_starts
from softsensor.engine.clock import NEVER
from softsensor.engine.doubt import Doubt, Habits, Verdict
from softsensor.engine.lessons import in_turn
from softsensor.engine.running import Running
from softsensor.engine.spec import LATE_STEPS, UnitSpec
from softsensor.engine.state import Stateful
from softsensor.engine.steps import StepTable, step_of

_Open = tuple[float, int, int, int]  # of a step's readings: their sum and count, the first and last stamp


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

    @property
    def due(self) -> Ints:
        """The first step whose estimate may use each: never the one that it describes."""
        return np.maximum(self.at, self.step + 1)


class _Judge(Stateful):
    """Follows readings that come in the order of their steps."""

    SAVED = ("doubt", "step", "onset", "fault")

    def __init__(self, interval: int, habits: Habits) -> None:
        self._habits = habits
        self.doubt = Doubt(interval, habits)
        self.step = NEVER  # of the last one
        self.onset = 0  # the stamp from which a fault that is recognised now would count
        self.fault = ""

    def judge(self, at: int, step: int, readings: _Open, faults: list[Fault]) -> Verdict:
        total, count, first, last = readings
        reading = total / count
        verdict, self.step = self.doubt.judge(reading), step
        if self.doubt.at_onset:
            self.onset = first
        if verdict.faulty:
            since = first if self.fault == verdict.value else min(self.onset, first)
            faults.append(Fault(at, since, last, verdict.value, high=reading > self._habits.high))
        self.fault = verdict.value if verdict.faulty else ""
        return verdict


class Readings(Stateful):
    SAVED = ("believed", "estimates", "habits", "live", "late", "open", "judged", "last_good")

    def __init__(self, spec: UnitSpec, name: str, table: StepTable, running: Running) -> None:
        self._table, self._running = table, running
        self._name, self._step, self._alarm = name, spec.step, f"analyser/{name}"
        self._delay, self._lag = spec.targets[name].delay, spec.lag(name)
        self._patience = max(spec.tag(name).max_age // spec.step, 1)
        self._alarm_after = max(self._patience, 5 * MINUTE // spec.step)
        self.believed = Series()
        self.estimates = Series()  # as issued
        self._interval, self.habits = max(spec.tag(name).cadence, spec.step), Habits()
        self.live, self.late = _Judge(self._interval, self.habits), _Judge(self._interval, self.habits)
        self.open: dict[int, _Open] = {}  # by step
        self.judged = Series()  # marks the steps that have had their turn
        self.last_good = NEVER  # the step at which a believable reading last came

    def add(self, time: Ints, value: Floats) -> None:
        """`time` is in order."""
        if (missing := np.isnan(value)).any():
            time, value = time[~missing], value[~missing]
        if not len(time):
            return
        steps = step_of(time - self._delay, self._step)
        starts = run_starts(steps)
        counts = run_lengths(starts, len(time))
        parts = steps[starts], np.add.reduceat(value, starts), counts, time[starts], time[starts + counts - 1]
        for step, total, count, first, last in zip(*[part.tolist() for part in parts], strict=True):
            if known := self.open.get(step):
                self.open[step] = (
                    known[0] + total,
                    known[1] + count,
                    min(known[2], first),
                    max(known[3], last),
                )
            else:
                self.open[step] = total, count, first, last

    def close(self, closed: int, through: int, steps: Ints, alarms: Alarms) -> Arrivals:
        """Judges the readings that are complete once steps (closed, through] have closed."""
        times, running = steps.tolist(), self._table.running_at(steps).tolist()
        described, complete = self._take_complete(closed, through)
        at = np.maximum(described + self._lag, closed + 1)
        moments, about, down = at.tolist(), described.tolist(), []
        verdicts: list[Verdict] = []
        faults: list[Fault] = []
        for turn, row in in_turn(at.searchsorted(steps, side="right"), len(at)):
            for place in turn:
                verdicts.append(self._judge(moments[place], about[place], complete[place], faults))
            if row is not None:
                down.append(self._watch(times[row], running[row], alarms))
        values = np.array([total / count for total, count, _, _ in complete])
        teaches = np.array([verdict is Verdict.BELIEVED for verdict in verdicts], bool)
        if faults:
            sound = np.array([not verdict.faulty for verdict in verdicts])
            at, described, values, teaches = at[sound], described[sound], values[sound], teaches[sound]
        self.believed.put(described, values)
        return Arrivals(at, described, values, teaches, faults, np.array(down, bool))

    def forget(self, before: int) -> None:
        for table in (self.believed, self.estimates, self.judged):
            table.forget(before)

    def _take_complete(self, closed: int, through: int) -> tuple[Ints, list[_Open]]:
        """The steps whose readings are all in, but for those that are off or have had their turn."""
        steps = np.array(sorted(step for step in self.open if step + self._lag <= through), np.int64)
        taken = [self.open.pop(step) for step in steps.tolist()]
        old = int(steps.searchsorted(closed - max(self._lag, LATE_STEPS), side="right"))
        ran = self._table.running_at(steps[old:])
        if old:
            ran = np.concatenate([self._running.throughout(steps[:old]), ran])
        wanted = ran & np.isnan(self.judged.at(steps))
        self.judged.put(steps, np.ones(len(steps)))
        return steps[wanted], list(compress(taken, wanted.tolist()))

    def _judge(self, at: int, step: int, readings: _Open, faults: list[Fault]) -> Verdict:
        """What has been overtaken is judged apart, so that it casts no doubt on the present."""
        if step > self.live.step:
            verdict = self.live.judge(at, step, readings, faults)
            self.last_good = self.last_good if verdict.faulty else at
            return verdict
        if not 0 < step - self.late.step <= self._alarm_after:
            self.late = _Judge(self._interval, self.habits)
        return self.late.judge(at, step, readings, faults)

    def _watch(self, step: int, running: bool, alarms: Alarms) -> bool:
        """Whether the analyser is down. A short hole shows in the status; a longer one raises the alarm."""
        if self.last_good == NEVER or not running:
            self.last_good = step + (self._lag if running else 0)
        silent = step - self.last_good
        raised = running and (bool(self.live.fault) or silent > self._alarm_after)
        if raised != (self._alarm in alarms.active):
            trouble = self.live.fault or "has sent no valid reading"
            message = f"The {self._name} analyser {trouble}. Nothing is learned from it. Check the analyser."
            over = f"The {self._name} analyser reads again." if running else "The unit is off."
            alarms.set(self._alarm, raised, step * self._step, message if raised else over)
        return bool(self.live.fault) or silent >= self._patience
