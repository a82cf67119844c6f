"""A synthetic plant, and the history that it leaves."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from simulator.plants.instruments import Tag
from simulator.plants.signals import Signals
from softsensor.domain.durations import DAY, parse_time
from softsensor.domain.samples import Floats, Ints, Samples

START = parse_time("2025-01-06")  # a Monday
_ROWS_IN_A_CHUNK = 3600


@dataclass(frozen=True)
class Plant:
    name: str
    summary: str
    tick: int  # of the grid that the process is simulated on
    cadence: int
    days: int  # enough to train on
    simulate: Callable[[Signals], dict[str, Tag]]
    drivers: Mapping[str, tuple[str, ...]]  # by target, the tags that appear in its equation
    irrelevant: tuple[str, ...]  # tags that are independent of every target
    settings: str  # the unit's TOML, with {unit} for its table's name

    def run(self, days: float, seed: int = 0, cadence: int | None = None) -> "Run":
        length = round(days * DAY)
        tags = self.simulate(Signals(seed, self.tick, length))
        return Run(tags, self.tick, cadence or self.cadence, length, seed)

    def unit_toml(self) -> str:
        return (
            f'[units.{self.name}]\ntopics = ["plant/{self.name}/#"]\nbundle = "bundles/{self.name}"\n'
            + self.settings.replace("{unit}", f"units.{self.name}")
        )


@dataclass(frozen=True)
class Run:
    tags: dict[str, Tag]
    tick: int
    cadence: int
    length: int
    seed: int

    @property
    def names(self) -> list[str]:
        return list(self.tags)

    @property
    def rows(self) -> int:
        return -(-self.length // self.cadence)

    def tables(self, start: int = START) -> Iterator[tuple[Ints, Floats]]:
        """Times and [times, tags] values, from the chunk that holds `start`. Empty rows are left out."""
        tags = list(self.tags.values())
        noise, least, flags = (
            np.array([getattr(t, key) for t in tags]) for key in ("noise", "least", "flag")
        )
        scale = 10.0 ** np.array([tag.decimals for tag in tags])
        skipped = (start - START) // self.cadence // _ROWS_IN_A_CHUNK * _ROWS_IN_A_CHUNK
        for first in range(skipped, self.rows, _ROWS_IN_A_CHUNK):
            offsets = np.arange(first, min(first + _ROWS_IN_A_CHUNK, self.rows)) * self.cadence
            table = self._between_ticks(offsets)
            table += noise * np.random.default_rng([self.seed, first, 1]).standard_normal(table.shape)
            table[:, flags] = np.ceil(table[:, flags])
            table = np.rint(np.maximum(table, least) * scale) / scale + 0.0  # adding 0 turns -0 into 0
            recorded = ~np.isnan(table).all(axis=1)
            yield START + offsets[recorded], table[recorded]

    def chunks(self, start: int = START) -> Iterator[Samples]:
        return (Samples.from_table(self.names, times, table) for times, table in self.tables(start))

    def _between_ticks(self, offsets: Ints) -> Floats:
        tick, past = np.divmod(offsets, self.tick)
        grid = np.column_stack([tag.values[tick[0] : tick[-1] + 2] for tag in self.tags.values()])
        before, after = grid[tick - tick[0]], grid[tick - tick[0] + (past > 0)]
        return before + (after - before) * (past / self.tick)[:, None]
