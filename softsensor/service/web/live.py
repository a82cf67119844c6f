"""What the live page shows: every unit at a glance, and one in full. Numeric times are milliseconds."""

from typing import Any
from zoneinfo import ZoneInfo

from softsensor.domain.durations import SECOND, to_datetime
from softsensor.engine.status import RECENT_STEPS, Status
from softsensor.service import clock
from softsensor.service.influx.writer import Influx
from softsensor.service.mqtt.broker import Broker
from softsensor.service.units.hub import Hub
from softsensor.service.units.unit import LiveUnit
from softsensor.service.web.freshness import is_stale, lag
from softsensor.service.web.gases import gas_at_a_glance, gas_in_full
from softsensor.service.web.models import model_life
from softsensor.service.web.tags import absent_tags, tag_table
from softsensor.service.web.trace import Trace, Traces
from softsensor.service.web.what_if import controls

Fields = dict[str, Any]


def live(hub: Hub, broker: Broker, influx: Influx, traces: Traces, chosen: str | None, tags: str) -> Fields:
    """Without a choice the first unit is shown, and with an unknown one none."""
    unit = hub.units.get(chosen or next(iter(hub.units)))
    return {
        "title": hub.settings.web.title,
        "replay": hub.replay,
        "broker": {"ok": broker.ready, "state": broker.state},
        "influxdb": {"ok": influx.state == "ok", "state": influx.state} if hub.settings.influxdb else None,
        "outbox": sum(queue.records for queue in hub.outbox.queues.values()),
        "units": [
            _at_a_glance(each, each.engine.status(), traces.glance(each), hub.replay)
            for each in hub.units.values()
        ],
        "unit": unit and _in_full(unit, traces, hub, tags),
    }


def _at_a_glance(unit: LiveUnit, status: Status, trace: Trace, replay: bool) -> Fields:
    return {
        "name": unit.name,
        "lag": lag(status, replay),
        "stale": is_stale(status, replay),
        "alarms": list(unit.alarms.active),
        "critical": any(alarm.severity == "critical" for alarm in unit.alarms.active.values()),
        "timezone": status.spec.timezone,
        "running": status.running,
        "absent": absent_tags(status),
        "gases": [gas_at_a_glance(status, name, trace) for name in status.targets],
    }


def _in_full(unit: LiveUnit, traces: Traces, hub: Hub, tags: str) -> Fields:
    status, bundle, now = unit.engine.status(tags=True), unit.recipe.bundle, clock.now()
    trace, periods = traces.chart(unit), traces.periods(unit, status)
    if hub.replay and status.tags:
        now = max(tag.time for tag in status.tags.values()) + status.quiet
    offset = to_datetime(status.newest_step or now).astimezone(ZoneInfo(status.spec.timezone)).utcoffset()
    return _at_a_glance(unit, status, trace, hub.replay) | {
        "step": status.spec.step,
        "steps_kept": RECENT_STEPS,
        "newest": status.newest_step,
        "utc_offset": offset.total_seconds() * SECOND if offset else 0,
        "model": bundle and f"{bundle.manifest.network} {bundle.manifest.id}",
        **model_life(unit, status),
        "topics": [topic.filter for topic in unit.recipe.settings.topics],
        "alarms": list(unit.alarms.active.values())[::-1],
        "handled": unit.alarms.handling.state,
        "has_password": hub.settings.web.has_password,
        "gases": [gas_in_full(status, name, trace, periods) for name in status.targets],
        "controls": controls(unit, status),
        "tags": tag_table(unit, status, now, tags),
        "dropped": {why: count for (name, why), count in hub.counters.dropped.items() if name == unit.name},
    }
