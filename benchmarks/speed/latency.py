"""From the scan that closes a step to its estimate at a subscriber."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.rig import plant
from benchmarks.rig.arena import Arena
from benchmarks.speed.row import row

_QUIET = 0.08  # seconds before a closing scan, in which the earlier ones are dealt with


def latency(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    warm_up, steps = (20, 20) if quick else (300, 300)  # the longer one also fills the Hurst window
    table = plant.wide((warm_up + steps) * plant.SCANS_A_STEP)
    messages = plant.per_scan(table)
    warm, delays = warm_up * plant.SCANS_A_STEP, []

    def close_step(arena: Arena, last: int) -> float:
        return arena.delay(messages[last + 1 - plant.SCANS_A_STEP : last + 1], table.index[last], _QUIET)

    with Arena(folder) as daemon, Arena(folder) as script:
        daemon.start_daemon()
        script.start_script()
        for arena in (daemon, script):
            arena.send(messages[:warm])
            arena.finish(table.index[warm - 1])
        # They take turns, so that a slow spell of the machine meets both.
        for last in range(warm + plant.SCANS_A_STEP - 1, len(messages), plant.SCANS_A_STEP):
            delays.append([close_step(arena, last) for arena in (daemon, script)])
    ours, peer = 1000 * np.percentile(delays, [50, 99], axis=0).T
    for name, own, other in zip(("median", "p99"), ours, peer, strict=True):
        work = f"closing scan to estimate on MQTT, {name} of {steps}"
        yield row(work, f"{own:.1f} ms", f"the usual script: {other:.1f} ms", own / other)
