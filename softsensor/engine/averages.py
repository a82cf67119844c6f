"""Hourly averages of every tag, on the unit's local clock and by the stamps as sent."""

from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from softsensor.domain.durations import HOUR, SECOND, format_duration, to_datetime
from softsensor.domain.records import Average
from softsensor.domain.samples import Floats, Ints, Samples
from softsensor.engine.buckets import Buckets, mean_of
from softsensor.engine.clock import NEVER
from softsensor.engine.readings import Fault
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.state import Stateful
from softsensor.engine.stepper import Stepper
from softsensor.engine.steps import step_of
from softsensor.engine.tags import Tags

CELL = 30 * SECOND  # the finest slot
PERIOD = HOUR
MIN_COVERAGE = 0.75


class Averages(Stateful):
    SAVED = ("cells", "due", "revisions", "faults", "closed")

    def __init__(self, spec: UnitSpec, tags: Tags, stepper: Stepper) -> None:
        self._spec, self._tags, self._stepper = spec, tags, stepper
        self._zone = ZoneInfo(spec.timezone)
        self.cells = Buckets()
        self.due: dict[int, list[int]] = {}  # by period start: the columns with something new to report
        self.revisions: dict[int, dict[int, int]] = {}  # by period start and column: the next revision
        self.faults: dict[str, list[list]] = {}  # by target: first stamp, last stamp, reason, high
        self.closed = NEVER

    def add(self, samples: Samples) -> None:
        """`samples` are in the order of time."""
        self._forget()
        time = (
            samples.time - self._tags.stamped_at_end[samples.tag]
            if self._tags.stamped_at_end.any()
            else samples.time
        )
        if time is not samples.time:
            order = np.argsort(time, kind="stable")
            samples, time = samples[order], time[order]
        self.cells.add(time // CELL, samples.tag, samples.value)
        row = 0
        while row < len(time):
            start = self._start_of(int(time[row]))
            stop = int(np.searchsorted(time, start + PERIOD))
            columns = np.flatnonzero(np.bincount(samples.tag[row:stop]))
            self._mark(start, columns.tolist())
            for column in columns[
                self._tags.on_change[columns]
            ].tolist():  # a late value may be held into later periods
                for later in range(start + PERIOD, start + PERIOD + self._tags.specs[column].max_age, PERIOD):
                    if later in self.revisions:
                        self._mark(later, [column])
            row = stop

    def doubt(self, target: str, fault: Fault) -> None:
        faults = self.faults.setdefault(target, [])
        shift = self._spec.tag(target).stamp == "end"
        first, last = fault.first - shift, fault.last - shift
        joins = faults and faults[-1][2:] == [fault.reason, fault.high]
        if joins and 0 <= first - faults[-1][1] <= 2 * self._spec.tag(target).cadence:
            faults[-1][1] = last
        else:
            faults.append([first, last, fault.reason, fault.high])
        for start in range(self._start_of(max(first, last - REVISION_SPAN)), last + 1, PERIOD):
            self._mark(start, [self._tags.column[target]])

    def close(self, time: int) -> list[Average]:
        """The averages that have ended by `time`, or have changed since they did."""
        self.closed = max(self.closed, time)
        return self._report([start for start in self.due if start + PERIOD <= time])

    def as_they_stand(self) -> list[Average]:
        return self._report(list(self.due))

    def _start_of(self, time: int) -> int:
        offset = to_datetime(time).astimezone(self._zone).utcoffset()
        return time - (time + round(offset.total_seconds() if offset else 0) * SECOND) % PERIOD

    def _mark(self, start: int, columns: list[int]) -> None:
        self.due[start] = sorted({*self.due.get(start, ()), *columns})

    def _report(self, starts: list[int]) -> list[Average]:
        return [average for start in sorted(starts) for average in self._period(start)]

    def _period(self, start: int) -> list[Average]:
        tags, columns = self._tags, set(self.due.pop(start))
        if start not in self.revisions:
            columns |= {tags.column[name] for name in self._spec.targets}
        columns |= set(np.flatnonzero(tags.on_change).tolist()) - self.revisions.get(start, {}).keys()
        revisions = self.revisions.setdefault(start, {})
        sums, counts = self.cells.read(start // CELL, (start + PERIOD) // CELL, len(tags))
        value, coverage = np.zeros(len(tags)), np.zeros(len(tags))
        slots = {}
        for cadence in set(tags.cadence.tolist()):
            own = tags.cadence == cadence
            means, weights = slots[cadence] = _slots(sums, counts, cadence)
            value[own], coverage[own] = _mean(means, weights)[own], weights.mean(axis=0)[own]
        averages, moment, period = [], to_datetime(start), format_duration(PERIOD)
        for column in sorted(columns):
            name, tag = tags.names[column], tags.specs[column]
            mean, share = float(value[column]), float(coverage[column])
            if tag.on_change:
                integral, held = self._stepper.held[name].integrate(np.array([start, start + PERIOD]))
                mean, share = float(mean_of(integral, held)[0]), float(held[0] / PERIOD)
            if not share and name not in self._spec.targets:
                continue
            revisions[column] = revisions.get(column, -1) + 1
            valid = share >= MIN_COVERAGE - 1e-9
            average = Average(moment, period, name, mean if share else None, share, valid, revisions[column])
            average.uom, average.reason = tag.uom, None if valid else "too few samples"
            if name in self._spec.targets:
                self._fill(average, start, *(table[:, column] for table in slots[tag.cadence]))
            averages.append(average)
        return averages

    def _fill(self, average: Average, start: int, means: Floats, weights: Floats) -> None:
        """Bridges the slots that hold no believable reading with estimates."""
        name, spec, slot = average.tag, self._spec, PERIOD // len(means)
        slot_starts = start + slot * np.arange(len(means))
        for first, last, reason, high in self.faults.get(name, ()):
            if first < start + PERIOD and last >= start:
                average.valid, average.reason = False, f"the analyser {reason}"
                if not high:
                    weights = np.where((first < slot_starts + slot) & (last >= slot_starts), 0, weights)
        bridged = np.zeros(len(means), bool)
        if not weights.all():
            # The moments at which the missing readings would have been stamped.
            moments = slot_starts[:, None] + np.arange(0, slot, min(spec.step, slot))
            moments += (
                slot - 1 if spec.tag(name).stamp == "end" or spec.tag(name).cadence < spec.step >= slot else 0
            )
            steps = step_of(moments.ravel() - spec.targets[name].delay, spec.step)
            estimates = self._stepper.readings[name].estimates.at(steps).reshape(moments.shape).T
            estimate = _mean(estimates, ~np.isnan(estimates))
            bridged = (weights == 0) & ~np.isnan(estimate)
            means, weights = np.where(bridged, estimate, means), np.where(bridged, 1, weights)
        if weights.any():
            average.filled = float(_mean(means, weights))
            average.estimated_share = float(bridged.sum() / weights.sum())

    def _forget(self) -> None:
        before = self.closed - REVISION_SPAN - 2 * PERIOD
        self.cells.forget(before // CELL)
        self.revisions = {start: counts for start, counts in self.revisions.items() if start >= before}
        self.faults = {name: [f for f in faults if f[1] >= before] for name, faults in self.faults.items()}


def _slots(sums: Floats, counts: Ints, cadence: int) -> tuple[Floats, Floats]:
    """Each slot's mean, and its weight: the share of its due samples that came, so a burst gains nothing."""
    cells = _cells_in_slot(len(sums), cadence)
    sums, counts = (table.reshape(-1, cells, table.shape[1]).sum(axis=1) for table in (sums, counts))
    return mean_of(sums, counts), np.minimum(counts / max(cells * CELL // cadence, 1), 1)


@cache
def _cells_in_slot(cells: int, cadence: int) -> int:
    return next((size for size in range(1, cells) if cells % size == 0 and size * CELL >= cadence), cells)


def _mean(means: Floats, weights: np.ndarray) -> Floats:
    return mean_of(np.where(weights > 0, means * weights, 0).sum(axis=0), weights.sum(axis=0))
