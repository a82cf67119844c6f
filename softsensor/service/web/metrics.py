"""Prometheus metrics. All are read at the scrape, from what the daemon counts anyway."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from operator import truediv
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST as CONTENT_TYPE
from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.metrics_core import Metric

from softsensor.bundle.runtime import USAGE
from softsensor.domain.durations import SECOND
from softsensor.domain.records import CONDITIONS
from softsensor.engine.status import Status
from softsensor.service.influx.writer import Influx
from softsensor.service.models.readiness import collected
from softsensor.service.mqtt.broker import Broker
from softsensor.service.units.hub import Hub
from softsensor.service.web.freshness import is_stale, lag
from softsensor.service.web.trace import Traces

__all__ = ["CONTENT_TYPE", "exposition"]

_VERSION = version("softsensor")
Values = Mapping[Any, float | None]  # by label value, or by a tuple of them


class _Scrape(list[Metric]):
    def collect(self) -> Iterable[Metric]:
        return self


def exposition(hub: Hub, broker: Broker, influx: Influx, traces: Traces) -> bytes:
    units = {name: unit.engine.status() for name, unit in hub.units.items()}
    families = [
        *_daemon(hub, broker, influx),
        *_units(hub, units),
        *_clocks(hub),
        *_accuracy(units),
        *_models(hub, units),
        *_results(hub, units, traces),
        *_permit(hub, units, traces),
    ]
    return generate_latest(_Scrape([*families, *PROCESS_COLLECTOR.collect()]))


def _metric(name: str, meaning: str, labels: str, values: Values) -> Metric:
    """A counter if its name ends in _total, else a gauge. A value of None has no series."""
    name, keys = f"softsensor_{name}", labels.split()
    metric = Metric(name.removesuffix("_total"), meaning, "counter" if name.endswith("_total") else "gauge")
    for key, value in values.items():
        if value is not None:
            metric.add_sample(name, dict(zip(keys, [key] if len(keys) == 1 else key, strict=True)), value)
    return metric


def _daemon(hub: Hub, broker: Broker, influx: Influx) -> Iterator[Metric]:
    counters, queues = hub.counters, hub.outbox.queues
    yield _metric("info", "The running version.", "version", {_VERSION: 1})
    for name, meaning, value in (
        ("messages_total", "MQTT messages taken and committed.", counters.messages),
        ("batches_total", "Commits that held messages.", counters.batches),
        ("broker_connections_total", "Connections made to the broker.", counters.connections),
        ("sessions_lost_total", "Times that the broker had forgotten the queue.", counters.sessions_lost),
        ("queue_overflows_total", "Times that the broker had dropped messages.", counters.queue_overflows),
        ("inference_seconds_total", "Time in the networks.", USAGE["seconds"]),
        ("inference_windows_total", "Windows that they ran.", USAGE["windows"]),
        ("reloads_total", "Configurations reloaded.", counters.reloads),
        ("reloads_refused_total", "Configurations refused.", counters.reloads_refused),
        ("outbox_limit_bytes", "Where the outbox starts to drop.", hub.settings.store.outbox_mb * 1e6),
    ):
        yield _metric(name, meaning, "", {(): value})
    yield _metric("dropped_total", "What was dropped.", "unit reason", counters.dropped)
    sent = {name: counters.notifications[name] for name in hub.settings.notify}
    yield _metric("notifications_total", "Messages sent.", "channel", sent)
    working = {"mqtt": broker.ready, "influxdb": influx.state == "ok"}
    for name, meaning, values in (
        ("destination_up", "1 while the server works.", working),
        ("outbox_records", "Records that wait.", {key: queue.records for key, queue in queues.items()}),
        ("outbox_bytes", "Their stored size.", {key: queue.size for key, queue in queues.items()}),
        ("delivered_total", "Records that the server has answered.", counters.delivered),
        ("set_aside_total", "Records that it has refused for good.", counters.set_aside),
    ):
        yield _metric(name, meaning, "destination", {key: values[key] for key in queues})


def _units(hub: Hub, units: Mapping[str, Status]) -> Iterator[Metric]:
    counters = hub.counters
    lags = {name: lag(status, hub.replay) for name, status in units.items()}
    seconds = {name: None if behind is None else behind / SECOND for name, behind in lags.items()}
    stale = {name: is_stale(status, hub.replay) for name, status in units.items()}
    for name, meaning, values in (
        ("samples_total", "Samples taken.", counters.samples),
        ("records_total", "Records made.", counters.records),
        ("engine_seconds_total", "Time in the engine, with inference.", counters.engine_seconds),
        ("lag_seconds", "How long ago the newest step ended.", seconds),
        ("stale", "1 while the unit has no current results.", stale),
    ):
        yield _metric(name, meaning, "unit", {unit: values[unit] for unit in units})
    bundles = {(name, status.bundle_id): 1 for name, status in units.items() if status.bundle_id}
    yield _metric("bundle_info", "The model in use.", "unit bundle_id", bundles)
    alarms = Counter(
        (name, *alarm.partition("/")[::2]) for name, unit in hub.units.items() for alarm in unit.alarms.active
    )
    yield _metric("alarm_active", "1 for each active alarm.", "unit kind subject", alarms)


def _clocks(hub: Hub) -> Iterator[Metric]:
    """Targets, and the other tags that are off, as a series for every tag would be thousands."""
    offsets, shifts = dict[tuple[str, str], float](), dict[tuple[str, str], float]()
    for name, unit in hub.units.items():
        dating, targets = unit.stamps.dating, unit.recipe.settings.targets
        shifts |= {(name, tag): shift / SECOND for tag, shift in dating.shifts().items()}
        for tag, offset in dating.offsets().items():
            if tag in targets or abs(offset) >= 2 * SECOND:
                offsets[name, tag] = offset / SECOND
    yield _metric(
        "clock_offset_seconds", "How far a tag's stamps are ahead of their arrival.", "unit tag", offsets
    )
    yield _metric("clock_correction_seconds", "What is taken off its stamps.", "unit tag", shifts)


def _accuracy(units: Mapping[str, Status]) -> Iterator[Metric]:
    scores = {
        (name, target): own for name, status in units.items() for target, own in status.accuracy.items()
    }
    for name, meaning, field in (
        ("mean_absolute_error", "The estimate's rolling error.", "error"),
        ("last_reading_absolute_error", "The rolling error of the last reading.", "last_reading_error"),
        ("interval_coverage_ratio", "The rolling share of readings in the 90 % interval.", "coverage"),
        ("scored_readings", "How many readings those three rest on, up to 200.", "scored"),
        ("correction", "The rolling mean of the online correction.", "correction"),
    ):
        values = {key: getattr(own, field) for key, own in scores.items()}
        yield _metric(name, meaning, "unit target", values)


def _permit(hub: Hub, units: Mapping[str, Status], traces: Traces) -> Iterator[Metric]:
    targets = {
        (name, target): own
        for name, status in units.items()
        for target, own in status.targets.items()
        if (own.rates or own.windows) and not is_stale(status, hub.replay)
    }
    rates = {(*key, uom): rate for key, own in targets.items() for uom, rate in own.rates.items()}
    yield _metric("emission_rate", "The last hour's mass rate and lb/MMBtu.", "unit target uom", rates)
    windows = {(*key, period): each for key, own in targets.items() for period, each in own.windows.items()}
    outlooks = {key: traces.glance(hub.units[key[0]]).outlooks[key[1]].get(key[2]) for key in windows}
    limits = {key: own.limit.level for key, own in windows.items()}
    yield _metric("rolling_limit", "A rolling limit, or a cap.", "unit target period", limits)
    for field, meaning in (
        ("so_far", "Its mean or mass up to now."),
        ("projected", "Where that is heading."),
        ("probability", "The chance of exceeding it."),
    ):
        values = {key: getattr(own, field) for key, own in outlooks.items() if own}
        yield _metric(f"rolling_{field}", meaning, "unit target period", values)


def _models(hub: Hub, units: Mapping[str, Status]) -> Iterator[Metric]:
    shadows = {name: unit.models.shadow for name, unit in hub.units.items() if unit.models.shadow}
    infos = {(name, shadow.id): 1 for name, shadow in shadows.items()}
    yield _metric("shadow_info", "The candidate that runs as a shadow.", "unit bundle_id", infos)
    pairs = {(name, target): own for name, each in shadows.items() for target, own in each.scores.items()}
    counts = {key: own.readings for key, own in pairs.items()}
    yield _metric("shadow_scored_readings", "Those that both models are scored on.", "unit target", counts)
    for name, meaning, field in (
        ("shadow_absolute_error", "Each model's rolling error on those.", "error"),
        ("shadow_coverage_ratio", "The rolling share of them in its interval.", "coverage"),
    ):
        values = {
            (*key, role): getattr(getattr(own, role), field)
            for key, own in pairs.items()
            for role in ("incumbent", "candidate")
        }
        yield _metric(name, meaning, "unit target model", values)
    shares = {
        name: truediv(*collected(status, hub.units[name].recipe.settings))
        for name, status in units.items()
        if not status.bundle_id
    }
    yield _metric("first_model_history_ratio", "From 1, there is enough for a first model.", "unit", shares)


def _results(hub: Hub, units: Mapping[str, Status], traces: Traces) -> Iterator[Metric]:
    """Only current ones, as Prometheus would take an old value for a new one."""
    estimates = {
        (name, target): estimate
        for name, unit in hub.units.items()
        if units[name].bundle_id and not is_stale(units[name], hub.replay)
        for target, estimate in traces.glance(unit).estimate.items()
    }
    values = {key: estimate.value for key, estimate in estimates.items()}
    yield _metric("estimate", "The newest estimate.", "unit target", values)
    statuses = {(*key, estimate.status): 1 for key, estimate in estimates.items()}
    yield _metric("estimate_status", "1 for its status.", "unit target status", statuses)
    conditions = {(*key, each): getattr(own, each) for key, own in estimates.items() for each in CONDITIONS}
    yield _metric("estimate_condition", "1 while it holds, else 0.", "unit target condition", conditions)
