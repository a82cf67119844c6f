"""What a plant reports, and is warned by: averages, outlooks and limit alarms."""

from collections.abc import Mapping
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from softsensor.domain.durations import DAY, HOUR, MINUTE
from softsensor.domain.records import Average, Outlook, Record
from softsensor.domain.samples import Floats, Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.buckets import run_starts
from softsensor.engine.clock import NEVER
from softsensor.engine.outlooks import Outlooks
from softsensor.engine.periods import Calendar
from softsensor.engine.projection import Now
from softsensor.engine.readings import Fault
from softsensor.engine.running import CELL
from softsensor.engine.sensor import Predictions
from softsensor.engine.slots import TargetSlots
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.stepper import Closure, Stepper
from softsensor.engine.tag_averages import TagAverages
from softsensor.engine.tags import Tags
from softsensor.engine.target_averages import Outcome, TargetAverages
from softsensor.engine.terms import Changes

_GRAIN = 5 * MINUTE  # no period's border lies within one, in any zone


class Averages(Stateful):
    SAVED = ("others", "targets", "outlooks", "closed", "fixed")

    def __init__(self, spec: UnitSpec, tags: Tags, stepper: Stepper, alarms: Alarms) -> None:
        self._spec, self._tags, self._calendar = spec, tags, Calendar(spec.timezone)
        self._stepper = stepper
        self.others = TagAverages(spec, tags, stepper.held)
        self.targets, self.outlooks = Parts(), Parts()
        for name, target in spec.targets.items():
            slots = TargetSlots(spec, name, stepper)
            self.targets[name] = TargetAverages(spec, name, slots, stepper.held, self._calendar)
            if target.limits:
                self.outlooks[name] = Outlooks(spec, name, slots, stepper, alarms)
        self.closed = NEVER
        self.fixed: dict[str, int] = {}  # by tag: its earlier periods were worked out under other terms
        self._forgotten = NEVER

    def carry_on(self, saved: dict[str, Any], changes: Changes) -> None:
        """After loading `saved`, which may be from other settings."""
        if self.closed == NEVER:
            return
        hour, _ = self._calendar.around(self.closed, HOUR)
        for name, (then, now) in changes.items():
            mixed = not (now.target or then.mixes_with(now))  # then its open hour is left out
            self.fixed[name] = max(hour + HOUR * mixed, self.fixed.get(name, hour))
            if now.held_for and not len((signal := self._stepper.held[name]).time):
                time, means = self._past_of(name)
                signal.add(time[~np.isnan(means)], means[~np.isnan(means)])
        for start in [start for start in self.others.due if (start - hour) % HOUR]:
            del self.others.due[start]  # an hour of another zone
        for name, then_kept in saved["targets"].items():
            kept = self.targets.get(name)
            if kept and (name in changes or kept.ledgers.keys() - then_kept["ledgers"].keys()):
                kept.catch_up(self.closed)
        running = self._stepper.running
        if changes and running.tag and not running.cells.blocks:
            running.add(*self._past_of(running.tag))

    def add(self, samples: Samples) -> None:
        """`samples` are in the order of time."""
        self._forget()
        if not len(samples):
            return
        spec, column = self._spec, self._tags.column
        if self._tags.stamped_at_end.any():
            time = samples.time - self._tags.stamped_at_end[samples.tag]
            samples = Samples(samples.names, samples.tag, time, samples.value)[
                np.argsort(time, kind="stable")
            ]
        self._count_unrevised(samples)
        cells = samples.time // CELL
        moments = cells[run_starts(cells)] * CELL
        moments = moments[run_starts(moments // _GRAIN)]
        self.others.add(samples, cells, sorted(set(self._calendar.bounds(moments, HOUR)[0].tolist())))
        running = samples[samples.rows_of(column[spec.running_when.tag]) if spec.running_when else slice(0)]
        for name, averages in self.targets.items():
            readings = samples[samples.rows_of(column[name])]
            averages.slots.add(readings)
            self._mark(name, moments)
            if spec.running_when and len(late := running.time[running.time < self.closed]):
                first, last = late[[0, -1]] + spec.targets[name].delay
                self._mark(name, _span(first, last + spec.tag(spec.running_when.tag).max_age), only_sent=True)
            if name in self.outlooks:
                self.outlooks[name].add(readings, self.closed)

    def run(self, closure: Closure, predictions: Predictions | None) -> list[Record]:
        step = self._spec.step
        nows = {name: outlooks.now(closure.steps, predictions) for name, outlooks in self.outlooks.items()}
        faults = [(name, fault) for name, came in closure.arrivals.items() for fault in came.faults]
        records: list[Record] = []
        previous: dict[str, Fault] = {}
        for name, fault in sorted(faults, key=lambda found: found[1].at):
            # Earlier records go out first, with what was known at their time, unless that is the same.
            if (fault.at - 1) * step > self.closed and not _carries_on(fault, previous.get(name), step):
                records += self.close((fault.at - 1) * step, nows)
            self._doubt(name, fault)
            previous[name] = fault
        return records + self.close(closure.through * step, nows)

    def close(self, time: int, nows: Mapping[str, Now] | None = None) -> list[Record]:
        """The averages that have ended by `time`, or have changed since, and the outlooks up to it."""
        before, self.closed = self.closed, max(self.closed, time)
        outcomes: list[Outcome] = []
        outlooks: list[Outlook] = []
        for name, averages in self.targets.items():
            outcomes += (own := [*averages.report(time)])
            if name in self.outlooks:
                outlooks += self.outlooks[name].run(before, time, nows[name] if nows else None, own)
        return [*self._in_order(outcomes, time), *sorted(outlooks, key=attrgetter("time"))]

    def as_they_stand(self) -> list[Record]:
        """The open averages too. They raise no alarm before they end."""
        outcomes = [
            outcome for averages in self.targets.values() for outcome in averages.report(NEVER, open_too=True)
        ]
        return [*self._in_order(outcomes, -NEVER)]

    def _in_order(self, outcomes: list[Outcome], until: int) -> list[Average]:
        ends = [((o.end, o.period), o.average) for o in outcomes if o.changed]
        ends += [((end, HOUR), average) for end, average in self.others.report(until, self.fixed)]
        return [average for _, average in sorted(ends, key=itemgetter(0))]

    def _doubt(self, name: str, fault: Fault) -> None:
        shift = self._spec.tag(name).stamp == "end"
        first, last = fault.first - shift, fault.last - shift
        self.targets[name].slots.doubt(first, last, fault)
        self._mark(name, np.array([last]))
        self._mark(name, _span(max(first, last - REVISION_SPAN), last), only_sent=True)

    def _past_of(self, name: str) -> tuple[Ints, Floats]:
        """A tag's cells as samples, for a part that has only now begun to follow it."""
        first, stop = (self.closed - REVISION_SPAN) // CELL, self.closed // CELL + 1
        column = self._tags.column[name]
        return np.arange(first, stop) * CELL, self.others.cells.means(first, stop, column + 1)[:, column]

    def _mark(self, name: str, times: Ints, only_sent: bool = False) -> None:
        self.targets[name].mark(times[times >= self.fixed[name]] if name in self.fixed else times, only_sent)

    def _count_unrevised(self, samples: Samples) -> None:
        if self.fixed and samples.time[0] < min(max(self.fixed.values()), self.closed):
            borders = np.array([self.fixed.get(name, NEVER) for name in self._tags.names])
            self._stepper.intake.drop("before_change", int((samples.time < borders[samples.tag]).sum()))

    def _forget(self) -> None:
        if self.closed // HOUR > self._forgotten:
            self._forgotten = self.closed // HOUR
            before = self._forgotten * HOUR - REVISION_SPAN - 2 * HOUR
            self.others.forget(before)
            self.fixed = {name: time for name, time in self.fixed.items() if time > before}
            for averages in self.targets.values():
                averages.forget(before - DAY)  # a revised day needs all its periods


def _carries_on(fault: Fault, previous: Fault | None, step: int) -> bool:
    """Whether it only adds its own step's readings to the fault of the step before."""
    border = (fault.at - 1) * step
    return (
        previous is not None
        and (previous.at + 1, previous.reason, previous.high) == (fault.at, fault.reason, fault.high)
        and previous.last - 1 > border - CELL
        and fault.first - 1 > border
    )


def _span(first: int, last: int) -> Ints:
    return np.arange(first - first % _GRAIN, last + 1, _GRAIN)
