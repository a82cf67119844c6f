"""What a plant reports, and is warned by: averages, outlooks and limit alarms."""

from collections.abc import Mapping
from operator import attrgetter, itemgetter

import numpy as np

from softsensor.domain.durations import DAY, HOUR, MINUTE
from softsensor.domain.records import Average, Outlook, Record
from softsensor.domain.samples import Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.clock import NEVER
from softsensor.engine.held import Held
from softsensor.engine.limits import LimitWatch
from softsensor.engine.periods import Calendar
from softsensor.engine.projection import Now, Projection
from softsensor.engine.readings import Fault
from softsensor.engine.sensor import Predictions
from softsensor.engine.slots import TargetSlots
from softsensor.engine.spec import LATE_STEPS, REVISION_SPAN, UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.stepper import Closure, Stepper
from softsensor.engine.steps import step_of
from softsensor.engine.tag_averages import TagAverages
from softsensor.engine.tags import Tags
from softsensor.engine.target_averages import Outcome, TargetAverages

_GRAIN = 5 * MINUTE  # no period's border lies within one, in any zone


class Averages(Stateful):
    SAVED = ("others", "targets", "watches", "newest", "closed")

    def __init__(self, spec: UnitSpec, tags: Tags, stepper: Stepper, alarms: Alarms) -> None:
        self._spec, self._tags, self._stepper, self._calendar = spec, tags, stepper, Calendar(spec.timezone)
        self.others = TagAverages(spec, tags, stepper.held)
        self.targets, self.watches = Parts(), Parts()
        self._limits: list[tuple[str, int, Projection, LimitWatch]] = []
        for name, target in spec.targets.items():
            slots = TargetSlots(spec, name, stepper)
            self.targets[name] = TargetAverages(spec, name, slots, stepper.held, self._calendar)
            for period in sorted(target.limits):
                watch = self.watches[f"{period}/{name}"] = LimitWatch(
                    spec, name, period, alarms, self._calendar
                )
                self._limits.append(
                    (name, period, Projection(spec, name, period, slots, self._calendar), watch)
                )
        # Valid readings, from the last one before the open steps.
        self.newest = Parts({name: Held(0) for name, target in spec.targets.items() if target.limits})
        self.closed = NEVER
        self._forgotten = NEVER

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
        grains = samples.time // _GRAIN
        moments = grains[np.append(True, grains[1:] != grains[:-1])] * _GRAIN
        self.others.add(samples, np.unique(self._calendar.bounds(moments, HOUR)[0]).tolist())
        running = samples[samples.tag == column[spec.running_when.tag]] if spec.running_when else samples[:0]
        for name, averages in self.targets.items():
            readings = samples[samples.tag == column[name]]
            averages.slots.add(readings, running)
            averages.mark(moments)
            if spec.running_when and len(late := running.time[running.time < self.closed]):
                first, last = late[[0, -1]] + spec.targets[name].delay
                averages.mark(_span(first, last + spec.tag(spec.running_when.tag).max_age), only_sent=True)
            if spec.targets[name].limits:
                valid = readings[~np.isnan(readings.value)]
                self.newest[name].forget(self.closed)
                self.newest[name].add(valid.time, valid.value)

    def run(self, closure: Closure, predictions: Predictions | None) -> list[Record]:
        step, steps = self._spec.step, closure.steps
        nows = {name: self._now(name, steps, predictions) for name in self.newest}
        # Up to each fault by itself, so that every record goes out with what was known at its time.
        faults = [(name, fault) for name, came in closure.arrivals.items() for fault in came.faults]
        records: list[Record] = []
        for name, fault in sorted(faults, key=lambda found: found[1].at):
            if (fault.at - 1) * step > self.closed:
                records += self.close((fault.at - 1) * step, nows)
            self._doubt(name, fault)
        return records + self.close(closure.through * step, nows)

    def close(self, time: int, nows: Mapping[str, Now] | None = None) -> list[Record]:
        """The averages that have ended by `time`, or have changed since, and the outlooks up to it."""
        before, self.closed = self.closed, max(self.closed, time)
        outcomes = [outcome for averages in self.targets.values() for outcome in averages.report(time)]
        outlooks: list[Outlook] = []
        for name, period, projection, watch in self._limits:
            views = []
            if now := (nows or {}).get(name):
                first, stop = np.searchsorted(now.steps * self._spec.step, [before, time], side="right")
                views = (
                    projection.at(now[first:stop], self._stepper.readings[name].estimates)
                    if stop > first
                    else []
                )
            ended = [(max(o.end, before), o) for o in outcomes if (o.average.tag, o.period) == (name, period)]
            for moment, event in sorted([*ended, *((view.time, view) for view in views)], key=itemgetter(0)):
                if isinstance(event, Outcome):
                    watch.close(event, moment)
                else:
                    outlooks.append(watch.step(event))
        return [*self._in_order(outcomes, time), *sorted(outlooks, key=attrgetter("time"))]

    def as_they_stand(self) -> list[Record]:
        """The open averages too. They raise no alarm before they end."""
        outcomes = [
            outcome for averages in self.targets.values() for outcome in averages.report(NEVER, open_too=True)
        ]
        return [*self._in_order(outcomes, -NEVER)]

    def _in_order(self, outcomes: list[Outcome], until: int) -> list[Average]:
        ends = [((o.end, o.period), o.average) for o in outcomes if o.changed]
        ends += [((end, HOUR), average) for end, average in self.others.report(until)]
        return [average for _, average in sorted(ends, key=itemgetter(0))]

    def _doubt(self, name: str, fault: Fault) -> None:
        shift = self._spec.tag(name).stamp == "end"
        first, last = fault.first - shift, fault.last - shift
        self.targets[name].slots.doubt(first, last, fault)
        self.targets[name].mark(np.array([last]))
        self.targets[name].mark(_span(max(first, last - REVISION_SPAN), last), only_sent=True)

    def _now(self, name: str, steps: Ints, predictions: Predictions | None) -> Now:
        time, value = np.append(NEVER, self.newest[name].time), np.append(np.nan, self.newest[name].value)
        newest = np.searchsorted(time, steps * self._spec.step, side="right") - 1
        half_width, forecast = np.full(len(steps), np.nan), np.full((len(steps), 1), np.nan)
        if predictions:
            rows = np.searchsorted(steps, predictions.steps)
            place, forecasts = predictions.targets.index(name), predictions.forecasts.value
            forecast = np.full((len(steps), forecasts.shape[1]), np.nan)
            half_width[rows], forecast[rows] = (
                predictions.estimates.half_width[:, place],
                forecasts[..., place],
            )
        spec, running_at = self._spec, self._stepper.table.running_at
        described = step_of(time[newest] - spec.targets[name].delay, spec.step)
        # Just after a start, the newest reading still describes the shutdown.
        counts = running_at(described.clip(steps - max(spec.lag(name), LATE_STEPS), steps))
        reading_time = np.where(counts, time[newest], NEVER)
        return Now(steps, running_at(steps), reading_time, value[newest], half_width, forecast)

    def _forget(self) -> None:
        if self.closed // HOUR > self._forgotten:
            self._forgotten = self.closed // HOUR
            before = self._forgotten * HOUR - REVISION_SPAN - 2 * HOUR
            self.others.forget(before)
            for averages in self.targets.values():
                averages.forget(before - DAY)  # a revised day needs all its periods


def _span(first: int, last: int) -> Ints:
    return np.arange(first - first % _GRAIN, last + 1, _GRAIN)
