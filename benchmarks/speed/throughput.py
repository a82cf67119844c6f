"""What messages cost: a message a tag, in a flood and at a plant's pace, and a scan in each format."""

import signal
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from benchmarks.rig import payloads, plant
from benchmarks.rig.arena import Arena
from benchmarks.rig.decoding import decoding
from benchmarks.rig.usage import Usage
from benchmarks.speed.row import row
from simulator.publisher import Message

_WARM_UP = 600  # scans: they fill the windows, and let Node's compiler do its work
_PACE = 250  # messages a second


def a_message_a_tag(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    warm_up, scans = (60, 120) if quick else (240, 600)  # queued well within a keep-alive period
    flood = _Flood(plant.wide(warm_up + scans), warm_up, plant.per_tag)
    ours = flood.through(folder, Arena.start_daemon)
    peer = flood.through(folder, Arena.start_node_red)
    count = scans * plant.WIDE

    def describe(used: Usage) -> str:
        return f"{used.cpu / count * 1e6:.1f} µs of CPU a message, {count / used.wall:,.0f} a second"

    yield row(
        f"a message a tag, {count:,} of them",
        f"{describe(ours)}, {ours.megabytes:.0f} MB",
        f"{peer.output}: {describe(peer)}, {peer.megabytes:.0f} MB",
        f"a quarter of its CPU: it is {ours.cpu / peer.cpu:.2f}",
        ours.cpu <= peer.cpu / 4,
    )


def at_a_plants_pace(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    """Evenly spaced, so that no two messages arrive together."""
    warm_up, scans = (60, 60) if quick else (240, 60)
    table, used = plant.wide(warm_up + scans), []
    for start in (Arena.start_daemon, Arena.start_node_red):
        with Arena(folder) as arena:
            name = getattr(start(arena), "name", "")
            arena.send(plant.per_tag(table[:warm_up]))
            arena.finish(table.index[warm_up - 1])
            messages = plant.per_tag(table[warm_up:])
            cpu, began = arena.cpu(), time.monotonic()
            for number, message in enumerate(messages, 1):
                arena.send(
                    [message], max(began + number / (_PACE * (10 if quick else 1)) - time.monotonic(), 1e-4)
                )
            arena.finish(table.index[-1])
            used.append((arena.cpu() - cpu) / len(messages) * 1e6)
    ours, peer = used
    yield row(
        f"a message a tag, {_PACE} a second",
        f"{ours:.0f} µs of CPU a message",
        f"{name}: {peer:.0f} µs",
        f"half of its CPU, goal a quarter: it is {ours / peer:.2f}",
        ours <= peer / 2,
        ours <= peer / 4,
    )


def formats(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    scans = 600 if quick else 6000
    table = plant.wide(_WARM_UP + scans)
    for name in payloads.FORMATS:
        plain, alone = (decoding(each, table[:300]).cpu * 1e6 for each in ("json", name))
        stream = payloads.messages(name, table)
        flood = _Flood(table, _WARM_UP, lambda part, stream=stream: [*chain(*islice(stream, len(part)))])
        ours = flood.through(folder, partial(Arena.start_daemon, units=payloads.unit_toml(name)))
        peer = flood.through(folder, partial(Arena.start_node_red, format=name))
        work, bar = f"a `{name}` scan of {plant.WIDE} tags", f"5 times, goal 2: it is {alone / plain:.1f}"
        beside = f"plain JSON: {plain:.0f} µs"
        yield row(f"{work}, decoding", f"{alone:.0f} µs", beside, bar, alone <= 5 * plain, alone <= 2 * plain)
        yield row(
            f"{work}, in a flood",
            f"{ours.cpu / scans * 1e6:.0f} µs of CPU",
            f"{peer.output}: {peer.cpu / scans * 1e6:.0f} µs",
            f"less than it: it is {ours.cpu / peer.cpu:.2f}",
            ours.cpu < peer.cpu,
        )


def a_message_a_scan(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    scans = 1800 if quick else 21_600
    flood = _Flood(plant.wide(_WARM_UP + scans), _WARM_UP, plant.per_scan)
    used = [flood.through(folder, start) for start in (Arena.start_daemon, Arena.start_script)]
    ours, peer = (scans * plant.WIDE / each.cpu / 1e6 for each in used)
    work = f"a message a scan of {plant.WIDE} tags, {scans:,} of them"
    figure = f"{ours:.2f} million values a CPU second, {used[0].megabytes:.0f} MB"
    yield row(work, figure, "", "1 million, goal 3 million", ours >= 1, ours >= 3)
    beside = f"the usual script: {peer:.2f} million, {used[1].megabytes:.0f} MB"
    yield row("the same", f"{ours / peer:.1f} times as many", beside, "10 times", ours >= 10 * peer)


class _Flood:
    def __init__(
        self, table: pd.DataFrame, warm_up: int, encode: Callable[[pd.DataFrame], list[Message]]
    ) -> None:
        self._parts = [(encode(part), part.index[-1]) for part in (table[:warm_up], table[warm_up:])]

    def through(self, folder: Path, start: Callable[[Arena], object]) -> Usage:
        """The usage after the warm-up, with the contestant's name if it has one."""
        with Arena(folder) as arena:
            name = getattr(start(arena), "name", "")
            for messages, last in self._parts:
                # The publisher is slower than a contestant, so the broker queues the flood first.
                arena.contestant.send(signal.SIGSTOP)
                arena.send(messages)
                cpu, began = arena.cpu(), time.monotonic()
                arena.contestant.send(signal.SIGCONT)
                arena.finish(last)
            return Usage(arena.cpu() - cpu, arena.arrivals[last][0] - began, arena.megabytes(), name)
