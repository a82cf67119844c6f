"""A report's findings in words, the bad news first, for the terminal and the page."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count

from softsensor.evaluation.tables import ABSENT
from softsensor.reporting.core.results import Report, Rule, Target


def number(value: float | None, beside: float | None = None) -> str:
    """Four digits, or as many more as it takes not to read as the bound `beside` it."""
    if value is None:
        return ABSENT
    apart = beside is not None and abs(value - beside) > 1e-9 * abs(beside)
    digits = next(n for n in count(4) if not apart or float(f"{value:.{n}g}") != beside)
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:,.{digits}g}"


def share(part: float | None) -> str:
    return ABSENT if part is None else f"{number(100 * part, 100)} %"


def when(moment: datetime | None) -> str:
    return ABSENT if moment is None else f"{moment:%Y-%m-%d %H:%M}"


def stretch(start: datetime, end: datetime | None, near: datetime | None = None) -> str:
    """With the offsets, where the clocks change within it."""
    first = time_near(start, near) if near else when(start)
    if end is None:
        return f"from {first}"
    last = (
        "24:00"
        if f"{end:%H:%M}" == "00:00" and (end - timedelta(minutes=1)).date() == start.date()
        else time_near(end, start)
    )
    if start.utcoffset() != end.utcoffset():
        return f"{first} {start:%z} to {last} {end:%z}"
    return f"{first} to {last}"


def time_near(moment: datetime, other: datetime) -> str:
    return f"{moment:%H:%M}" if moment.date() == other.date() else when(moment)


def counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def allowed(rule: Rule) -> str:
    return (
        ""
        if rule.bound is None
        else "none allowed"
        if not rule.allowed
        else f"{rule.bound} {number(rule.allowed)}"
    )


def verdict(target: Target) -> str:
    if broken := [rule.text for rule in target.rules if rule.decides and rule.met is False]:
        return f"{target.label} fails {counted(len(broken), 'rule')}: {'; '.join(dict.fromkeys(broken))}."
    if target.compliant:
        return f"{target.label} meets its rules."
    if not any(rule.decides for rule in target.rules):
        return f"{target.label} has no limits."
    judged = sum(rule.decides and rule.met is not None for rule in target.rules)
    rest = counted(sum(rule.decides for rule in target.rules) - judged, "rule")
    return f"{target.label} has no full verdict: {counted(judged, 'rule')} met, and {rest} not judged."


def findings(target: Target) -> str:
    doubtful = sum(not own.valid for own in target.exceedances)
    high = counted(len(target.exceedances), "exceedance") + f" ({doubtful} not valid)" * bool(doubtful)
    if not target.operating_hours:
        return f"{verdict(target)} It has no operating time."
    down, hours = counted(len(target.outages), "outage"), number(target.operating_hours)
    availability = f"an availability of {share(target.availability)}"
    return f"{verdict(target)} It has {high} and {down} in {hours} operating hours, and {availability}."


def cautions(report: Report) -> Iterator[str]:
    for own in report.targets.values():
        if own.unrecorded_hours:
            yield f"{own.label} has no record of {number(own.unrecorded_hours)} hours, which are left out."
        if own.hours_without_mass and own.hours_without_mass > 0.005:
            hours = f"{number(own.hours_without_mass)} operating hours"
            yield f"The mass of {own.label} leaves out {hours}, for want of a flow or a concentration."
        if own.substitutes_over_limit:
            periods = counted(own.substitutes_over_limit, "period")
            yield f"The substitute of {own.label} is over a limit in {periods}, which is no exceedance."
