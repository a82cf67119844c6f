"""A mark on one day of a unit with a year of history, and what another unit notices of it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.rig import past, plant, usage
from benchmarks.rig.arena import Arena
from benchmarks.speed.row import row
from softsensor.domain.durations import DAY, format_time
from tests.commands import BIN

_STEPS = 600  # of the other unit
_QUIET = 0.3  # seconds between two of them


def marks(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    days, ages = (3, [1]) if quick else (365, [1, 30])
    table = plant.boiler(_STEPS * plant.SCANS_A_STEP)
    messages, size = plant.per_scan(table, "other"), plant.SCANS_A_STEP
    steps = (
        (messages[first : first + size], table.index[first + size - 1])
        for first in range(0, len(table), size)
    )
    with Arena(folder) as arena:
        arena.configure(plant.unit_toml())
        end = past.live(arena.config, days, estimated=min(days, 2 * ages[-1]))
        arena.start_daemon(plant.unit_toml() + plant.unit_toml("other"))
        for _ in range(20):  # they fill its windows
            arena.send(next(steps)[0])

        def delay() -> float:
            return arena.delay(*next(steps), _QUIET)

        usual = max(delay() for _ in range(20))
        for age in ages:
            span = "--from", format_time(end - age * DAY), "--until", format_time(end - (age - 1) * DAY)
            command = [BIN / "softsensor", "mark", arena.config, "--unit", "boiler", "--target", "NOx", *span]
            cpu, delays = arena.cpu(), []
            with ThreadPoolExecutor() as pool:
                marking = pool.submit(usage.run, [*command, "--as", "invalid", "--reason", "a leak"])
                while not marking.done():
                    delays.append(delay())
            used = marking.result()
            if "\n0 average" in used.output:
                raise RuntimeError(f"The mark has changed nothing: {used.output}")
            work = f"a mark on one day, {age} back, with {days} days stored"
            figure = f"{used.wall:.1f} s, and {arena.cpu() - cpu:.1f} s of the daemon's CPU"
            yield row(work, figure)
            longest = f"{max(delays) * 1000:.0f} ms at most", f"without a mark: {usual * 1000:.0f} ms"
            yield row("meanwhile, another unit's estimate", *longest)
