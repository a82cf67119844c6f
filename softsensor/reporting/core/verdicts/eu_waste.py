"""Directive 2010/75/EU for waste incineration: Annex VI, Part 8, and Article 46(6)."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
from msgspec.structs import replace

from softsensor.domain.durations import DAY, MINUTE, to_time
from softsensor.reporting.core.local import Span
from softsensor.reporting.core.periods import Gas, over
from softsensor.reporting.core.results import Period, Rule
from softsensor.reporting.core.totals import operating_hours
from softsensor.reporting.core.verdicts import common
from softsensor.reporting.core.verdicts.common import at_most, none_over, not_judged, share_within

TEN_MINUTES, HALF_HOUR = 10 * MINUTE, 30 * MINUTE
_UNBROKEN_HOURS, _HOURS_A_YEAR = 4, 60


def rules(gas: Gas, span: Span, all_gases: Sequence[Gas]) -> Iterator[Rule]:
    limits, years, convert = gas.spec.limits, [*gas.local.years(span)], gas.settings.convert
    is_co = (convert and convert.from_ppm == "CO") or gas.name.upper() == "CO"
    if DAY not in limits:
        yield not_judged("daily", span, 'daily means: set a "24h" limit')
    elif is_co:
        yield from (
            share_within("daily", y, "daily means", gas.valid(DAY, y), limits[DAY], 97) for y in years
        )
    else:
        yield common.daily(gas, span, limits[DAY])
    if is_co:
        yield from _carbon_monoxide(gas, span)
    else:
        yield from (rule for year in years for rule in _columns(gas, year))
    yield from common.plain_limits(gas, span, but=[DAY, HALF_HOUR, *[TEN_MINUTES] * is_co])
    yield from (common.lost_days(gas, year) for year in years)
    yield from _counters(all_gases, span, years)


def _columns(gas: Gas, year: Span) -> Iterator[Rule]:
    periods, column_a, column_b = (
        gas.valid(HALF_HOUR, year),
        gas.spec.limits.get(HALF_HOUR),
        gas.settings.column_b,
    )
    either = []
    if column_a is not None:
        either.append(none_over("column_a", year, "half-hours", periods, column_a))
        either[-1].text += " (column A)"
    if column_b is not None:
        either.append(share_within("column_b", year, "half-hours", periods, column_b, 97))
        either[-1].text += " (column B)"
    if len(either) == 2:
        yield from (replace(rule, decides=False) for rule in either)
        met = either[0].met or either[1].met
        yield Rule("half_hours", year.name, "either column A or column B", None, None, None, met)
    else:
        yield from either or [not_judged("half_hours", year, 'half-hours: set a "30m" limit and column_b')]


def _carbon_monoxide(gas: Gas, span: Span) -> Iterator[Rule]:
    """In any 24 hours, either all half-hours or 95 % of the 10-minute means keep their limit."""
    limits = gas.spec.limits
    if not (lengths := [length for length in (HALF_HOUR, TEN_MINUTES) if length in limits]):
        yield not_judged("any_24_hours", span, 'short means: set a "30m" or a "10m" limit')
        return
    reach = Span("", span.start - timedelta(1), span.until)
    ends = np.array([to_time(period.end) for period in gas.within(lengths[0], span)], int)
    if len(ends):  # records that begin within the span have no whole window before their first day's end
        ends = np.unique(ends.clip(min=to_time(gas.within(lengths[0], reach)[0].start) + DAY))
    failed, judged = np.ones(len(ends), bool), False
    for length in lengths:
        count, high = _in_windows(gas.valid(length, reach), limits[length], ends)
        failed &= high > 0 if length == HALF_HOUR else 100 * high > 5 * count
        judged |= bool(count.any())
    parts = {HALF_HOUR: "a half-hour over {:g}", TEN_MINUTES: "over 5 % of 10-minute means over {:g}"}
    text = "24-hour windows with " + " and ".join(parts[length].format(limits[length]) for length in lengths)
    yield at_most("any_24_hours", span, text, int(failed.sum()) if judged else None, 0)


def _in_windows(periods: list[Period], limit: float, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In the 24 hours before each end: how many periods there are, and how many over the limit."""
    starts = np.array([to_time(period.start) for period in periods], int)
    high = np.cumsum([0, *(over(period.value, limit) for period in periods)])
    first, stop = starts.searchsorted(ends - DAY), starts.searchsorted(ends)
    return stop - first, high[stop] - high[first]


def _counters(gases: Sequence[Gas], span: Span, years: list[Span]) -> Iterator[Rule]:
    """Of the whole unit: a half-hour counts once, however many gases were over."""
    high: dict[datetime, Period] = {}
    bridging: set[datetime] = set()  # an outage of a gas that was over: nothing shows that it had come down
    limited = [gas for gas in gases if HALF_HOUR in gas.spec.limits and gas.within(HALF_HOUR, span)]
    for gas in limited:
        was_over = False
        for own in gas.periods[HALF_HOUR]:
            if own.state in ("measured", "off"):
                if was_over := over(own.value, gas.spec.limits[HALF_HOUR]):
                    high[own.start] = own
            elif was_over:
                bridging.add(own.start)
    longest, text = max(_runs(high, bridging, span), default=0.0), "with any gas over its half-hour limit"
    yield at_most(
        "unbroken_hours", span, f"most unbroken hours {text}", longest if limited else None, _UNBROKEN_HOURS
    )
    for year in years:
        total = operating_hours(own for start, own in high.items() if year.start <= start < year.until)
        yield at_most("hours_a_year", year, f"hours {text}", total if limited else None, _HOURS_A_YEAR)


def _runs(high: dict[datetime, Period], bridging: set[datetime], span: Span) -> Iterator[float]:
    """The hours that each run has reached within the span, also where it began before."""
    hours, following = 0.0, None
    for start in sorted(high.keys() | bridging):
        hours = hours if start == following else 0.0
        following = start + timedelta(milliseconds=HALF_HOUR)
        if start in high:
            hours += high[start].operating_hours
            if span.start <= start < span.until:
                yield hours
