"""History through the engine that the daemon runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from softsensor.bundle.folder import Bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import (
    DAY,
    format_duration,
    format_time,
    parse_duration,
    to_datetime,
    to_time,
)
from softsensor.domain.errors import UserError
from softsensor.domain.records import Alarm, Average, Record, Rolling, moment_of
from softsensor.domain.samples import Samples
from softsensor.evaluation.metrics import Metrics, target_metrics
from softsensor.evaluation.outages import OutageRunner, plan_outages
from softsensor.evaluation.records import RecordTables
from softsensor.history import History

_LONGEST_FEED = 14 * DAY  # the engine's memory grows with a batch's span, however few its samples


@dataclass(frozen=True)
class Backtest:
    records: RecordTables
    metrics: Metrics


def backtest(
    unit: UnitSettings,
    history: History,
    bundle: Bundle | None,
    start: int | None = None,
    *,
    outages: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Backtest:
    """From `start`, or else from where training ended. `outages` also scores a hidden analyser."""
    if start is None and bundle and bundle.manifest.trained_until > history.last:
        raise UserError(
            f"The bundle was trained until {format_time(bundle.manifest.trained_until)}, and the history "
            f"ends at {format_time(history.last)}. Give later history, train with an earlier --until, "
            "or give --from."
        )
    if start is None:
        start = bundle.manifest.trained_until if bundle else history.first
    if start > history.last:
        raise UserError(
            f"--from: {format_time(start)} is after the history's end, {format_time(history.last)}. "
            "Give an earlier time."
        )
    engine = engine_maker(unit, bundle, history.cadences, step_means=False)()
    engine.predict_from(start)
    first = max(start, history.first)
    planned = plan_outages(first, history.last, unit.step) if outages and bundle else []
    starts = {outage.start: outage for outage in planned}
    runner = OutageRunner(unit, bundle)
    records, wanted = RecordTables(), _From(start if start > history.first else None)
    cuts = {*starts, *range(history.first + _LONGEST_FEED, history.last, _LONGEST_FEED)}
    for samples, through in cut(history.chunks(), sorted(cuts)):
        records.add(wanted(engine.feed(samples) + engine.close_through(through)))
        runner.feed(samples, through)
        if through in starts:
            runner.begin(starts.pop(through), engine.state())
        on_progress((through - history.first) / max(history.last - history.first, 1))
    records.add(wanted(engine.finish()))
    metrics = Metrics(
        start=to_datetime(first),
        end=to_datetime(history.last),
        step=format_duration(unit.step),
        bundle_id=bundle.manifest.id if bundle else None,
        network=bundle.manifest.network if bundle else None,
        trained_until=to_datetime(bundle.manifest.trained_until) if bundle else None,
        rejected_cells=dict(history.rejected),
        dropped_samples=dict(engine.dropped),
        targets={name: target_metrics(name, unit, records, planned) for name in unit.targets},
    )
    return Backtest(records, metrics)


def cut(chunks: Iterable[Samples], times: list[int]) -> Iterator[tuple[Samples, int]]:
    """Chunks cut after each of `times`, each with the time up to which all samples are then in."""
    for chunk in filter(len, chunks):
        last = int(chunk.time[-1])
        while times and times[0] < last:
            count = int(np.searchsorted(chunk.time, times[0], side="right"))
            yield chunk[:count], times.pop(0)
            chunk = chunk[count:]
        yield chunk, last


class _From:
    """Drops the records before `start`, except for the alarms and averages that are still open then."""

    def __init__(self, start: int | None) -> None:
        self._start = None if start is None else to_datetime(start)
        self._alarms: dict[str, Alarm] = {}

    def __call__(self, records: list[Record]) -> list[Record]:
        if self._start is None:
            return records
        kept = []
        for record in records:
            if moment_of(record) >= self._start or _ends_after(record, self._start):
                kept.append(record)
            elif isinstance(record, Alarm):
                self._alarms[record.name] = record
        if not kept:
            return kept
        earlier, self._alarms = self._alarms.values(), {}
        return [*(alarm for alarm in earlier if alarm.active), *kept]


def _ends_after(record: Record, start: datetime) -> bool:
    if not isinstance(record, Average):
        return isinstance(record, Rolling) and record.period_end > start
    return to_time(record.time) + parse_duration(record.period) > to_time(start)
