"""Each period that ended over a limit, with its warning and the operator's note."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from softsensor.domain.durations import format_duration
from softsensor.reporting.core import causes
from softsensor.reporting.core.causes import AlarmLog
from softsensor.reporting.core.local import HOUR, Span
from softsensor.reporting.core.periods import Gas, over
from softsensor.reporting.core.results import Exceedance

_INSTANT = timedelta(milliseconds=1)


def exceedances(gas: Gas, span: Span, alarms: AlarmLog) -> list[Exceedance]:
    """Valid or not, as the alarm goes by."""
    found = [*_of_periods(gas, span), *_of_windows(gas, span)]
    for own in found:
        _annotate(own, gas, alarms)
    return sorted(found, key=lambda own: own.start)


def substitutes_over_limit(gas: Gas, span: Span) -> int:
    """An estimate is no measurement, so these are no exceedances."""
    return sum(
        over(period.substitute, limit) and not over(period.value, limit)
        for length, limit in gas.spec.limits.items()
        for period in gas.within(length, span)
    )


def _of_periods(gas: Gas, span: Span) -> Iterator[Exceedance]:
    for length, limit in sorted(gas.spec.limits.items()):
        for own in gas.within(length, span):
            if own.value is not None and over(own.value, limit):
                size = own.value, limit, own.value - limit, gas.uom
                validity = own.state == "measured", own.reason
                yield Exceedance(own.start, own.end, format_duration(length), *size, *validity, None, "", "")


def _of_windows(gas: Gas, span: Span) -> Iterator[Exceedance]:
    passed = set()  # a cap is passed once a year
    for own in gas.rolling:
        if own.exceeded and own.value is not None and (own.period, own.time.year) not in passed:
            if own.period.startswith("year"):
                passed.add((own.period, own.time.year))
            if span.start <= own.time < span.until:
                size = own.value, own.limit, own.value - own.limit, own.uom
                yield Exceedance(
                    own.time, own.period_end, own.period, *size, own.valid, own.reason, None, "", ""
                )


def _annotate(own: Exceedance, gas: Gas, alarms: AlarmLog) -> None:
    warning, alarm = (f"limit_{kind}_{own.period}/{gas.name}" for kind in ("likely", "exceeded"))
    # A warning that was up at the period's start, and cleared with its first step, was of the one before.
    warnings = alarms.during(warning, own.start + gas.step, own.end - _INSTANT)
    raised = alarms.during(alarm, own.end, own.end)
    if not raised and (late := alarms.first_after(alarm, own.end)):  # as after late samples
        names = f"from {own.start:%Y-%m-%d %H:%M}", f"with the day {own.start:%Y-%m-%d}"
        raised = [late] if any(name in late.message for name in names) else []
    notes = alarms.notes([*warnings, *raised], (warning, alarm), own.start, own.end)
    own.warned, own.note = warnings[0].raised if warnings else None, "; ".join(notes)
    own.category = causes.named_in(reversed(notes), causes.OF_EXCESS) or (
        causes.OTHER
        if notes
        else causes.START_UP
        if _starts_or_stops(gas, own.start, own.end)
        else causes.UNKNOWN
    )


def _starts_or_stops(gas: Gas, start: datetime, end: datetime) -> bool:
    """Whether the unit was off during a period of an hour or less, or on one side of it."""
    length = timedelta(milliseconds=gas.base)
    near = gas.within(gas.base, Span("", start - length, end + _INSTANT))
    return end - start <= HOUR and any(own.operating_hours < length / HOUR - 1e-6 for own in near)
