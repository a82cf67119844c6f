"""One target's readings, moved back by its delay into the steps that they describe."""

from collections.abc import Callable, Generator, Mapping, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from softsensor.domain.durations import MINUTE
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.steps.references import References, Result
from softsensor.engine.tables.arrays import in_turn, run_lengths, run_starts, step_of
from softsensor.engine.tables.blocks import Series
from softsensor.engine.validity.analyser import FAULT_TEXTS, Fault, FaultDetector, Verdict
from softsensor.engine.validity.other_tags import OtherTags
from softsensor.engine.values import NEVER, Value


class Readings(Value, frozen=True):
    """What became known of a target while some steps closed. Values are before any factor."""

    at: Ints  # the step at which each believed reading was complete
    step: Ints  # the step that it describes
    value: Floats
    uncertainty: Floats  # standard, in the target's units. 0 where none is stated, as for an analyser
    teaches: Bools  # an outlying reading counts and is scored, but nothing is learned from it
    faults: tuple[Fault, ...]
    down: Bools  # for each of the closed steps
    doubted: Bools  # likewise: the newest reading is at an unusual level that may yet prove false
    results: Mapping[int, int] = {}  # the rows that are lab results, each with the first step of its span

    @property
    def due(self) -> Ints:
        """The first step whose estimate may use each: never the one that it describes."""
        return np.maximum(self.at, self.step + 1)

    def with_results(self, results: list[Result]) -> "Readings":
        if not results:
            return self
        at, first, last, value, uncertainty = map(np.array, zip(*results, strict=True))
        rows = self.at.searchsorted(at, side="right")
        new = {"at": at, "step": last, "value": value, "uncertainty": uncertainty}
        new["teaches"] = np.ones(len(at), bool)
        columns = {name: np.insert(getattr(self, name), rows, column) for name, column in new.items()}
        places = (rows + np.arange(len(rows))).tolist()
        return replace(self, **columns, results=dict(zip(places, first.tolist(), strict=True)))


class DelayAlignment:
    def __init__(
        self,
        spec: UnitSpec,
        name: str,
        states: dict[str, schema.Readings],
        tags: Tags,
        means: Callable[[Sequence[str], int, int], Floats],
        alarms: Alarms,
    ) -> None:
        """`states` are those of all targets. `means` reads the table of steps."""
        state, interval = states[name], max(spec.tag(name).cadence, spec.step)
        self._name, self._step, self._state, self._alarms = name, spec.step, state, alarms
        self._target, self._delay, self._lag = spec.targets[name], spec.targets[name].delay, spec.lag(name)
        self._label = spec.label(name)
        self._patience = max(spec.tag(name).max_age // spec.step, 1)
        self._alarm_after = max(self._patience, 5 * MINUTE // spec.step)
        self._spacing, self._reach = spec.spacing(name), spec.reach(name)
        self._stamps_span = spec.step - min(spec.tag(name).cadence, spec.step)
        self._converts_by_oxygen = bool(self._target.conversion and self._target.conversion.oxygen)
        others = OtherTags(spec, name, tags, means, self._believed_so_far, states)
        self._detector = FaultDetector(interval, state.baseline, others)
        self._unstored: dict[int, float] = {}  # believed readings, by step
        self.believed, self._judged = Series(state.believed), Series(state.judged)
        self._references = References(spec, name, self.believed, state.compared)

    def add(self, time: Ints, value: Floats) -> None:
        """`time` is in order."""
        time, value = time[~np.isnan(value)], value[~np.isnan(value)]
        steps = step_of(time - self._delay, self._step)
        starts = run_starts(steps)
        counts = run_lengths(starts, len(time))
        parts = steps[starts], np.add.reduceat(value, starts), counts, time[starts], time[starts + counts - 1]
        for step, total, count, first, last in zip(*[part.tolist() for part in parts], strict=True):
            known = self._state.open.setdefault(step, schema.OpenStep(0.0, 0, first, last))
            known.total, known.count = known.total + total, known.count + count
            known.first, known.last = min(known.first, first), max(known.last, last)

    def close(
        self, closed: int, through: int, steps: Ints, ran: Callable[[Ints], Bools]
    ) -> Generator[int, None, Readings]:
        """Judges the readings that are complete once steps (closed, through] have closed.

        It yields the step of each piece of work before doing it, so that targets can take turns: what one
        finds out about the analyser serves the others from that step on.
        """
        described, complete = self._take_complete(through, ran)
        at = np.maximum(described + self._lag, closed + 1)
        times, running, moments, about = steps.tolist(), ran(steps).tolist(), at.tolist(), described.tolist()
        vouched = self._target.marked(np.array([each.last for each in complete], np.int64))[0].tolist()
        sampled = self._sampled_the_stack(steps, ran)
        verdicts, faults, down, doubted = [], [], [], []
        for turn, row in in_turn(at.searchsorted(steps, side="right"), len(at)):
            for place in turn:
                yield moments[place]
                verdicts.append(self._judge(moments[place], about[place], complete[place], vouched[place]))
                if isinstance(verdict := verdicts[-1], Fault):
                    faults.append(verdict)
                else:
                    self._unstored[about[place]] = complete[place].total / complete[place].count
            if row is not None:
                yield times[row]
                faults += self._judge_silence(times[row]) if sampled[row] else ()
                down.append(self._watch(times[row], running[row]))
                live = self._state.live
                doubted.append(bool(live.far) and not live.accepted)
        self._store()
        sound = np.array([isinstance(verdict, str) for verdict in verdicts], bool)
        values = np.array([each.total / each.count for each in complete])[sound]
        teaches = np.array([verdict == "believed" for verdict in verdicts], bool)[sound]
        uncertainty, flags = np.zeros(len(values)), np.array([down, doubted], bool)
        read = Readings(at[sound], described[sound], values, uncertainty, teaches, tuple(faults), *flags)
        read = read.with_results(self._references.close(steps))
        self._state.taught += int(np.count_nonzero(read.teaches))
        return read

    @property
    def taught(self) -> int:
        return self._state.taught

    def silent_for(self, step: int) -> int:
        """The steps since a reading was last believed."""
        return step - self._state.last_good

    def is_down(self, step: int) -> bool:
        silent = self.silent_for(step) >= self._patience
        return self._target.analyser and (bool(self._state.live.fault) or silent)

    def forget(self, before: int) -> None:
        self.believed.forget(before)
        self._judged.forget(before)

    def _store(self) -> None:
        self.believed.put(np.array([*self._unstored], np.int64), np.array([*self._unstored.values()]))
        self._unstored = {}

    def _believed_so_far(self, start: int, stop: int) -> Floats:
        self._store()
        return self.believed.read(start, stop)

    def _sampled_the_stack(self, steps: Ints, ran: Callable[[Ints], Bools]) -> list[bool]:
        """Where a reading that is missing for want of a conversion would have been judged."""
        if not self._converts_by_oxygen:
            return [False] * len(steps)
        return list(ran(steps) & ran(steps - self._lag) & ~self._target.marked(steps * self._step)[0])

    def _judge_silence(self, step: int) -> list[Fault]:
        if step < self._state.live.step + self._lag + self._spacing:
            return []
        end = step * self._step
        fault = self._detector.judge_silence(self._state.live, step, end - self._stamps_span, end)
        return [fault] if fault else []

    def _take_complete(
        self, through: int, ran: Callable[[Ints], Bools]
    ) -> tuple[Ints, list[schema.OpenStep]]:
        """The steps whose readings are all in, but for those that are off or have had their turn."""
        steps = np.array(sorted(step for step in self._state.open if step + self._lag <= through), np.int64)
        taken = [self._state.open.pop(step) for step in steps.tolist()]
        wanted = ran(steps) & np.isnan(self._judged.at(steps))
        self._judged.put(steps, np.ones(len(steps)))
        return steps[wanted], list(compress(taken, wanted.tolist()))

    def _judge(self, at: int, step: int, readings: schema.OpenStep, vouched: bool) -> Verdict:
        """What has been overtaken is judged apart, so that it casts no doubt on the present."""
        state = self._state
        if vouched:  # a person has marked it valid
            run = self._detector.believe(step, readings)
            if step > state.live.step:
                state.live, state.last_good = run, at
            return "believed"
        stamped = -(-readings.last // self._step)
        recent = stamped if at - stamped < self._reach // 2 else None
        if step > state.live.step:
            verdict = self._detector.judge(state.live, at, step, readings, recent)
            state.last_good = state.last_good if state.live.fault else at
            return verdict
        if not 0 < step - state.late.step <= self._alarm_after:
            state.late = schema.Detector()
        return self._detector.judge(state.late, at, step, readings, recent)

    def _watch(self, step: int, running: bool) -> bool:
        """Whether the analyser is down. A short hole shows in the status; a longer one raises the alarm."""
        state, alarm, fault = self._state, f"analyser/{self._name}", self._state.live.fault
        if state.last_good == NEVER or not running:
            state.last_good = step + (self._lag if running else 0)
        silent = step - state.last_good
        raised = running and self._target.analyser and (bool(fault) or silent > self._alarm_after)
        if raised != (alarm in self._alarms.active):
            trouble = FAULT_TEXTS[fault] if fault else "has sent no valid reading"
            message = f"The {self._label} analyser {trouble}. Nothing is learned from it. Check the analyser."
            over = f"The {self._label} analyser reads again." if running else "The unit is off."
            self._alarms.set(alarm, raised, step * self._step, message if raised else over)
        return self.is_down(step)
