"""Answers the page's "why", one question at a time and with pauses, so that the present does not wait."""

import asyncio
from collections.abc import Generator
from time import monotonic

import msgspec
from aiohttp import web
from msgspec.structs import asdict

from softsensor.domain.durations import HOUR, parse_time
from softsensor.domain.errors import UserError
from softsensor.domain.records import Explanation
from softsensor.service.units.hub import Hub
from softsensor.service.units.past_changes import PastChanges
from softsensor.service.units.unit import LiveUnit

_PAUSE = _SLICE = 0.02  # seconds
_Work = Generator[None, None, list[Explanation]]


class Why:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._turn = hub, asyncio.Lock()

    async def answer(self, request: web.Request) -> web.Response:
        if self._turn.locked():
            raise web.HTTPTooManyRequests(text="Another question is being answered. Ask again in a moment.")
        if (unit := self._hub.units.get(name := request.query.get("unit", ""))) is None:
            raise web.HTTPBadRequest(text=f"This daemon runs no unit {name!r}.")
        async with self._turn:
            try:
                found = await _with_pauses(self._begin(unit, request), request)
            except UserError as error:
                raise web.HTTPBadRequest(text=str(error)) from None
        label, body = unit.engine.spec.label, []
        for each in found:
            tags = each.target, *(own.tag for own in each.contributions)
            body.append(asdict(each) | {"labels": {tag: label(tag) for tag in tags}})
        return web.Response(body=msgspec.json.encode(body), content_type="application/json")

    def _begin(self, unit: LiveUnit, request: web.Request) -> _Work:
        hub, query = self._hub, request.query
        if (newest := unit.engine.newest_step) is None or not unit.recipe.bundle:
            raise UserError("The unit has no estimates yet.")
        settings = unit.recipe.settings
        try:
            times = {
                key: parse_time(query[key], settings.timezone) for key in ("from", "until") if query.get(key)
            }
        except ValueError as error:
            raise UserError(str(error)) from None
        until = min(times.get("until", newest), newest)
        if (since := times.get("from", until - max(HOUR, settings.step))) >= until:
            raise UserError("The start must lie before the end, and before the unit's newest step.")
        if not unit.past.history.chunks(until):
            with hub.outbox.transaction():
                unit.checkpoint()  # which brings the history up to date
        return PastChanges(unit.name, unit.recipe, unit.past.history, hub.outbox).explain(since, until)


async def _with_pauses(work: _Work, request: web.Request) -> list[Explanation]:
    while request.transport:
        await asyncio.sleep(_PAUSE)
        deadline = monotonic() + _SLICE
        try:
            while monotonic() < deadline:
                next(work)
        except StopIteration as done:
            return done.value
    return []  # nobody waits for it any more
