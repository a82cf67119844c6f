"""A unit as it stands: the one snapshot that pages and metrics read."""

from collections.abc import Iterator, Mapping
from operator import attrgetter

import numpy as np

from softsensor.domain.conditions import Condition
from softsensor.domain.durations import HOUR
from softsensor.domain.records import Average
from softsensor.engine.compliance.average_records import average_record
from softsensor.engine.compliance.limits import exceedance_name, most_within, warning_name
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.compliance.rules import OFF
from softsensor.engine.hurst.rolling import RollingHurst
from softsensor.engine.ingest.release import Ingest
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import learned, schema
from softsensor.engine.steps.closing import Steps
from softsensor.engine.tables.arrays import step_of
from softsensor.engine.validity.screening import Screening
from softsensor.engine.values import NEVER, Value

RECENT_STEPS = 360


class Accuracy(Value, frozen=True):
    """Rolling means."""

    scored: int  # how many readings they rest on
    error: float
    last_reading_error: float
    coverage: float
    correction: float


class TagStatus(Value, frozen=True):
    time: int
    value: float  # its newest sample while that step is open, and then the step's mean; before any conversion


class Limit(Value, frozen=True):
    level: float
    most: float  # the highest mean that is within it
    warning: str  # the names of its alarms
    exceedance: str


class WindowStatus(Value, frozen=True):
    """A rolling limit, or a cap."""

    title: str
    uom: str | None
    limit: Limit
    last: schema.WindowResult | None  # the newest that has ended with the unit running


class TargetStatus(Value, frozen=True):
    readings: list[tuple[int, float]]  # the recent believed ones, at the times they describe
    overdue: bool  # the newest reading that was due has not come, or was not believed
    down: bool  # as in an estimate
    flagged: Condition | None  # what voids its readings now
    hurst_readings: int  # how many its Hurst window has
    limits: Mapping[int, Limit]  # by period, shortest first
    windows: Mapping[str, WindowStatus]  # by name
    rates: Mapping[str, float]  # of the last hour, by unit of measure
    taught: int  # the readings so far that a model could learn from


class Status(Value, frozen=True):
    spec: UnitSpec
    bundle_id: str | None
    inputs: tuple[str, ...]
    flawed_inputs: set[str]  # those that are now the cause of an alarm, which may be one that they share
    newest_step: int | None  # its time
    quiet: int  # the ticks since the last sample
    stalled: int  # or since a step closed, if that is longer
    running: bool
    alarms: Mapping[str, str]
    accuracy: Mapping[str, Accuracy]  # by target, once a reading has been scored
    targets: Mapping[str, TargetStatus]
    absent: Mapping[str, bool]  # the tags of rules that do not come, each with whether it ever has
    tags: Mapping[str, TagStatus]  # those that have been heard

    def ended_periods(self, period: int, count: int) -> Iterator[tuple[int, int]]:
        """Their starts and ends, newest first."""
        if self.newest_step is not None:
            calendar = Calendar(self.spec.timezone)
            start, _ = calendar.around(self.newest_step, period)
            for _ in range(count):
                start, end = calendar.around(start - 1, period)
                yield start, end


def was_off(average: Average) -> bool:
    return average.reason == OFF


def accuracy(model: learned.Model | None) -> dict[str, Accuracy]:
    return {
        name: Accuracy(own.scored, own.error, own.last_reading_error, own.coverage, own.correction)
        for name, own in (model.supervision if model else {}).items()
        if own.scored
    }


def target(
    spec: UnitSpec,
    name: str,
    closed: int,
    screening: Screening,
    steps: Steps,
    hurst: RollingHurst,
    averages: schema.Averages,
) -> TargetStatus:
    own, rules, now = steps.targets[name], spec.targets[name], np.array([max(closed, 0) * spec.step])
    start = closed + 1 - max(RECENT_STEPS, spec.lag(name) + 3 * spec.spacing(name))
    means = own.believed.read(start, closed + 1) * spec.factors(name, np.arange(start, closed + 1))
    rows = np.flatnonzero(~np.isnan(means))
    flags = (each for each in rules.invalid_when if screening.signals[each.tag].met(each, now, 0)[0])
    return TargetStatus(
        list(zip(((start + rows) * spec.step).tolist(), means[rows].tolist(), strict=True)),
        rules.analyser and own.silent_for(closed) >= spec.spacing(name),
        own.is_down(closed),
        next(flags, None),
        hurst.gathered(),
        {period: _limit(name, period, level) for period, level in sorted(rules.limits.items())},
        dict(_windows(spec, name, averages)),
        _rates(spec, name, averages) if rules.has_rates else {},
        own.taught,
    )


def _limit(target: str, period: int | str, level: float) -> Limit:
    return Limit(level, most_within(level), warning_name(target, period), exceedance_name(target, period))


def _windows(spec: UnitSpec, name: str, state: schema.Averages) -> Iterator[tuple[str, WindowStatus]]:
    for window in spec.targets[name].windows:
        results = state.ledgers[name].windows[window.name].results.values()
        ended = (own for own in results if own.end <= state.closed and own.reason != OFF)
        last, limit = max(ended, key=attrgetter("end"), default=None), _limit(name, window.name, window.limit)
        yield window.name, WindowStatus(window.title, spec.uom(name, window.quantity), limit, last)


def _rates(spec: UnitSpec, name: str, state: schema.Averages) -> dict[str, float]:
    start, _ = Calendar(spec.timezone).around(state.closed - HOUR, HOUR)
    result = state.targets[name].periods[HOUR].results.get(start, schema.Result())
    hour = average_record(spec, name, start, HOUR, result, 0) if result.emission else None
    rates = {hour.mass_rate_uom: hour.mass_rate, "lb/MMBtu": hour.lb_per_mmbtu} if hour else {}
    return {uom: rate for uom, rate in rates.items() if uom and rate is not None}


def absent_tags(spec: UnitSpec, tags: Tags, ingest: Ingest) -> dict[str, bool]:
    """A target that stops is an analyser that is down, and a tag that reports on change may rest."""
    absent, newest = {}, ingest.watermark.newest
    for name in spec.needed if ingest.closed > NEVER else ():
        tag, time = spec.tag(name), int(newest[tags.column[name]])
        stopped = time + tag.max_age + spec.grace < ingest.closed * spec.step
        if time == NEVER or (stopped and not tag.on_change and name not in spec.targets):
            absent[name] = time > NEVER
    return absent


def newest_samples(ingest: Ingest, steps: Steps, step: int) -> dict[str, TagStatus]:
    newest, waiting = ingest.watermark.newest, ingest.waiting()
    values, own_steps = np.full(len(newest), np.nan), step_of(newest, step)
    for number in np.unique(own_steps[newest > NEVER]).tolist():
        values = np.where(own_steps == number, steps.table.step_means(number, number + 1)[0], values)
    last = waiting[(waiting.time == newest[waiting.tag]) & (waiting.time > ingest.closed * step)]
    values[last.tag] = last.value
    tags = zip(waiting.names, newest.tolist(), values.tolist(), strict=True)
    return {name: TagStatus(time, value) for name, time, value in tags if time > NEVER}
