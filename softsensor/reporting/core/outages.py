"""Stretches of operating time without a valid average, and why."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from softsensor.domain.durations import to_time
from softsensor.domain.marks import Mark
from softsensor.engine.compliance import rules
from softsensor.engine.validity.analyser import FAULT_TEXTS
from softsensor.reporting.core import causes
from softsensor.reporting.core.causes import AlarmLog
from softsensor.reporting.core.local import Span
from softsensor.reporting.core.periods import Gas
from softsensor.reporting.core.results import Outage, Period
from softsensor.reporting.core.totals import operating_hours

_FAULTS = [f"the analyser {text}" for text in FAULT_TEXTS.values()]
_ON_TEST_GAS = f"the analyser {FAULT_TEXTS['calibration_gas']}"
# A flag may as well announce a fault or a purge, so its name must say that it is for calibrations.
_OF_CALIBRATION = re.compile(r"[ck]alib|(?<![a-z])(auto)?([ck]al|zero|span|qa|qal3)(?![a-z])", re.IGNORECASE)


class _Cause(NamedTuple):
    category: str
    text: str


def outages(gas: Gas, span: Span, alarms: AlarmLog) -> list[Outage]:
    """Where a mark, a flag or a silence begins or ends, so does an outage."""
    marks = _within([mark for mark in gas.marks if not (mark.valid or mark.undone)], span.start, span.until)
    found, unlisted = [], dict.fromkeys(marks)
    for run in _runs(gas, span):
        for cause, periods in groupby(run, lambda period: _declared(gas, period, marks)):
            found.append(_outage(gas, [*periods], cause, alarms))
        for mark in _within(marks, run[0].start, run[-1].end):
            unlisted.pop(mark, None)
    for mark in unlisted:  # too short to cost a period
        start, end = max(gas.local.of(mark.start), span.start), min(gas.local.of(mark.until), span.until)
        found.append(Outage(start, end, 0.0, 0.0, *_marked([mark]), None, None, ""))
    return sorted(found, key=attrgetter("start"))


def _runs(gas: Gas, span: Span) -> Iterator[list[Period]]:
    run: list[Period] = []
    for period in gas.within(gas.base, span):
        if period.state in ("invalid", "substituted"):
            if run and run[-1].end != period.start:
                yield run
                run = []
            run.append(period)
    if run:
        yield run


def _within(marks: list[Mark], start: datetime, end: datetime) -> list[Mark]:
    first, stop = to_time(start), to_time(end)
    return [mark for mark in marks if mark.start < stop and mark.until > first]


def _declared(gas: Gas, period: Period, marks: list[Mark]) -> _Cause | None:
    """What a person or the plant has said of it."""
    reason = period.reason or ""
    if marks and (own := _within(marks, period.start, period.end)):
        return _marked(own)
    if reason == rules.SILENT:
        return _Cause(causes.NOT_MONITOR, reason)
    if not gas.spec.analyser:
        return _Cause(causes.OTHER, "it has no analyser")
    if reason.startswith(rules.FAILED):
        return _Cause(causes.MONITOR, rules.FAILED)
    for flag, label in gas.flags.items():
        if reason.startswith(rules.flagged(flag)):
            calibration = _OF_CALIBRATION.search(f"{flag.tag} {label}")
            return _Cause(causes.CALIBRATION if calibration else causes.OTHER, f"{flag.worded(label)} held")
    return None


def _marked(marks: list[Mark]) -> _Cause:
    category = causes.named_in((mark.made.reason for mark in reversed(marks)), causes.OF_DOWNTIME)
    text = "; ".join(f"mark {mark.id}: {mark.made.reason} ({mark.made.who})" for mark in marks)
    return _Cause(category or causes.OTHER, text)


def _found(periods: list[Period], noted: bool) -> _Cause:
    """What the readings themselves show. Among faults, the category is that of most periods."""
    reasons = [period.reason or "" for period in periods]
    if faults := [reason for reason in reasons if reason in _FAULTS]:
        category = causes.CALIBRATION if 2 * faults.count(_ON_TEST_GAS) > len(faults) else causes.MONITOR
        return _Cause(category, "; ".join(dict.fromkeys(faults)))
    text = reasons[0] if len(set(reasons)) == 1 else "too few valid readings came"
    return _Cause(causes.OTHER if noted else causes.UNKNOWN, text)


def _outage(gas: Gas, periods: list[Period], declared: _Cause | None, alarms: AlarmLog) -> Outage:
    start, end, silent = periods[0].start, periods[-1].end, periods[0].reason == rules.SILENT
    names = ["silence"] if silent else [f"analyser/{gas.name}", f"readings_invalid/{gas.name}"]
    episodes = [episode for name in names for episode in alarms.during(name, start, end)]
    episodes.sort(key=attrgetter("raised"))
    notes = alarms.notes(episodes, names, start, end)
    category, cause = declared or _found(periods, bool(notes))
    if not declared or silent or category == causes.OTHER:
        category = causes.named_in(reversed(notes), causes.OF_DOWNTIME) or category
    raised, cleared = (episodes[0].raised, episodes[-1].cleared) if episodes else (None, None)
    substituted = operating_hours(period for period in periods if period.state == "substituted")
    return Outage(
        start, end, operating_hours(periods), substituted, category, cause, raised, cleared, "; ".join(notes)
    )
