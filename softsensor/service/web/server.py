"""The routes, and the socket that they are served on."""

import errno
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from aiohttp import web

from softsensor.domain.errors import UserError
from softsensor.service.influx.writer import Influx
from softsensor.service.logs import log
from softsensor.service.mqtt.broker import Broker
from softsensor.service.units.hub import Hub
from softsensor.service.web.actions import Actions
from softsensor.service.web.live import live
from softsensor.service.web.metrics import CONTENT_TYPE, exposition
from softsensor.service.web.status import status
from softsensor.service.web.trace import Traces
from softsensor.service.web.what_if import what_if
from softsensor.service.web.why import Why

_STATIC = Path(__file__).parent / "static"
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
}


@asynccontextmanager
async def serving(hub: Hub, broker: Broker, influx: Influx) -> AsyncIterator[None]:
    app = web.Application()
    app.add_routes(_routes(hub, broker, influx))
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, hub)
        yield
    finally:
        await runner.cleanup()


def _routes(hub: Hub, broker: Broker, influx: Influx) -> web.RouteTableDef:
    routes, traces = web.RouteTableDef(), Traces(hub.store.db)
    routes.static("/static", _STATIC)
    routes.post("/ack")(Actions(hub).ack)
    routes.get("/why")(Why(hub).answer)

    @routes.get("/")
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    @routes.get("/live")
    async def live_json(request: web.Request) -> web.Response:
        unit, tags = request.query.get("unit"), request.query.get("tags", "")
        return _json(live(hub, broker, influx, traces, unit, tags))

    @routes.get("/what-if")
    async def what_if_json(request: web.Request) -> web.Response:
        try:
            return _json(what_if(hub, traces, request.query))
        except UserError as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    @routes.get("/healthz")
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    @routes.get("/readyz")
    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text=f"{broker.state}\n", status=200 if broker.ready else 503)

    @routes.get("/status")
    async def status_json(_: web.Request) -> web.Response:
        return _json(status(hub, broker, influx))

    @routes.get("/metrics")
    async def metrics(_: web.Request) -> web.Response:
        body = exposition(hub, broker, influx, traces)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})

    return routes


def _json(content: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), content_type="application/json")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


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
