"""What one unit and a fleet of them take to run."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.rig import past, plant
from benchmarks.rig.arena import Arena
from benchmarks.speed.row import row
from softsensor.domain.durations import HOUR
from tests.servers import Daemon


def one_unit(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    table = plant.wide(600 if quick else 9000)
    span = HOUR if quick else past.LONG
    with Arena(folder) as arena:
        units = past.age(arena.folder, ["boiler"], table, span)
        table = table.set_axis(table.index + span)
        messages, began = plant.per_scan(table), time.monotonic()
        daemon = arena.start_daemon(units)
        fresh = time.monotonic() - began
        for first in range(0, len(messages), plant.SCANS_A_STEP):  # a step at a time: a plant, not a backlog
            arena.send(messages[first : first + plant.SCANS_A_STEP], 0.025)
        arena.finish(table.index[-1])
        peak, killed = arena.megabytes(), max(_restart(daemon) for _ in range(3))
    work = f"one unit of {plant.WIDE} tags"
    yield row(f"{work}, peak memory", f"{peak:.0f} MB")
    figure = f"{fresh:.1f} s; {killed:.1f} s after kill -9"
    yield row(f"{work}, start to ready", figure)


def fleet(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    count, steps = (10, 1) if quick else (1000, 2)
    names = [f"boiler{number}" for number in range(count)]
    table, span = plant.boiler(9000), HOUR if quick else past.LONG
    scans = table.set_axis(table.index + span)[: (1 + steps) * plant.SCANS_A_STEP]
    warm, live = scans[: plant.SCANS_A_STEP], scans[plant.SCANS_A_STEP :]
    seconds = list(zip(*(plant.per_scan(live, name) for name in names), strict=True))
    with Arena(folder) as arena:
        arena.start_daemon(past.age(arena.folder, names, table, span))
        for name in names:
            arena.send(plant.per_scan(warm, name))
        arena.finish(warm.index[-1], count)
        cpu, began, sent = arena.cpu(), time.monotonic(), {}
        for number, (stamp, messages) in enumerate(zip(live.index, seconds, strict=True), 1):
            time.sleep(max(0, began + number - time.monotonic()))
            sent[stamp] = time.monotonic()
            arena.send(messages)
        arena.finish(live.index[-1], count)
        share, peak = (arena.cpu() - cpu) / len(live), arena.megabytes()
        closings = [stamp for stamp in sent if stamp % plant.STEP == 0]
        p99 = np.percentile([np.subtract(arena.wait_for(step, count), sent[step]) for step in closings], 99)
    work = f"{count:,} units of {table.shape[1]} tags at 1 s, for {len(live)} s"
    yield row(work, f"{share:.2f} of a core")
    yield row("the same, peak memory", f"{peak:,.0f} MB")
    yield row("the same, p99 latency when all close at once", f"{p99:.2f} s")


def _restart(daemon: Daemon) -> float:
    daemon.kill()
    began = time.monotonic()
    daemon.start()
    return time.monotonic() - began
