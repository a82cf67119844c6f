"""Directive 2010/75/EU for large combustion plants: Annex V, Parts 3 and 4."""

from collections.abc import Iterator
from statistics import fmean

from softsensor.domain.durations import DAY, HOUR
from softsensor.reporting.core.local import Span
from softsensor.reporting.core.periods import Gas
from softsensor.reporting.core.results import Rule
from softsensor.reporting.core.verdicts import common


def rules(gas: Gas, span: Span) -> Iterator[Rule]:
    """Daily and hourly limits that are not given are 110 % and 200 % of the monthly one."""
    monthly, years = gas.settings.monthly_limit, [*gas.local.years(span)]
    limits = ({} if monthly is None else {DAY: 1.1 * monthly, HOUR: 2 * monthly}) | dict(gas.spec.limits)
    if monthly is None:
        yield common.not_judged("monthly", span, "monthly means: set monthly_limit")
    for month in gas.local.months(span):
        values = [own.value for own in gas.valid(HOUR, month) if own.value is not None]
        if monthly is not None and values:
            yield common.at_most("monthly", month, "monthly mean of the valid hours", fmean(values), monthly)
    if DAY in limits:
        yield common.daily(gas, span, limits[DAY])
    for year in years:
        if HOUR in limits:
            yield common.share_within("hourly", year, "hours", gas.valid(HOUR, year), limits[HOUR], 95)
        yield common.lost_days(gas, year)
    yield from common.plain_limits(gas, span, but=[DAY, HOUR])
