"""A target's averages over its periods, and its days, which are built from the valid short periods."""

from collections.abc import Iterator
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from softsensor.domain.conditions import Condition
from softsensor.domain.durations import DAY, HOUR, SECOND
from softsensor.domain.records import Average
from softsensor.domain.samples import Ints
from softsensor.engine.compliance import mass, rules
from softsensor.engine.compliance.average_records import average_record
from softsensor.engine.compliance.periods import Calendar, runs_of
from softsensor.engine.compliance.rates import Rates
from softsensor.engine.compliance.slots import TargetSlots, slot_length
from softsensor.engine.spec import CELL, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.state.schema import Emission, Result
from softsensor.engine.validity.analyser import FAULT_TEXTS
from softsensor.engine.validity.sample_gas import NOT_FLUE_GAS
from softsensor.engine.validity.screening import Screening
from softsensor.engine.values import NEVER

_PERIODS_AT_ONCE = 1024
_SILENT = Result(reason=rules.SILENT)


class Outcome(NamedTuple):
    period: int
    end: int
    average: Average
    result: Result
    changed: bool  # else it has gone out already, as it stood during a silence
    earlier_value: float | None
    off: bool
    voided: bool  # some of its readings are known to be air or calibration gas


class TargetAverages:
    def __init__(
        self,
        spec: UnitSpec,
        name: str,
        state: schema.TargetAverages,
        slots: TargetSlots,
        screening: Screening,
    ) -> None:
        self._spec, self._name, self.slots, self._calendar = spec, name, slots, Calendar(spec.timezone)
        self._signals, self._presence = screening.signals, screening.presence
        self._rules, self._tag, self._target = spec.averages, spec.tag(name), spec.targets[name]
        lengths = {HOUR, *self._rules.periods, *self._target.limits}
        lengths |= {self._rules.day_from} if DAY in lengths else set()
        self._periods = state.periods = schema.for_each(sorted(lengths), state.periods, schema.Periods)
        self.hours, target = self._periods[HOUR].results, self._target
        of_means = target.has_rates or target.converts_means
        state.beside = schema.for_each([name, *target.diluents] if of_means else (), state.beside, dict)
        state.flow = schema.for_each([target.mass.flow] if target.mass else (), state.flow, dict)
        self.rates = Rates(spec, name, state, slots, screening) if of_means else None
        self._nothing = Emission() if target.has_rates else None
        self._off = Result(reason=rules.OFF, off=True, operating_time=0.0, emission=self._nothing)

    def mark(self, times: Ints, only_sent: bool = False) -> None:
        """The periods that hold these times may have something new."""
        for period, kept in self._periods.items():
            starts, ends = self._calendar.bounds(times, period)
            touched = dict(zip(starts.tolist(), ends.tolist(), strict=True))
            kept.due |= (
                {start: touched[start] for start in touched.keys() & kept.results} if only_sent else touched
            )

    def catch_up(self, closed: int) -> None:
        """Under other settings: drops periods of another clock, and gives the open day its earlier ones."""
        around = self._calendar.around
        for period, kept in self._periods.items():
            kept.due = {s: end for s, end in kept.due.items() if around(s, period) == (s, end)}
        self.mark(np.array([closed]))
        if DAY in self._periods:
            period, short = self._rules.day_from, self._periods[self._rules.day_from]
            starts = range(around(closed, DAY)[0], around(closed, period)[0], period)
            for start, result in zip(starts, self._short(starts) if starts else (), strict=True):
                if start not in short.due:
                    short.results.setdefault(start, result)
                    short.revisions.setdefault(start, 0)

    def report(self, ended_by: int, open_too: bool = False, new_by: int = NEVER) -> Iterator[Outcome]:
        """Those that end by `new_by` and have not gone out yet do so, and stay open."""
        for period, kept in self._periods.items():
            due = sorted(
                start
                for start, end in kept.due.items()
                if open_too or end <= ended_by or (end <= new_by and start not in kept.results)
            )
            if period == DAY:
                results = iter([self._day(start, kept.due[start]) for start in due])
            else:  # one by one, as a mass may go by the periods before
                results = chain.from_iterable(map(self._short, runs_of(due, period, _PERIODS_AT_ONCE)))
            for start, result in zip(due, results, strict=True):
                end, earlier = kept.due[start], kept.results.get(start)
                if end <= ended_by:
                    del kept.due[start]
                kept.results[start] = result
                revision = kept.revisions[start] = kept.revisions.get(start, -1) + (result != earlier)
                average = average_record(self._spec, self._name, start, period, result, revision)
                before = earlier.value if earlier else None
                faults = self.slots.faults_in(start, end)
                voided = any(fault.kind in NOT_FLUE_GAS for fault in faults)
                yield Outcome(period, end, average, result, result != earlier, before, result.off, voided)

    def forget(self, before: int) -> None:
        self.slots.forget(before)
        for kept in self._periods.values():
            for start in [start for start in kept.results if start < before]:
                del kept.results[start], kept.revisions[start]

    def _short(self, starts: range) -> Iterator[Result]:
        period, needed = starts.step, self._rules.min_coverage
        length = slot_length(period, self._tag.cadence)
        slots = self.slots.read(starts.start, starts.stop, length, period)
        parts = [slots.mean * slots.weight, slots.weight, slots.operating]
        parts += [slots.filled * slots.filled_weight, slots.filled_weight, slots.bridged]
        parts.append(slots.half_width * slots.bridged)
        sums = np.reshape(parts, (len(parts), len(starts), -1)).sum(axis=2).T.tolist()
        complete = (
            self.rates.of_periods(starts, length, slots, self._periods[period].results)
            if self.rates
            else None
        )
        for start, (total, weight, operating, filled, filled_weight, bridged, widths) in zip(
            starts, sums, strict=True
        ):
            if not operating:
                yield self._off
                continue
            seconds = round(operating * length / CELL) * CELL / SECOND
            if not weight and self._presence.silent(start, start + period):
                yield replace(_SILENT, operating_time=seconds, emission=self._nothing)
                continue
            faults = self.slots.faults_in(start, start + period)
            if faults:
                reason: str | None = f"the analyser {FAULT_TEXTS[faults[0].kind]}"
            elif self._rules.validity == "quarter_hours":
                reason = self._by_quarters(start, period)
            elif self._rules.validity == "clock_time":
                reason = rules.by_share(weight * length / period, needed)
            else:
                reason = rules.by_share(weight / operating, needed, "operating time")
            if reason and not faults and self.slots.failed(start, start + period, period).any():
                reason = f"{rules.FAILED}: {reason}"
            elif reason and not faults and (flag := self._flag(start, period)):
                reason = f"{rules.flagged(flag)}: {reason}"
            result = Result(
                total / weight if weight else None,
                weight / operating,
                filled / filled_weight if filled_weight else None,
                bridged / filled_weight if filled_weight else None,
                reason,
                high_fault=any(fault.high for fault in faults),
                operating_time=seconds,
                filled_uncertainty=widths / filled_weight if filled_weight else None,
                weight=filled_weight / operating if reason else 1.0,
            )
            result = complete(start, result) if complete else result
            if (confidence := self._target.confidence) and result.value is not None:
                result = replace(result, value=confidence.validated(result.value), raw=result.value)
            yield result

    def _flag(self, start: int, period: int, settling: bool = True) -> Condition | None:
        """The first of `invalid_when` that held in the period."""
        last, reach = np.array([start + period - 1]), period - 1 + self._target.settle * settling
        return next(
            (c for c in self._target.invalid_when if self._signals[c.tag].met(c, last, reach)[0]), None
        )

    def _by_quarters(self, start: int, period: int) -> str | None:
        cells, stop = np.arange(start + CELL - 1, start + period, CELL), start + period
        maintenance = bool(self._flag(start, period, settling=False) or self._target.marked(cells)[1].any())
        return rules.by_quarters(
            self.slots.stamps(start, stop), self.slots.running(start, stop), maintenance, period
        )

    def _day(self, start: int, end: int) -> Result:
        known = self._periods[self._rules.day_from].results
        parts = [known.get(part, _SILENT) for part in range(start, end, self._rules.day_from)]
        if not (parts := [part for part in parts if not part.off]):
            return self._off
        valid = sum(not part.reason for part in parts)
        counted = [part for part in parts if not part.reason or part.high_fault]
        values = [part.value for part in counted if part.value is not None]
        raws = [part.value if part.raw is None else part.raw for part in counted if part.value is not None]
        widths = [part.filled_uncertainty or 0.0 for part in parts if part.filled is not None]
        filled = [part.filled for part in parts if part.filled is not None]
        shares = [part.estimated_share or 0.0 for part in parts if part.filled is not None]
        weights = [part.weight for part in parts if part.filled is not None]
        faults = (part.reason for part in parts if part.high_fault)
        reason = next(faults, None) or rules.for_day(valid, len(parts), self._rules)
        hours = (self.hours.get(hour, _SILENT) for hour in range(start, end, HOUR))
        return Result(
            fmean(values) if values else None,
            valid / len(parts),
            fmean(filled, weights) if filled else None,
            fmean(shares, weights) if shares else None,
            reason,
            operating_time=sum(part.operating_time or 0.0 for part in parts),
            raw=fmean(raws) if raws and self._target.confidence else None,
            filled_uncertainty=fmean(widths, weights) if widths else None,
            emission=mass.of_day(hours, not reason) if self._target.has_rates else None,
        )
