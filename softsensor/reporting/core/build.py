"""The report of one unit."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from softsensor.domain.durations import format_duration, parse_duration, to_time
from softsensor.domain.errors import UserError
from softsensor.reporting.core import basis
from softsensor.reporting.core.causes import AlarmLog
from softsensor.reporting.core.exceedances import exceedances, substitutes_over_limit
from softsensor.reporting.core.facts import Facts
from softsensor.reporting.core.local import HOUR, LocalTime, Span
from softsensor.reporting.core.outages import outages
from softsensor.reporting.core.periods import Gas, hours
from softsensor.reporting.core.results import Report, Rule, Target
from softsensor.reporting.core.totals import subtotals, totals
from softsensor.reporting.core.verdicts import common, eu_combustion, eu_waste, us


def build(facts: Facts, start: int | None = None, until: int | None = None) -> Report:
    """A bound that is not given is that of the records."""
    settings, local = facts.settings, LocalTime(facts.settings.timezone)
    first, stop = _recorded(facts)
    start, until = first if start is None else start, stop if until is None else until
    span, alarms = local.span(start, until), AlarmLog(facts.alarms, facts.acknowledgements, local)
    gases, preset = [Gas(facts, name, span, local) for name in settings.targets], settings.averages.preset
    if not any(gas.within(gas.base, span) for gas in gases):
        near = local.span(first, stop).name
        raise UserError(f"No average of {facts.unit} starts in {span.name}. There are some in {near}.")
    return Report(
        unit=facts.unit,
        span=span.name,
        start=span.start,
        until=span.until,
        timezone=settings.timezone,
        preset=preset,
        head=settings.report_head,
        targets={gas.name: _target(gas, span, alarms, preset, gases) for gas in gases},
        models=[*basis.models(facts.models, max(start, first), min(until, stop), local)],
    )


def _recorded(facts: Facts) -> tuple[int, int]:
    targets = facts.settings.targets
    averages = [own for own in facts.averages if own.tag in targets]
    for length in (facts.settings.averages.day_from, parse_duration("1h")):
        period = format_duration(length)
        if starts := [own.time for own in averages if own.period == period]:
            # A backtest that starts within a day has all of that day's mean, which may be over its limit.
            first = min([*starts, *(own.time for own in averages if own.valid)])
            return to_time(first), to_time(max(starts)) + length
    raise UserError(f"There are no averages of {', '.join(targets)} in {facts.unit} for that time.")


def _target(gas: Gas, span: Span, alarms: AlarmLog, preset: str, gases: Sequence[Gas]) -> Target:
    whole, high, down = totals(gas, span), exceedances(gas, span, alarms), outages(gas, span, alarms)
    rules, shares = [*_rules(gas, span, preset, gases), *common.windows(gas, span)], []
    if preset == "us-quarter-hours":
        shares = us.summary(gas, span, high, down)
        rules += us.rules(span, shares, whole.operating_hours)
    verdicts = {rule.met for rule in rules if rule.decides}
    periods = gas.within(gas.base, span)
    recorded = sum(hours(own.start, own.end) for own in periods)
    # Also those that only reach into the span.
    near = gas.within(gas.base, span._replace(start=span.start - HOUR))
    inside = sum(max(hours(max(own.start, span.start), min(own.end, span.until)), 0) for own in near)
    return Target(
        **asdict(whole),
        label=gas.label,
        uom=gas.uom,
        mass_uom=gas.spec.mass.uom if gas.spec.mass else None,
        limits={format_duration(length): limit for length, limit in sorted(gas.spec.limits.items())},
        period=format_duration(gas.base),
        off_hours=round(recorded - whole.operating_hours, 6),
        unrecorded_hours=round(hours(span.start, span.until) - inside, 6),
        compliant=False if False in verdicts else True if verdicts == {True} else None,
        rules=rules,
        counted_since=next((own.start for own in gas.within(gas.base, next(gas.local.years(span)))), None),
        summary_60_7=shares,
        exceedances=high,
        substitutes_over_limit=substitutes_over_limit(gas, span),
        outages=down,
        months=[*subtotals(gas, span, gas.local.month, high)],
        days=[*subtotals(gas, span, gas.local.day, high)],
        revisions=gas.revisions,
        marks=[*basis.marks(gas, span)],
        adjustments=[*basis.adjustments(gas, span)],
        periods={format_duration(length): [*gas.within(length, span)] for length in gas.periods},
        rolling=[own for own in gas.rolling if span.start <= own.time < span.until],
    )


def _rules(gas: Gas, span: Span, preset: str, gases: Sequence[Gas]) -> Iterator[Rule]:
    if preset == "eu-waste":
        return eu_waste.rules(gas, span, gases)
    return eu_combustion.rules(gas, span) if preset == "eu-combustion" else common.plain_limits(gas, span)
