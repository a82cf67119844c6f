"""The health checks, and the daemon's counters as JSON."""

import errno
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from aiohttp import web

from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError
from softsensor.service.broker import Broker
from softsensor.service.hub import Hub
from softsensor.service.influx import Influx
from softsensor.service.logs import log
from softsensor.service.unit import LiveUnit


def status(hub: Hub, broker: Broker, influx: Influx) -> dict[str, Any]:
    dropped: dict[str, dict[str, int]] = {}
    for (unit, reason), count in hub.counters.dropped.items():
        dropped.setdefault(reason, {})[unit] = count
    return {
        "ready": broker.ready,
        "broker": broker.state,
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
        "newest_step": None if newest is None else format_time(newest),
        "alarms": {name: alarm.message for name, alarm in unit.alarms.active.items()},
    }


@asynccontextmanager
async def serving(hub: Hub, broker: Broker, influx: Influx) -> AsyncIterator[None]:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text=f"{broker.state}\n", status=200 if broker.ready else 503)

    async def status_json(_: web.Request) -> web.Response:
        return web.Response(
            body=msgspec.json.encode(status(hub, broker, influx)), content_type="application/json"
        )

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/status", status_json)]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, hub)
        yield
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, hub: Hub) -> None:
    host, port = hub.settings.web.address
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        if not (hub.replay and error.errno == errno.EADDRINUSE):
            listen = hub.settings.web.listen
            raise UserError(
                f"web.listen = {listen!r}: {error.strerror}. Choose another address or port."
            ) from None
        await web.TCPSite(runner, host, 0).start()  # the live daemon has the port
    host, port = runner.addresses[-1][:2]
    log.info("Serving the web pages", url=f"http://{f'[{host}]' if ':' in host else host}:{port}/")
