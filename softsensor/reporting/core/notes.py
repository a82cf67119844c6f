"""What a note that is given afterwards would explain."""

from dataclasses import replace

from softsensor.domain.durations import to_time
from softsensor.domain.records import Acknowledgement, moment_of
from softsensor.reporting.core.build import build
from softsensor.reporting.core.facts import Facts
from softsensor.reporting.core.local import LocalTime
from softsensor.reporting.core.results import Exceedance, Outage


def explained_by(note: Acknowledgement, facts: Facts) -> list[Exceedance | Outage]:
    """Those that bear it in its day's report, so that no note is stored which no report shows."""
    local = LocalTime(facts.settings.timezone)
    day = local.day(local.of(moment_of(note)).date())
    report = build(replace(facts, acknowledgements=[note]), to_time(day.start), to_time(day.until))
    events: list[Exceedance | Outage] = []
    for target in report.targets.values():
        events += [*target.exceedances, *target.outages]
    return [event for event in events if event.note]
