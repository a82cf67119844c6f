"""The daemon's counters and queues, for /status."""

from typing import Any

from softsensor.domain.durations import format_time
from softsensor.service.influx.writer import Influx
from softsensor.service.mqtt.broker import Broker
from softsensor.service.units.hub import Hub
from softsensor.service.units.unit import LiveUnit
from softsensor.service.web.models import model_life


def status(hub: Hub, broker: Broker, influx: Influx) -> dict[str, Any]:
    dropped: dict[str, dict[str, int]] = {}
    for (unit, reason), count in hub.counters.dropped.items():
        dropped.setdefault(reason, {})[unit] = count
    return {
        "ready": broker.ready,
        "broker": broker.state,
        "broker_limits": broker.limits,
        "influxdb": influx.state,
        "units": {name: _unit_status(unit) for name, unit in hub.units.items()},
        "outbox": {
            name: {"records": queue.records, "bytes": queue.size} for name, queue in hub.outbox.queues.items()
        },
        "counters": vars(hub.counters) | {"dropped": dropped},
        "set_aside": hub.outbox.latest_set_aside(20),
    }


def _unit_status(unit: LiveUnit) -> dict[str, Any]:
    bundle, newest = unit.recipe.bundle, unit.engine.newest_step
    return {
        "bundle_id": bundle.manifest.id if bundle else None,
        **model_life(unit, unit.engine.status()),
        "newest_step": None if newest is None else format_time(newest),
        "alarms": {name: alarm.message for name, alarm in unit.alarms.active.items()},
    }
