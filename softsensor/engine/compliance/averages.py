"""What a plant reports, and is warned by: averages, outlooks and limit alarms."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter, itemgetter

import numpy as np

from softsensor.domain.durations import DAY, HOUR, MINUTE
from softsensor.domain.records import Average, Outlook, Record, Rolling
from softsensor.domain.samples import Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance.known import Now
from softsensor.engine.compliance.outlooks import Outlooks
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.compliance.rolling import RollingLimits
from softsensor.engine.compliance.slots import TargetSlots
from softsensor.engine.compliance.tag_averages import REMEMBERED, TagAverages
from softsensor.engine.compliance.target_averages import Outcome, TargetAverages
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.model.sensor import Predictions
from softsensor.engine.spec import CELL, REVISION_SPAN, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.steps.closing import ClosedSteps
from softsensor.engine.tables.arrays import run_starts
from softsensor.engine.tables.blocks import Series
from softsensor.engine.validity.analyser import Fault
from softsensor.engine.validity.screening import JudgedSamples, Screening
from softsensor.engine.values import NEVER

_GRAIN = 5 * MINUTE  # no period's border lies within one, in any zone
_LONGEST_SILENCE = 92 * DAY  # whose periods get records, so that a gap costs bounded time


class Averages:
    def __init__(
        self,
        spec: UnitSpec,
        tags: Tags,
        screening: Screening,
        estimates: Mapping[str, Series],
        state: schema.Averages,
        alarms: Alarms,
        changed: Mapping[str, bool],
    ) -> None:
        """`estimates` fill the gaps. `changed` is as `state.changes.adapt` gives it."""
        self._spec, self._tags, self._state, self._calendar = spec, tags, state, Calendar(spec.timezone)
        self.dropped: Counter[str] = Counter()
        self._others, self._forgotten = TagAverages(spec, tags, state, screening), NEVER
        self._presence, self._silent_until = screening.presence, NEVER
        self._targets, self._outlooks = {}, {}
        state.targets = schema.for_each(spec.targets, state.targets, schema.TargetAverages)
        for name, own in state.targets.items():
            slots, had = TargetSlots(spec, name, own, screening, estimates[name]), set(own.periods)
            self._targets[name] = TargetAverages(spec, name, own, slots, screening)
            own.limits = schema.for_each(sorted(spec.targets[name].limits), own.limits, schema.Limit)
            if own.limits:
                self._outlooks[name] = Outlooks(spec, name, own, slots, alarms)
            if state.closed != NEVER and had and (name in changed or own.periods.keys() - had):
                self._targets[name].catch_up(state.closed)
        totalled = [name for name, target in spec.targets.items() if target.windows or target.has_rates]
        state.ledgers = schema.for_each(totalled, state.ledgers, schema.Ledger)
        self._rolling = {
            name: RollingLimits(spec, name, own, self._targets[name], alarms)
            for name, own in state.ledgers.items()
        }
        if state.closed != NEVER:
            hour, _ = self._calendar.around(state.closed, HOUR)
            for name, comparable in changed.items():
                mixed = not (name in spec.targets or comparable)  # then its open hour is left out
                state.fixed[name] = max(hour + HOUR * mixed, state.fixed.get(name, hour))
            state.due = {start: due for start, due in state.due.items() if not (start - hour) % HOUR}

    def weigh_again(self, names: list[str]) -> None:
        """Revises the averages that went out before these tags' cadences were known."""
        if names and (closed := self._state.closed) != NEVER:
            self._others.revise(names, closed - REVISION_SPAN, closed)
            for name in self._targets:
                self._mark(name, _span(closed - REVISION_SPAN, closed), only_sent=True)

    def add(self, judged: JudgedSamples) -> None:
        self._forget()
        if not len(samples := judged.samples):
            return
        column, self._silent_until = self._tags.column, NEVER
        if self._tags.stamped_at_end.any():
            time = samples.time - self._tags.stamped_at_end[samples.tag]
            order = np.argsort(time, kind="stable")
            samples = Samples(samples.names, samples.tag, time, samples.value)[order]
        self._count_unrevised(samples)
        cells = samples.time // CELL
        moments = cells[run_starts(cells)] * CELL
        moments = moments[run_starts(moments // _GRAIN)]
        self._others.add(samples, cells, sorted(set(self._calendar.bounds(moments, HOUR)[0].tolist())))
        for name, averages in self._targets.items():
            readings = samples[samples.rows_of(column[name])]
            averages.slots.add(readings)
            self._mark(name, moments)
            if averages.rates:
                averages.rates.add(judged, self._tags)
            if samples.time[0] < self._state.closed:
                self._mark_held(name, samples)
            if name in self._outlooks:
                self._outlooks[name].add(readings, self._state.closed)

    def run(self, closed: ClosedSteps, predictions: Predictions | None) -> list[Record]:
        step = self._spec.step
        nows = {name: outlooks.now(closed, predictions) for name, outlooks in self._outlooks.items()}
        if predictions:
            for name, half_widths in zip(
                predictions.targets, predictions.estimates.half_width.T, strict=True
            ):
                self._targets[name].slots.add_half_widths(predictions.steps, half_widths)
        faults = [(name, fault) for name, came in closed.readings.items() for fault in came.faults]
        records: list[Record] = []
        previous: dict[str, Fault] = {}
        for name, fault in sorted(faults, key=lambda found: found[1].at):
            # Earlier records go out first, with what was known at their time, unless that is the same.
            if (fault.at - 1) * step > self._state.closed and not _carries_on(
                fault, previous.get(name), step
            ):
                records += self.close((fault.at - 1) * step, nows, closed)
            self._add_fault(name, fault)
            previous[name] = fault
        return records + self.close(closed.through * step, nows, closed)

    def close(
        self, time: int, nows: Mapping[str, Now] | None = None, steps: ClosedSteps | None = None
    ) -> list[Record]:
        """The averages that have ended by `time`, or have changed since, and the outlooks up to it."""
        before, self._state.closed = self._state.closed, max(self._state.closed, time)
        self._mark_passed(before, time)
        outcomes: list[Outcome] = []
        outlooks: list[Outlook | Rolling] = []
        for name, averages in self._targets.items():
            outcomes += (own := [*averages.report(time)])
            if name in self._outlooks:
                outlooks += self._outlooks[name].run(before, time, nows[name] if nows else None, own)
            if name in self._rolling:
                outlooks += self._rolling[name].run(before, time, steps, own)
        return [
            *self._in_order(outcomes, self._others.report(time)),
            *sorted(outlooks, key=attrgetter("time")),
        ]

    def as_they_stand(self) -> list[Record]:
        """The open averages too. They raise no alarm before they end."""
        outcomes = [
            outcome
            for averages in self._targets.values()
            for outcome in averages.report(NEVER, open_too=True)
        ]
        others = self._others.report(self._state.closed, open_too=True)
        return [*self._in_order(outcomes, others), *self._open_windows(outcomes)]

    def in_silence(self, time: int) -> list[Record]:
        """The periods that have passed by `time` without a sample. A backlog may still revise them."""
        if time // _GRAIN == self._silent_until // _GRAIN:
            return []
        self._silent_until = time
        for outlooks in self._outlooks.values():
            outlooks.in_silence(time)
        for rolling in self._rolling.values():
            rolling.in_silence(time)
        self._mark_passed(self._state.closed, time)
        outcomes = [each for own in self._targets.values() for each in own.report(NEVER, new_by=time)]
        return [*self._in_order(outcomes, self._others.report(time)), *self._open_windows(outcomes, time)]

    def compact(self) -> None:
        self._others.compact()

    def _in_order(self, outcomes: list[Outcome], others: Iterable[tuple[int, Average]]) -> list[Average]:
        ends = [((o.end, o.period), o.average) for o in outcomes if o.changed]
        ends += [((end, HOUR), average) for end, average in others]
        return [average for _, average in sorted(ends, key=itemgetter(0))]

    def _open_windows(self, outcomes: list[Outcome], new_by: int | None = None) -> Iterator[Rolling]:
        for name, rolling in self._rolling.items():
            yield from rolling.as_they_stand([own for own in outcomes if own.average.tag == name], new_by)

    def _mark_held(self, name: str, samples: Samples) -> None:
        """A late sample of the running state or of the flow reaches into the periods after it."""
        spec, target, closed = self._spec, self._spec.targets[name], self._state.closed
        held = spec.running_when.tag if spec.running_when else None, target.mass.flow if target.mass else None
        for tag in filter(None, held):
            time = samples.time[samples.rows_of(self._tags.column[tag])]
            if len(late := time[time < closed]):
                first, last = late[[0, -1]] + target.delay
                self._mark(
                    name, _span(first, min(last + spec.tag(tag).held_for, closed + DAY)), only_sent=True
                )

    def _mark_passed(self, after: int, until: int) -> None:
        """Every period gets a record, with samples or without."""
        if until // _GRAIN > after // _GRAIN:
            moments = self._presence.borders(after, until, _GRAIN, _LONGEST_SILENCE) - 1
            for name in self._targets:
                self._mark(name, moments)
            moments = self._presence.borders(after, until, _GRAIN, REMEMBERED + HOUR) - 1
            self._others.mark_passed(set(self._calendar.bounds(moments, HOUR)[0].tolist()))

    def _add_fault(self, name: str, fault: Fault) -> None:
        shift = self._spec.tag(name).stamp == "end"
        first, last = fault.first - shift, fault.last - shift
        self._targets[name].slots.add_fault(
            schema.Fault(first, last, fault.kind, fault.high, [*fault.channels])
        )
        self._others.revise(fault.channels, first, last)
        self._mark(name, np.array([last]))
        self._mark(name, _span(max(first, last - REVISION_SPAN), last), only_sent=True)

    def _mark(self, name: str, times: Ints, only_sent: bool = False) -> None:
        self._targets[name].mark(times[times >= self._state.fixed.get(name, NEVER)], only_sent)

    def _count_unrevised(self, samples: Samples) -> None:
        if self._state.fixed and samples.time[0] < min(max(self._state.fixed.values()), self._state.closed):
            borders = np.array([self._state.fixed.get(name, NEVER) for name in self._tags.names])
            self.dropped += Counter(before_change=int((samples.time < borders[samples.tag]).sum()))

    def _forget(self) -> None:
        if self._state.closed // HOUR > self._forgotten:
            self._forgotten = self._state.closed // HOUR
            before = self._forgotten * HOUR - REVISION_SPAN - 2 * HOUR
            self._others.forget(before)
            self._state.fixed = {name: time for name, time in self._state.fixed.items() if time > before}
            for averages in self._targets.values():
                averages.forget(before - DAY)  # a revised day needs all its periods
            for rolling in self._rolling.values():
                rolling.forget(before - DAY)


def _carries_on(fault: Fault, previous: Fault | None, step: int) -> bool:
    """Whether it only adds its own step's readings to the fault of the step before."""
    border = (fault.at - 1) * step
    return (
        previous is not None
        and (previous.at + 1, previous.kind, previous.high) == (fault.at, fault.kind, fault.high)
        and previous.channels == fault.channels
        and previous.last - 1 > border - CELL
        and fault.first - 1 > border
    )


def _span(first: int, last: int) -> Ints:
    return np.arange(first - first % _GRAIN, last + 1, _GRAIN)
