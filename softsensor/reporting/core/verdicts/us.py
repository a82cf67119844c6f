"""The summary of 40 CFR 60.7(d): excess emissions and monitor downtime by cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import fsum

from softsensor.reporting.core import causes
from softsensor.reporting.core.local import Span
from softsensor.reporting.core.periods import Gas, hours
from softsensor.reporting.core.results import Exceedance, Outage, Rule, Share

_SHORTEST = timedelta(minutes=10)  # every period is made of these
_ENOUGH_UNDER = {"excess emissions": 1, "monitor downtime": 5}  # % of the operating time


def summary(
    gas: Gas, span: Span, exceedances: Sequence[Exceedance], outages: Sequence[Outage]
) -> list[Share]:
    """Time that is over two limits counts once, under the cause of the shorter period."""
    category: dict[datetime, str] = {}
    for own in sorted(exceedances, key=lambda own: own.start - own.end):
        if own.valid and not own.period.startswith("year"):
            category |= dict.fromkeys(_parts(own.start, own.end), own.category)
    excess = defaultdict(list)
    for period in gas.within(gas.base, span) if category else ():
        share = period.operating_hours / hours(period.start, period.end)
        for part in _parts(period.start, period.end):
            excess[category.get(part)].append(share)
    return [
        *(
            Share("excess emissions", name, fsum(excess[name]) / 6)
            for name in dict.fromkeys(causes.OF_EXCESS.values())
        ),
        *(
            Share("monitor downtime", name, fsum(own.lost_hours for own in outages if own.category == name))
            for name in causes.OF_DOWNTIME.values()
        ),
    ]


def rules(span: Span, shares: Sequence[Share], operating: float) -> Iterator[Rule]:
    """These decide only whether the summary is enough, or each event must be listed."""
    for kind, bound in _ENOUGH_UNDER.items():
        found = 100 * fsum(own.hours for own in shares if own.of == kind) / operating if operating else None
        met = None if found is None else found < bound - 1e-9
        text = f"{kind}, % of the operating time"
        yield Rule(kind.replace(" ", "_"), span.name, text, found, "under", bound, met, decides=False)


def _parts(start: datetime, end: datetime) -> list[datetime]:
    return [start + number * _SHORTEST for number in range((end - start) // _SHORTEST)]
