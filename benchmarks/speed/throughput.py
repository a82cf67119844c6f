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
        return f"{used.cpu / count * 1e6:.1f} µs"

    yield row(
        "a message a tag, in a flood",
        f"{describe(ours)}, {ours.megabytes:.0f} MB",
        f"{peer.output}: {describe(peer)}, {peer.megabytes:.0f} MB",
        ours.cpu / peer.cpu,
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
        f"{ours:.0f} µs",
        f"{name}: {peer:.0f} µs",
        ours / peer,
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
        yield row(
            f"a `{name}` scan",
            f"{ours.cpu / scans * 1e6:.0f} µs; decoding {alone / plain:.1f} × JSON's",
            f"{peer.output}: {peer.cpu / scans * 1e6:.0f} µs",
            ours.cpu / peer.cpu,
        )


def a_message_a_scan(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    scans = 1800 if quick else 21_600
    flood = _Flood(plant.wide(_WARM_UP + scans), _WARM_UP, plant.per_scan)
    used = [flood.through(folder, start) for start in (Arena.start_daemon, Arena.start_script)]
    ours, peer = (f"{each.cpu / scans * 1e6:.0f} µs, {each.megabytes:.0f} MB" for each in used)
    yield row(f"{scans:,} `json` scans", ours, f"the usual script: {peer}", used[0].cpu / used[1].cpu)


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
