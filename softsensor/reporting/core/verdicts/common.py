"""The forms that rules take, and those that any permit has."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from softsensor.domain.durations import DAY, format_duration
from softsensor.reporting.core.local import Span
from softsensor.reporting.core.periods import Gas, over
from softsensor.reporting.core.results import Period, Rule

_LOST_DAYS = 10


def at_most(key: str, span: Span, text: str, found: float | None, allowed: float) -> Rule:
    return Rule(
        key, span.name, text, found, "at most", allowed, None if found is None else not over(found, allowed)
    )


def none_over(key: str, span: Span, what: str, periods: Sequence[Period], limit: float) -> Rule:
    count = sum(over(period.value, limit) for period in periods) if periods else None
    return at_most(key, span, f"{what} over {limit:g}", count, 0)


def share_within(
    key: str, span: Span, what: str, periods: Sequence[Period], limit: float, percent: int
) -> Rule:
    kept, count = sum(not over(period.value, limit) for period in periods), len(periods)
    found, met = (100 * kept / count, 100 * kept >= percent * count) if count else (None, None)
    return Rule(key, span.name, f"% of {what} within {limit:g}", found, "at least", percent, met)


def not_judged(key: str, span: Span, text: str) -> Rule:
    return Rule(key, span.name, text, None, None, None, None)


def plain_limits(gas: Gas, span: Span, but: Sequence[int] = ()) -> Iterator[Rule]:
    for length, limit in sorted(gas.spec.limits.items()):
        if length not in but:
            period = format_duration(length)
            yield none_over(f"limit_{period}", span, f"{period} means", gas.valid(length, span), limit)


def windows(gas: Gas, span: Span) -> Iterator[Rule]:
    """Rolling limits and the cap, as the engine has judged them."""
    for window in gas.spec.windows:
        records = [own for own in gas.rolling if own.period == window.name]
        for part in gas.local.years(span) if window.of == "year" else [span]:
            inside = [own for own in records if part.start <= own.time < part.until]
            if window.of == "year":
                text = f"mass emitted, {gas.spec.mass.uom if gas.spec.mass else ''}"
                yield at_most(window.name, part, text, inside[-1].value if inside else None, window.limit)
            else:
                verdicts = [own.exceeded for own in inside if own.valid]
                text = f"{window.name.replace('_', ' ')} means over {window.limit:g}"
                yield at_most(window.name, part, text, sum(verdicts) if verdicts else None, 0)


def lost_days(gas: Gas, year: Span) -> Rule:
    """By the short periods, so that a day which the records hold only in part is not lost for that."""
    lost, periods = 0, gas.within(gas.rules.day_from, year)
    for _, day in groupby(periods, lambda period: period.start.date()):
        lost += sum(own.state in ("invalid", "substituted") for own in day) > (gas.rules.day_max_lost or 0)
    text = f"days with over {gas.rules.day_max_lost} periods of {format_duration(gas.rules.day_from)} lost"
    return at_most("lost_days", year, text, lost if periods else None, _LOST_DAYS)


def daily(gas: Gas, span: Span, limit: float) -> Rule:
    return none_over("daily", span, "daily means", gas.valid(DAY, span), limit)
