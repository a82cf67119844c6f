"""Gathers incoming messages into batches, and knows whether they have been waiting at the broker.

MQTT marks a retained or redelivered message, but not a queued one. So this keeps the last time at which the
queue is known to have been empty. Once that is a few seconds ago, only a marker that has passed through the
queue brings it forward.

Where the broker returns no markers, a ping stands in: an answer with hardly a message before it is taken to
mean an empty queue. That holds on Mosquitto, but MQTT does not promise it.
"""

import asyncio
from collections.abc import AsyncIterator
from math import inf
from time import monotonic
from typing import Protocol

from softsensor.payloads.router import Message
from softsensor.service.mqtt.framing import Framing

_FULL_MESSAGES, _FULL_BYTES = 1000, 4_000_000  # reading stops here, which pushes back on the broker
_FEW = 10  # brokers allow at least this many unacknowledged messages

# Seconds.
_BUSY = 0.02  # a message this soon after a batch is part of a stream, and worth gathering
_GAP, _LONGEST_GATHERING = 0.002, 0.1  # in a flood
_TRICKLE_GAPS = _BUSY, 0.06, 0.12  # a commit for each message would cost ten times the CPU, and wear the disk
_QUIET = 0.25  # with all acknowledged, a pause this long shows that a daemon that has kept up still does
_MARKER_DUE = 1.25
_BEHIND = 3  # without keeping up for this long, what arrives has been waiting


class Link(Protocol):
    transport: asyncio.Transport

    async def wait(self) -> None: ...
    def write(self, data: bytes) -> None: ...
    def ping(self) -> None: ...


class MarkerSource(Protocol):
    def send(self, due: bool) -> None: ...
    def find(self, messages: list[Message]) -> list[int]: ...
    def receive(self, payload: bytes | None) -> float | None: ...


class Inflow:
    def __init__(self, framing: Framing, link: Link) -> None:
        self._framing, self._link = framing, link
        self._empty_at = -inf
        self._taken = self._count_at_ping = self.open_pings = 0
        self._round: int | None = None  # messages between the last ping and its answer
        self._largest_round = 0

    @property
    def full(self) -> bool:
        return len(self._framing.messages) >= _FULL_MESSAGES or self._framing.size >= _FULL_BYTES

    @property
    def backlog(self) -> bool:
        return monotonic() - self._empty_at > _BEHIND

    def start(self, backlog: bool) -> None:
        self._empty_at = -inf if backlog else monotonic()
        self._link.ping()

    def note_ping(self) -> None:
        self.open_pings += 1
        self._count_at_ping = self._taken  # what is unacknowledged may be holding more back

    def note_pong(self) -> None:
        self.open_pings = max(self.open_pings - 1, 0)
        if not self.open_pings:
            self._round = self._taken + len(self._framing.messages) - self._count_at_ping

    async def batches(
        self, markers: MarkerSource | None = None
    ) -> AsyncIterator[tuple[list[Message], float]]:
        """Messages, and the seconds before them in which the broker was alive with nothing queued.

        A batch is acknowledged when the next is asked for. An empty one comes about once a second.
        """
        stored_at = 0.0
        while True:
            since = monotonic()
            if markers:
                markers.send(due=since - self._empty_at > _MARKER_DUE)
            await asyncio.sleep(0)  # a flood must not starve the other tasks
            await self._wait()
            if monotonic() - stored_at < _BUSY:
                await self._gather()
            idle = 0 if self.full or self.backlog else monotonic() - since
            if idle and not markers:
                self._empty_at = monotonic()
            messages, acknowledgements = self._framing.take()
            self._taken += len(messages)
            yield self._dated(messages, markers), idle
            self._link.write(acknowledgements)
            self._link.transport.resume_reading()
            if not markers:
                self._judge_by_ping()
            self._round = None
            if messages:
                stored_at = monotonic()

    async def _wait(self) -> None:
        timer = asyncio.get_running_loop().call_later(_QUIET, self._note_quiet)
        try:
            while not self._framing.messages and self._round is None and not self.full:
                await self._link.wait()
        finally:
            timer.cancel()

    def _note_quiet(self) -> None:
        if not self._framing.messages and not self.backlog:
            self._empty_at = monotonic()

    async def _gather(self) -> None:
        """A flood gets only short pauses, as the broker may be waiting for acknowledgements."""
        deadline, more = monotonic() + _LONGEST_GATHERING, await self._more_after(_GAP)
        if len(self._framing.messages) >= _FEW:
            while more and monotonic() < deadline:
                more = await self._more_after(_GAP)
            return
        for gap in _TRICKLE_GAPS:
            if not await self._more_after(gap):
                return

    async def _more_after(self, gap: float) -> bool:
        if self.full:
            return False
        count = len(self._framing.messages)
        self._link.transport.pause_reading()  # one read for many messages, not one each
        await asyncio.sleep(gap)
        self._link.transport.resume_reading()
        for _ in range(2):  # the loop polls in its first turn and has read by the second
            await asyncio.sleep(0)
        return count < len(self._framing.messages)

    def _dated(self, messages: list[Message], markers: MarkerSource | None) -> list[Message]:
        """Without the markers, and with none as fresh that may have waited."""
        dated, start = [], 0
        for end in [*(markers.find(messages) if markers else ()), len(messages)]:
            run = messages[start:end]
            dated += [(topic, payload, False) for topic, payload, _ in run] if self.backlog else run
            if markers and end < len(messages):
                self._empty_at = max(self._empty_at, markers.receive(messages[end][1]) or -inf)
            start = end + 1
        return dated

    def _judge_by_ping(self) -> None:
        if self.backlog and self._round is not None:
            self._largest_round = max(self._largest_round, self._round)
            if self._round < max(_FEW, self._largest_round // 4):  # a busy plant is never wholly quiet
                self._largest_round, self._empty_at = 0, monotonic()
        if self.backlog and not self.open_pings:
            self._link.ping()
