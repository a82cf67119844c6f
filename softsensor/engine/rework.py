"""Works a stretch out again once a fact about it is known, and tells what that changes.

A second engine starts from a snapshot before the stretch, and replays the unit's history up to the present.
The live engine then takes over all that rests on readings. Published estimates stand. Averages that have
changed get a revision, and limit alarms that should not have been raised are withdrawn.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from math import isclose
from typing import TypeVar

from msgspec.structs import asdict, replace

from softsensor.domain.durations import HOUR, format_duration, parse_duration, to_datetime, to_time
from softsensor.domain.records import Alarm, Average, Record, Rolling
from softsensor.engine.alarms import spans_of
from softsensor.engine.compliance.exceedances import period_named
from softsensor.engine.state import schema
from softsensor.engine.state.encoding import decode, encode

_Key = tuple[str, str, datetime]  # of an average or a rolling record: its tag, period and start
_Kept = TypeVar("_Kept", schema.Periods, schema.Window)
_Span = tuple[Alarm, Alarm | None]  # how an alarm was raised, and then cleared or raised anew
_FROM_READINGS = ("limit_", "drift/", "hurst_regime/")
_NOT_COMPARED = {"revision", "reason", "uom"}
_OF_ESTIMATES = {
    "filled",
    "estimated_share",
    "filled_uncertainty",
    "substituted_kg",
    "substituted_kg_uncertainty",
    "mass_coverage",
}
_WITHDRAWN = "Withdrawn: its cause is gone, now that those readings have been judged again."


class Results:
    """The averages and the limit alarms of some targets, each as it last stood."""

    def __init__(self, targets: Iterable[str], since: int, others: Callable[[Average], None]) -> None:
        """`others` is shown the averages of all other tags."""
        self._targets, self.since, self._others = set(targets), since, others
        self.averages: dict[_Key, Average | Rolling] = {}
        self.unbridged: set[_Key] = set()  # worked out without the model of their time
        self._alarms: defaultdict[str, dict[datetime, Alarm]] = defaultdict(dict)

    def add(self, records: Iterable[Record], bridged: bool = True) -> None:
        for record in records:
            if isinstance(record, Alarm) and record.name.startswith("limit_"):
                self._alarms[record.name][record.time] = record
            elif isinstance(record, Average) and record.tag in self._targets:
                key = record.tag, record.period, record.time
                # A day has 25 hours once a year.
                if to_time(record.time) + parse_duration(record.period) * 25 // 24 > self.since:
                    self.averages[key] = record
                    self.unbridged |= set() if bridged else {key}
            elif isinstance(record, Rolling) and to_time(record.period_end) > self.since:
                self.averages[record.target, record.period, record.time] = record
            elif isinstance(record, Average) and to_time(record.time) + HOUR > self.since:
                self._others(record)

    def spans(self) -> Iterator[_Span]:
        for changes in self._alarms.values():
            yield from spans_of(changes)


def take_over(
    live: bytes, reworked: bytes, published: Results, found: Results, channels: list[Average]
) -> tuple[bytes, list[Record]]:
    """The live engine's next state, and the records that put right what it has published.

    `channels` are the revisions of tags that are not targets.
    """
    state, new = decode(live, schema.Unit), decode(reworked, schema.Unit)
    revised = {
        key: _revision(own, published.averages.get(key), key in found.unbridged)
        for key, own in found.averages.items()
    }
    revisions = {key: average for key, average in revised.items() if average}
    for name, target in new.averages.targets.items():
        for length, periods in target.periods.items():
            _keep_revisions(
                periods,
                state.averages.targets[name].periods[length],
                revisions,
                name,
                format_duration(length),
            )
        # Late readings show that the analyser works, although the present lacks them.
        own = new.steps.readings[name]
        own.last_good = max(own.last_good, state.steps.readings[name].last_good)
    for name, ledger in new.averages.ledgers.items():
        for period, window in ledger.windows.items():
            _keep_revisions(window, state.averages.ledgers[name].windows[period], revisions, name, period)
    columns = {name: column for column, name in enumerate(state.tags)}
    for hour in channels:
        if hour.tag in columns and (sent := state.averages.revisions.get(to_time(hour.time))):
            sent[columns[hour.tag]] = hour.revision
    alarms = {name: text for name, text in state.alarms.items() if not name.startswith(_FROM_READINGS)}
    alarms |= {name: text for name, text in new.alarms.items() if name.startswith(_FROM_READINGS)}
    if "silence" in alarms:  # which has ended any warning whose period is over
        alarms = {
            name: text
            for name, text in alarms.items()
            if name in state.alarms or not name.startswith("limit_likely")
        }
    changes = [*_alarm_changes(published, found, state.alarms, alarms, to_datetime(state.ingest.closed_time))]
    state.alarms, state.model, state.hurst, state.averages.targets = (
        alarms,
        new.model,
        new.hurst,
        new.averages.targets,
    )
    state.steps.readings, state.steps.estimates = new.steps.readings, new.steps.estimates
    state.averages.ledgers = new.averages.ledgers
    return encode(state), [*revisions.values(), *channels, *changes]


def _revision(
    new: Average | Rolling, old: Average | Rolling | None, unbridged: bool
) -> Average | Rolling | None:
    if old is None:
        return replace(new, revision=0)
    skipped = _NOT_COMPARED | (_OF_ESTIMATES if unbridged else set())
    if isinstance(old, Average) and old.operating_time is None:  # an earlier version did not give these
        skipped |= {"operating_time", "filled_uncertainty"}
    same = all(
        _close(value, getattr(old, name)) for name, value in asdict(new).items() if name not in skipped
    )
    return None if same else replace(new, revision=old.revision + 1)


def _close(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return isclose(one, other, rel_tol=1e-6, abs_tol=1e-12)
    return one == other


def _keep_revisions(
    new: _Kept, live: _Kept, revised: dict[_Key, Average | Rolling], name: str, period: str
) -> None:
    """The reworked periods go on from the numbers that were really published."""
    for start, result in live.results.items():
        new.results.setdefault(start, result)  # an open one, published during a silence
    for start in new.results:
        record = revised.get((name, period, to_datetime(start)))
        new.revisions[start] = record.revision if record else live.revisions.get(start, 0)


def _alarm_changes(
    published: Results, found: Results, before: dict[str, str], after: dict[str, str], now: datetime
) -> Iterator[Alarm]:
    """Changes of the past bear their own time. The last change of each alarm tells how it stands now."""
    then, should, since = [*published.spans()], [*found.spans()], to_datetime(found.since)
    past = []
    for raised, _ in _unmatched(then, should, since):
        past.append(Alarm(raised.time, raised.name, False, _WITHDRAWN))
    for raised, cleared in _unmatched(should, then, since):
        if not cleared or raised.name.startswith("limit_exceeded"):  # a warning is of no use afterwards
            past += [raised, cleared] if cleared and not cleared.active else [raised]
    past.sort(key=lambda alarm: alarm.time)
    yield from past
    told: dict[str, str | None] = {name: period_named(text) for name, text in before.items()}
    for alarm in past:
        told[alarm.name] = period_named(alarm.message) if alarm.active else None
    for name in sorted(told.keys() | after.keys()):
        if told.get(name) != (period_named(after[name]) if name in after else None):
            yield Alarm(now, name, name in after, after.get(name, _WITHDRAWN))


def _unmatched(spans: list[_Span], others: list[_Span], since: datetime) -> Iterator[_Span]:
    """Those raised since then that overlap none of the others about the same period."""
    for raised, cleared in spans:
        if raised.time >= since and not any(
            other.name == raised.name
            and len({period_named(other.message), period_named(raised.message)} - {""}) < 2
            and not (cleared and cleared.time <= other.time)
            and not (ended and ended.time <= raised.time)
            for other, ended in others
        ):
            yield raised, cleared
