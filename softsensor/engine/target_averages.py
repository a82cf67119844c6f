"""A target's averages over its periods, and its days, which are built from the valid short periods."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from softsensor.domain.durations import DAY, HOUR, format_duration, to_datetime
from softsensor.domain.records import Average
from softsensor.domain.samples import Ints
from softsensor.engine import validity
from softsensor.engine.periods import Calendar, runs_of
from softsensor.engine.running import CELL
from softsensor.engine.slots import TargetSlots, slot_length
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts, Stateful

_PERIODS_AT_ONCE = 1024


class Result(NamedTuple):
    value: float | None
    coverage: float
    filled: float | None
    estimated_share: float | None
    reason: str | None
    doubted_high: bool = False  # not valid, but perhaps a real spike, so it counts in the day


class Outcome(NamedTuple):
    period: int
    end: int
    average: Average
    changed: bool  # else it has gone out already, as it stood during a silence
    earlier_value: float | None


class Ledger(Stateful):
    """Of one length of period, by start."""

    SAVED = ("due", "results", "revisions")

    def __init__(self) -> None:
        self.due: dict[int, int] = {}  # their ends
        self.results: dict[int, Result] = {}
        self.revisions: dict[int, int] = {}

    def load(self, saved: dict[str, Any]) -> None:
        super().load(saved)
        self.results = {start: Result(*result) for start, result in self.results.items()}


class TargetAverages(Stateful):
    SAVED = ("slots", "ledgers")

    def __init__(
        self, spec: UnitSpec, name: str, slots: TargetSlots, held: Parts, calendar: Calendar
    ) -> None:
        self._name, self._held, self._calendar = name, held, calendar
        self._rules, self._tag, self._target = spec.averages, spec.tag(name), spec.targets[name]
        periods = {HOUR, *self._rules.periods, *self._target.limits}
        periods |= {self._rules.day_from} if DAY in periods else set()
        self.slots = slots
        self.ledgers = Parts({period: Ledger() for period in sorted(periods)})

    def mark(self, times: Ints, only_sent: bool = False) -> None:
        """The periods that hold these times may have something new."""
        for period, ledger in self.ledgers.items():
            starts, ends = self._calendar.bounds(times, period)
            touched = dict(zip(starts.tolist(), ends.tolist(), strict=True))
            ledger.due |= (
                {start: touched[start] for start in touched.keys() & ledger.results} if only_sent else touched
            )

    def catch_up(self, closed: int) -> None:
        """Under other settings: drops periods of another clock, and gives the open day its earlier ones."""
        around = self._calendar.around
        for period, ledger in self.ledgers.items():
            ledger.due = {s: end for s, end in ledger.due.items() if around(s, period) == (s, end)}
        self.mark(np.array([closed]))
        if DAY in self.ledgers:
            period, short = self._rules.day_from, self.ledgers[self._rules.day_from]
            starts = range(around(closed, DAY)[0], around(closed, period)[0], period)
            for start, result in zip(starts, self._short(starts) if starts else (), strict=True):
                if start not in short.due:
                    short.results.setdefault(start, result)
                    short.revisions.setdefault(start, 0)

    def report(self, ended_by: int, open_too: bool = False) -> Iterator[Outcome]:
        for period, ledger in self.ledgers.items():
            due = sorted(start for start, end in ledger.due.items() if open_too or end <= ended_by)
            if period == DAY:
                results = [self._day(start, ledger.due[start]) for start in due]
            else:
                results = [
                    result for run in runs_of(due, period, _PERIODS_AT_ONCE) for result in self._short(run)
                ]
            for start, result in zip(due, results, strict=True):
                end, earlier = ledger.due[start], ledger.results.get(start)
                if end <= ended_by:
                    del ledger.due[start]
                ledger.results[start] = result
                revision = ledger.revisions[start] = ledger.revisions.get(start, -1) + (result != earlier)
                average = Average(
                    to_datetime(start), format_duration(period), self._name, result.value, result.coverage,
                    not result.reason, revision, result.filled, result.estimated_share, result.reason,
                    self._tag.uom,
                )  # fmt: skip
                yield Outcome(period, end, average, result != earlier, earlier and earlier.value)

    def forget(self, before: int) -> None:
        self.slots.forget(before)
        for ledger in self.ledgers.values():
            for start in [start for start in ledger.results if start < before]:
                del ledger.results[start], ledger.revisions[start]

    def _short(self, starts: range) -> Iterator[Result]:
        period, rules = starts.step, self._rules
        length = slot_length(period, self._tag.cadence)
        slots = self.slots.read(starts.start, starts.stop, length, period)
        parts = [slots.mean * slots.weight, slots.weight, slots.operating]
        parts += [slots.filled * slots.filled_weight, slots.filled_weight, slots.bridged]
        sums = np.reshape(parts, (len(parts), len(starts), -1)).sum(axis=2).T.tolist()
        for start, (total, weight, operating, filled, filled_weight, bridged) in zip(
            starts, sums, strict=True
        ):
            if not operating:
                yield Result(None, 0.0, None, None, validity.OFF)
                continue
            faults = self.slots.faults_in(start, start + period)
            if faults:
                reason: str | None = f"the analyser {faults[0][2]}"
            elif rules.validity == "quarter_hours":
                reason = self._by_quarters(start, period)
            elif rules.validity == "clock_time":
                reason = validity.by_share(weight * length / period, rules.min_coverage)
            else:
                reason = validity.by_share(weight / operating, rules.min_coverage, "operating time")
            yield Result(
                total / weight if weight else None,
                weight / operating,
                filled / filled_weight if filled_weight else None,
                bridged / filled_weight if filled_weight else None,
                reason,
                any(fault[3] for fault in faults),
            )

    def _by_quarters(self, start: int, period: int) -> str | None:
        cells, stop = np.arange(start + CELL - 1, start + period, CELL), start + period
        maintenance = any(self._held[c.tag].met(c, cells, CELL - 1).any() for c in self._target.invalid_when)
        return validity.by_quarters(
            self.slots.stamps(start, stop), self.slots.running(start, stop), maintenance, period
        )

    def _day(self, start: int, end: int) -> Result:
        known = self.ledgers[self._rules.day_from].results
        silent = Result(None, 0.0, None, None, "no samples")
        parts = [known.get(part, silent) for part in range(start, end, self._rules.day_from)]
        parts = [part for part in parts if part.reason != validity.OFF]
        valid = sum(not part.reason for part in parts)
        values = [
            part.value for part in parts if part.value is not None and (not part.reason or part.doubted_high)
        ]
        filled = [part.filled for part in parts if part.filled is not None]
        shares = [part.estimated_share for part in parts if part.estimated_share is not None]
        doubts = (part.reason for part in parts if part.doubted_high)
        return Result(
            fmean(values) if values else None,
            valid / max(len(parts), 1),
            fmean(filled) if filled else None,
            fmean(shares) if shares else None,
            next(doubts, None) or validity.for_day(valid, len(parts), self._rules),
        )
