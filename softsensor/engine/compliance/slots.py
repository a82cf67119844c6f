"""A target's readings in equal slots, by the stamps as sent: what averages and outlooks are made of."""

from functools import cache

import numpy as np
from msgspec.structs import astuple

from softsensor.domain.durations import DAY
from softsensor.domain.samples import Bools, Floats, Ints, Samples
from softsensor.engine.spec import CELL, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.tables.arrays import Times, last_where, mean_of, step_of
from softsensor.engine.tables.blocks import Buckets, Series
from softsensor.engine.validity.sample_gas import NOT_FLUE_GAS
from softsensor.engine.validity.screening import Screening
from softsensor.engine.values import Value


@cache
def slot_length(period: int, cadence: int) -> int:
    """The shortest that divides the period and is due a sample."""
    return next(
        (size for size in range(CELL, period, CELL) if period % size == 0 and size >= cadence), period
    )


def weigh(sums: Floats, counts: Ints, length: int, cadence: int, period: int | None) -> tuple[Floats, Floats]:
    """Each slot's mean, and its weight: the share of its due samples that came, so a burst gains nothing.
    Where the cells make whole periods, slots within a `period` may lend each other a sample."""
    if length > CELL:
        sums, counts = (
            table.reshape(-1, length // CELL, *table.shape[1:]).sum(axis=1) for table in (sums, counts)
        )
    means: Floats = sums / np.maximum(counts, 1)
    due = max(length // cadence, 1)
    if period and due == 1 and not counts.all():
        shape = (-1, period // length, *sums.shape[1:])
        means, counts = _lend(means.reshape(shape).swapaxes(0, 1), counts.reshape(shape).swapaxes(0, 1))
        means, counts = means.swapaxes(0, 1).reshape(sums.shape), counts.swapaxes(0, 1).reshape(sums.shape)
    return means, np.minimum(counts / due, 1)


def _lend(means: Floats, counts: Ints) -> tuple[Floats, Ints]:
    """Stamps that waver about the slots' borders put two samples in one slot and none in a later one."""
    uneven = np.maximum(np.roll(last_where(counts != 1), 1, axis=0), 0)
    uneven[0] = 0
    lent = (counts == 0) & (np.take_along_axis(counts, uneven, axis=0) == 2)
    lent &= 2 * (counts > 1).sum(axis=0) <= (counts > 0).sum(axis=0) + 1  # not a tag that is just faster
    return np.where(lent, np.take_along_axis(means, uneven, axis=0), means), counts + lent


class Slots(Value, frozen=True):
    """A mean is 0 where its weight is."""

    mean: Floats
    weight: Floats
    operating: Floats  # the share of the slot in which the unit ran
    voided: Bools  # its readings are a faulty analyser's, and not high
    filled: Floats  # the mean, or the estimate where there is no believable one
    filled_weight: Floats
    bridged: Floats  # the part of that weight that is an estimate's
    half_width: Floats  # that estimate's, where whole periods are read

    def __getitem__(self, rows: slice) -> "Slots":
        return Slots(*(column[rows] for column in astuple(self)))


class TargetSlots:
    def __init__(
        self,
        spec: UnitSpec,
        name: str,
        state: schema.TargetAverages,
        screening: Screening,
        estimates: Series,
    ) -> None:
        self._spec, self._state, self._running, self.estimates = spec, state, screening.running, estimates
        self._tag, self._delay, self._cells = spec.tag(name), spec.targets[name].delay, Buckets(state.cells)
        self._target, self._signals = spec.targets[name], screening.signals
        self._half_widths, self._steps_a_row = Series(state.half_widths), max(CELL // spec.step, 1)

    def add(self, readings: Samples) -> None:
        if len(readings):
            cell, within = np.divmod(readings.time, CELL)
            pairs = np.array([readings.value, within + 0 * readings.value]).T.ravel()
            self._cells.add(cell.repeat(2), np.arange(len(pairs)) % 2, pairs, width=2)

    def add_half_widths(self, steps: Ints, half_widths: Floats) -> None:
        if self._steps_a_row > 1:
            kept = steps % self._steps_a_row == 0
            steps, half_widths = steps[kept] // self._steps_a_row, half_widths[kept]
        self._half_widths.put(steps, half_widths)

    def add_fault(self, fault: schema.Fault) -> None:
        last = self._state.faults[-1] if self._state.faults else None
        alike = last and (last.kind, last.high, last.channels) == (fault.kind, fault.high, fault.channels)
        if last and alike and 0 <= fault.first - last.last <= 2 * self._tag.cadence:
            last.last = fault.last
        else:
            self._state.faults.append(fault)

    def faults_in(self, start: int, stop: int) -> list[schema.Fault]:
        return [fault for fault in self._state.faults if fault.first < stop and fault.last >= start]

    def doubts(self, firsts: Ints, lasts: Ints) -> Bools:
        """[2, spans]: whether each has high readings that are doubted, and any that are not of the stack."""
        found = np.zeros((2, len(firsts)), bool)
        for fault in self.faults_in(int(firsts[0]), int(lasts[-1]) + 1):
            kinds = np.array([[fault.high], [fault.kind in NOT_FLUE_GAS]])
            found |= kinds & (fault.first <= lasts) & (fault.last >= firsts)
        return found

    def read(self, start: int, stop: int, length: int, period: int | None = None) -> Slots:
        sums, counts = self._cells.read(start // CELL, stop // CELL)
        sums, counts = sums[:, 0], counts[:, 0]
        operating = np.ones((stop - start) // length)
        if self._spec.running_when:
            running = self.running(start, stop)
            sums, counts = sums * running, counts * running
            operating = running.reshape(len(operating), -1).sum(axis=1) / (length // CELL)
        if period and self._target.calibration_failed:
            sound = ~self.failed(start, stop, period)
            sums, counts = sums * sound, counts * sound
        mean, weight = weigh(sums, counts, length, self._tag.cadence, period)
        weight = np.minimum(weight, operating)
        voided = np.zeros(len(mean), bool)
        for fault in self.faults_in(start, stop):
            own = slice(max(fault.first - start, 0) // length, (fault.last - start) // length + 1)
            voided[own] |= not fault.high
            if fault.kind in NOT_FLUE_GAS:  # as under a calibration flag
                mean[own] = weight[own] = 0
        filled, believed, (bridged, half_width) = mean * ~voided, weight * ~voided, np.zeros((2, len(mean)))
        gaps = ((believed == 0) & (operating > 0)).nonzero()[0]
        if len(gaps):
            estimates = self._estimates(start + gaps * length, length)
            gaps = gaps[~np.isnan(estimates)]
            filled[gaps], bridged[gaps] = estimates[~np.isnan(estimates)], operating[gaps]
            if period and len(gaps):
                half_width[gaps] = self._half_widths_of(start + gaps * length, length)
        return Slots(mean, weight, operating, voided, filled, believed + bridged, bridged, half_width)

    def failed(self, start: int, stop: int, period: int) -> Bools:
        """For each cell, whether a calibration stands as failed in it, or later in its period."""
        if not (condition := self._target.calibration_failed):
            return np.zeros((stop - start) // CELL, bool)
        ends = np.arange(start + CELL - 1, stop, CELL)
        overruled, _ = self._target.marked(ends)
        failed = self._signals[condition.tag].met(condition, ends, CELL - 1) & ~overruled
        backwards = failed.reshape(-1, period // CELL)[:, ::-1]
        return np.logical_or.accumulate(backwards, axis=1)[:, ::-1].ravel() & ~overruled

    def counted(self, start: int, stop: int, period: int | None) -> Bools:
        """For each cell, whether its readings count."""
        running = self.running(start, stop)
        return running & ~self.failed(start, stop, period) if period else running

    def stamps(self, start: int, stop: int) -> Floats:
        """For each cell of a period, the mean stamp of the readings that count; NaN without any."""
        within = self._cells.means(start // CELL, stop // CELL, np.array([1]))[:, 0]
        return np.where(
            self.counted(start, stop, stop - start), np.arange(start, stop, CELL) + within, np.nan
        )

    def running(self, start: int, stop: int) -> Bools:
        """For each cell, whether the unit ran at the time that its readings describe."""
        first = (start - self._delay) // CELL
        return self._running.in_cells(first, first + (stop - start) // CELL)

    def step_described(self, slot_starts: Times) -> Times:
        """The step that the readings at the start of each slot describe."""
        step = self._spec.step
        spread = not self._tag.leads_its_time(step)  # they mostly lie after that start
        return step_of(slot_starts + spread - self._delay, step)

    def forget(self, before: int) -> None:
        for cells in (self._state.cells, *self._state.beside.values(), *self._state.flow.values()):
            Buckets(cells).forget(before // CELL)
        self._half_widths.forget((before + DAY) // self._spec.step // self._steps_a_row)
        self._state.faults = [fault for fault in self._state.faults if fault.last >= before]

    def _estimates(self, slot_starts: Ints, length: int) -> Floats:
        return _means(self.estimates, self._steps_of(slot_starts, length))

    def _half_widths_of(self, slot_starts: Ints, length: int) -> Floats:
        return np.nan_to_num(
            _means(self._half_widths, self._steps_of(slot_starts, length) // self._steps_a_row)
        )

    def _steps_of(self, slot_starts: Ints, length: int) -> Ints:
        return self.step_described(slot_starts)[:, None] + np.arange(max(length // self._spec.step, 1))


def _means(series: Series, rows: Ints) -> Floats:
    values = series.at(rows.ravel()).reshape(rows.shape)
    known = ~np.isnan(values)
    return mean_of(np.where(known, values, 0).sum(axis=1), known.sum(axis=1))
