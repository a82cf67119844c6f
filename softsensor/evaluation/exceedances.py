"""Each period of a backtest that ended over its limit, and when it was warned of."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from softsensor.domain.durations import format_duration, to_datetime
from softsensor.engine.compliance.limits import most_within
from softsensor.engine.spec import UnitSpec
from softsensor.evaluation.limit_scores import first_warnings
from softsensor.evaluation.records import RecordTables, latest_revisions


@dataclass(frozen=True)
class Exceedance:
    period: str
    time: datetime  # as in its record
    value: float
    limit: float
    valid: bool
    reason: str | None  # why it is not valid
    warned: datetime | None


def exceedances(name: str, spec: UnitSpec, records: RecordTables) -> Iterator[Exceedance]:
    """Valid or not, as the alarm goes by."""
    target, alarms = spec.targets[name], records.frame("alarm")
    outlooks = records.frame("outlook", name, ["time", "period", "period_start", "period_end", "allowed"])
    averages = latest_revisions(records.frame("average", name))
    rolling = records.frame("rolling", name).drop_duplicates(["time", "period"], keep="last")
    limits = [(format_duration(period), limit, averages) for period, limit in sorted(target.limits.items())]
    for period, limit, means in (*limits, *((own.name, own.limit, rolling) for own in target.windows)):
        own = outlooks[outlooks["period"] == period]
        warned = first_warnings(own, alarms[alarms["name"] == f"limit_likely_{period}/{name}"])
        high = rolling["exceeded"] if means is rolling else means["value"] > most_within(limit)
        over = means[(means["period"] == period) & high]
        ends = dict(zip(own["period_start"], own["period_end"], strict=True))
        for row in over.sort_values("time").itertuples():
            first = warned.get(row.period_end if means is rolling else ends.get(row.time, 0))
            reason = None if pd.isna(row.reason) else row.reason
            warning = None if first is None else to_datetime(first)
            yield Exceedance(period, to_datetime(row.time), row.value, limit, row.valid, reason, warning)
