"""Carries the outbox to InfluxDB, at its own pace, so that MQTT never waits for it."""

import asyncio
from collections import deque
from contextlib import aclosing, suppress
from functools import partial

from softsensor.domain.records import Record
from softsensor.service.influx.client import PARTIAL, REMEDIES, InfluxClient, Reply
from softsensor.service.influx.emptied import delete_emptied
from softsensor.service.influx.heartbeat import Heartbeat
from softsensor.service.influx.lines import newest, record_lines
from softsensor.service.influx.set_aside import SetAside
from softsensor.service.logs import log
from softsensor.service.units.hub import Hub

_FEW_LINES, _MOST_LINES = 500, 5000
_WRITES = 8  # under way at once, as InfluxDB 3 answers only once a second
_GROUP_BYTES = 360_000  # of stored records, between two moves of the cursor; they fill about that many writes
_SLICE = 200  # records spelled before the other tasks get their turn
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 15  # seconds
_GATHER = 0.2  # the pause after a write of few lines
_FAILURES_BEFORE_ALARM = 4
_TOO_LARGE = 413
_REFUSALS = (PARTIAL, 400, _TOO_LARGE, 422)  # of something in the body, so sending the same again cannot help


class Influx:
    def __init__(self, hub: Hub) -> None:
        self.state = "starting"
        self._hub = hub
        self._most_lines = _MOST_LINES

    async def run(self) -> None:
        hub, settings = self._hub, self._hub.settings.influxdb
        self.state = "ok" if settings else "not configured"
        if settings is None:
            return await asyncio.Future()
        heartbeat = Heartbeat(hub)
        async with aclosing(InfluxClient(settings)) as client:
            self._set_aside = SetAside(hub)
            await self._set_aside.send_again(partial(self._write, client))
            while True:
                records: list[tuple[str, Record]] = []
                cursor = None
                with suppress(TimeoutError):
                    async with asyncio.timeout(heartbeat.due_in):
                        records, cursor = await hub.outbox.waiting("influxdb", _GROUP_BYTES)
                standing = newest(records)
                lines = await _spelled(standing) + heartbeat.lines(records)
                self._set_aside.forget_replaced(lines)
                await self._write(client, lines)  # first, as it waits until the server is there
                await self._write(client, await delete_emptied(client, standing, hub))
                if cursor is not None:
                    hub.outbox.delivered("influxdb", cursor)
                    hub.counters.delivered["influxdb"] += len(records)
                await asyncio.sleep(_GATHER if len(lines) < _FEW_LINES else 0)

    async def _write(self, client: InfluxClient, lines: list[str]) -> None:
        """Returns once each line is stored or set aside. None replaces another, so any order will do."""
        pieces, failures = deque([lines] if lines else []), 0
        while pieces:
            sent = self._next(pieces, 1 if failures else _WRITES)
            replies = await asyncio.gather(*map(client.write, sent))
            failed = []
            for piece, reply in reversed([*zip(sent, replies, strict=True)]):
                if reply.stored:
                    continue
                if reply.status in _REFUSALS and len(piece) > 1:
                    half = len(piece) // 2
                    pieces.extendleft([piece[half:], piece[:half]])
                    if reply.status == _TOO_LARGE:
                        self._most_lines = min(self._most_lines, half + 1 if len(piece) > 2 else 1)
                elif await _refused_for_good(client, reply):
                    self._set_aside.add(piece[0], str(reply))
                else:
                    pieces.appendleft(piece)
                    failed.append(reply)
                    if reply.cut_off and failures:  # how some servers and proxies refuse a large body
                        self._most_lines = min(self._most_lines, max(len(piece) // 2, _FEW_LINES))
            if failed:
                failures += 1
                self._complain(failed[0], failures)
                wait = min(_FIRST_WAIT * 2 ** min(failures - 1, 9), _LONGEST_WAIT)
                await asyncio.sleep(max(wait, *(reply.retry_after for reply in failed)))
            elif any(reply.stored for reply in replies):
                failures = 0
                self._recovered()

    def _next(self, pieces: deque[list[str]], count: int) -> list[list[str]]:
        taken: list[list[str]] = []
        while pieces and len(taken) < count:
            piece = pieces.popleft()
            taken.append(piece[: self._most_lines])
            if rest := piece[self._most_lines :]:
                pieces.appendleft(rest)
        return taken

    def _complain(self, reply: Reply, failures: int) -> None:
        self.state = str(reply)
        if failures % 20 == 1:
            log.warning("Waiting for InfluxDB", error=self.state, hint=reply.remedy)
        if failures >= _FAILURES_BEFORE_ALARM or reply.status in REMEDIES:
            message = f"InfluxDB takes no records ({reply}). They are kept. {reply.remedy}"
            self._hub.set_alarm("influxdb", message)

    def _recovered(self) -> None:
        if self.state != "ok":
            log.info("InfluxDB takes records again")
        self.state = "ok"
        self._hub.clear_alarm("influxdb")


async def _spelled(records: list[tuple[str, Record]]) -> list[str]:
    lines: list[str] = []
    for start in range(0, len(records), _SLICE):
        await asyncio.sleep(0)
        lines += [
            line for unit, record in records[start : start + _SLICE] for line in record_lines(unit, record)
        ]
    return lines


async def _refused_for_good(client: InfluxClient, reply: Reply) -> bool:
    """A refusal that an empty body gets too is about something else, such as the address."""
    return reply.status == PARTIAL or (reply.status in _REFUSALS and await client.write([]) != reply)
