"""One gas as the live page shows it: on its unit's tile, and on its own card."""

from typing import Any

from softsensor.domain.durations import format_duration, to_time
from softsensor.domain.records import CONDITIONS, Estimate, Outlook
from softsensor.engine.status import Limit, Status
from softsensor.service.web.periods import Periods, periods_of
from softsensor.service.web.trace import Trace

Fields = dict[str, Any]


def gas_at_a_glance(status: Status, name: str, trace: Trace) -> Fields:
    spec, target = status.spec, status.targets[name]
    estimate = trace.estimate.get(name) if status.bundle_id else None
    current = target.readings and status.running and not (target.down or target.flagged)
    return {
        "name": name,
        "label": spec.label(name),
        "uom": spec.tag(name).uom,
        "estimate": estimate and {"value": estimate.value, "lower": estimate.lower, "upper": estimate.upper},
        "reading": target.readings[-1][1] if current else None,
        "conditions": _conditions(status, name, estimate),
        "limits": [
            _limit(status, format_duration(period), limit, trace.outlooks[name])
            for period, limit in target.limits.items()
        ],
        "windows": [
            _limit(status, period, own.limit, trace.outlooks[name])
            | {"title": own.title, "uom": own.uom, "last": own.last}
            for period, own in target.windows.items()
        ],
    }


def gas_in_full(status: Status, name: str, trace: Trace, periods: Periods) -> Fields:
    spec, target, accuracy = status.spec, status.targets[name], status.accuracy.get(name)
    flag, hurst = target.flagged, trace.hurst.get(name)
    return gas_at_a_glance(status, name, trace) | {
        "spacing": spec.spacing(name) * spec.step,
        "readings": target.readings,
        "estimates": [
            (time, each.value, each.lower, each.upper, _holds(each, "analyser_down"))
            for time, each in sorted(trace.estimates[name].items())
        ],
        "forecast": status.bundle_id and trace.forecast.get(name),
        "advice": {
            period: each
            for period, each in trace.advice[name].items()
            if to_time(each.valid_until) >= (status.newest_step or 0)
        },
        "flag": flag and flag.worded(spec.label(flag.tag)),
        "periods": {
            format_duration(period): periods.recent(name, period, target.limits.get(period))
            for period in periods_of(target)
        },
        "rates": target.rates,
        "hurst": {"newest": hurst, "readings": target.hurst_readings, "window": spec.hurst_window},
        "accuracy": accuracy,
    }


def _conditions(status: Status, name: str, estimate: Estimate | None) -> list[str]:
    """All that hold. What concerns the unit and the analyser is known without a model."""
    target = status.targets[name]
    if not status.running:
        return ["off"]
    holding: list[str] = [
        each for each in CONDITIONS if estimate and each != "analyser_down" and _holds(estimate, each)
    ]
    if "reading_old" in holding and (target.down or name in status.absent):
        holding.remove("reading_old")  # its cause is shown
    if status.bundle_id and not estimate:
        holding.append("no_estimate")
    if name in status.absent:
        return holding
    if target.down:
        holding.append("analyser_down")
    elif target.flagged:
        holding.append("flagged")
    elif not estimate and status.spec.targets[name].analyser and (target.overdue or not target.readings):
        holding.append("overdue")
    return holding


def _holds(estimate: Estimate, condition: str) -> bool:
    """What 0.1.0 has stored has only a status."""
    return getattr(estimate, condition) or estimate.status == condition


def _limit(status: Status, period: str, limit: Limit, outlooks: dict[str, Outlook]) -> Fields:
    outlook, warned = outlooks.get(period), limit.warning in status.alarms
    return {
        "period": period,
        "limit": limit.level,
        "outlook": outlook,
        "verdict": _verdict(outlook, limit.most, warned) if status.running else "off",
        "alarms": [limit.warning, limit.exceedance],
        "exceeded": limit.exceedance in status.alarms,
    }


def _verdict(outlook: Outlook | None, most: float, warned: bool) -> str:
    """Of the period under way."""
    if outlook is None:
        return "unknown"
    if outlook.projected is None:
        return "lost" if outlook.period == "year_mass" and (outlook.so_far or 0) > most else "unknown"
    if outlook.probability == 1 if outlook.allowed is None else outlook.allowed < 0:
        return "lost"
    if outlook.projected > most:
        return "heading"
    if warned:
        return "warned"
    return "near" if (outlook.upper or 0) > most else "within"
