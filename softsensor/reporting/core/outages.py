"""Stretches of operating time without a valid average, and why."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from softsensor.domain.durations import to_time
from softsensor.domain.marks import Mark
from softsensor.engine.compliance.rules import SILENT
from softsensor.engine.validity.analyser import FAULT_TEXTS
from softsensor.reporting.core import causes
from softsensor.reporting.core.causes import AlarmLog
from softsensor.reporting.core.local import Span
from softsensor.reporting.core.periods import Gas
from softsensor.reporting.core.results import Outage, Period
from softsensor.reporting.core.totals import operating_hours

_FAULTS = [f"the analyser {text}" for text in FAULT_TEXTS.values()]
_CALIBRATING = f"the analyser {FAULT_TEXTS['calibration_gas']}"
_TOO_FEW = "too few valid readings came"


def outages(gas: Gas, span: Span, alarms: AlarmLog) -> list[Outage]:
    """A marked stretch is an outage of its own, so that each has one cause."""
    marks = [mark for mark in gas.marks if not (mark.valid or mark.undone)]
    found, listed = [], set()
    for run in _runs(gas, span):
        for own, periods in groupby(run, lambda period: _marks_in(marks, period.start, period.end)):
            found.append(_outage(gas, [*periods], own, alarms))
            listed |= set(own)
    for mark in _marks_in(marks, span.start, span.until):
        if mark not in listed:  # too short to cost a period
            start, end = max(gas.local.of(mark.start), span.start), min(gas.local.of(mark.until), span.until)
            found.append(Outage(start, end, 0.0, 0.0, *_marked([mark]), None, None, ""))
    return sorted(found, key=lambda outage: outage.start)


def _runs(gas: Gas, span: Span) -> Iterator[list[Period]]:
    run: list[Period] = []
    for period in gas.within(gas.base, span):
        if period.state in ("invalid", "substituted"):
            if run and (
                run[-1].end != period.start or (run[-1].reason == SILENT) != (period.reason == SILENT)
            ):
                yield run
                run = []
            run.append(period)
    if run:
        yield run


def _marks_in(marks: list[Mark], start: datetime, end: datetime) -> list[Mark]:
    first, stop = to_time(start), to_time(end)
    return [mark for mark in marks if mark.start < stop and mark.until > first]


def _outage(gas: Gas, periods: list[Period], marks: list[Mark], alarms: AlarmLog) -> Outage:
    start, end = periods[0].start, periods[-1].end
    names = [f"analyser/{gas.name}", f"readings_invalid/{gas.name}"]
    names = ["silence"] if periods[0].reason == SILENT else names
    episodes = sorted(
        (own for name in names for own in alarms.during(name, start, end)), key=lambda e: e.raised
    )
    notes = causes.notes_of(episodes)
    category, cause = _marked(marks) if marks else _found(periods, bool(notes))
    if not marks:
        category = causes.named_in(reversed(notes), causes.OF_DOWNTIME) or category
    raised, cleared = (episodes[0].raised, episodes[-1].cleared) if episodes else (None, None)
    substituted = operating_hours(period for period in periods if period.state == "substituted")
    return Outage(
        start, end, operating_hours(periods), substituted, category, cause, raised, cleared, "; ".join(notes)
    )


def _marked(marks: list[Mark]) -> tuple[str, str]:
    category = causes.named_in((mark.made.reason for mark in reversed(marks)), causes.OF_DOWNTIME)
    cause = "; ".join(f"mark {mark.id}: {mark.made.reason} ({mark.made.who})" for mark in marks)
    return category or causes.OTHER, cause


def _found(periods: list[Period], noted: bool) -> tuple[str, str]:
    """The category is that of most of its periods."""
    reasons = [period.reason or "" for period in periods]
    if reasons[0] == SILENT:
        return causes.NOT_MONITOR, SILENT
    if faults := [reason for reason in reasons if reason in _FAULTS]:
        calibration = 2 * faults.count(_CALIBRATING) > len(faults)
        return causes.CALIBRATION if calibration else causes.MONITOR, "; ".join(dict.fromkeys(faults))
    return causes.OTHER if noted else causes.UNKNOWN, reasons[0] if len(set(reasons)) == 1 else _TOO_FEW
