"""Operating time, availability and mass, of a span and of its days and months."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from math import fsum
from statistics import fmean

from msgspec.structs import asdict

from softsensor.domain.durations import HOUR
from softsensor.reporting.core.local import Span
from softsensor.reporting.core.periods import Gas
from softsensor.reporting.core.results import Exceedance, Period, Subtotals, Totals


def operating_hours(periods: Iterable[Period]) -> float:
    return fsum(period.operating_hours for period in periods)


def totals(gas: Gas, span: Span) -> Totals:
    periods = gas.within(gas.base, span)
    operating = operating_hours(periods)
    measured, substituted, invalid = (
        operating_hours(period for period in periods if period.state == state)
        for state in ("measured", "substituted", "invalid")
    )
    covered = fsum(period.coverage * period.operating_hours for period in periods)
    values = [period.value for period in gas.valid(gas.base, span) if period.value is not None]
    # Hours where they fit, as the yearly cap adds up those.
    weighed = periods if span.start.minute or span.until.minute else gas.within(HOUR, span)
    by_readings, by_estimates = _sum(p.measured_kg for p in weighed), _sum(p.substituted_kg for p in weighed)
    known = _sum([by_readings, by_estimates]) if operating or not (gas.spec.mass and periods) else 0.0
    unknown = fsum(period.operating_hours * (1 - (period.mass_coverage or 0)) for period in weighed)
    return Totals(
        operating_hours=operating,
        availability=measured / operating if operating else None,
        coverage=covered / operating if operating else None,
        measured_hours=measured,
        substituted_hours=substituted,
        invalid_hours=invalid,
        mean=fmean(values) if values else None,
        highest=max(values, default=None),
        mass_kg=known,
        measured_kg=None if known is None else by_readings or 0.0,
        substituted_kg=None if known is None else by_estimates or 0.0,
        substituted_kg_uncertainty=_sum(period.substituted_kg_uncertainty for period in weighed),
        hours_without_mass=unknown if gas.spec.mass or known is not None else None,
    )


def subtotals(
    gas: Gas, span: Span, part_of: Callable[[date], Span], exceedances: Sequence[Exceedance]
) -> Iterator[Subtotals]:
    """Of each day or month that has records, as far as it lies within the span."""
    parts = {day: part_of(day) for day in sorted({own.start.date() for own in gas.within(gas.base, span)})}
    counts = Counter(parts.get(own.start.date()) for own in exceedances)
    for part in dict.fromkeys(parts.values()):
        inside = Span(part.name, max(part.start, span.start), min(part.until, span.until))
        yield Subtotals(name=part.name, exceedances=counts[part], **asdict(totals(gas, inside)))


def _sum(numbers: Iterable[float | None]) -> float | None:
    known = [number for number in numbers if number is not None]
    return fsum(known) if known else None
