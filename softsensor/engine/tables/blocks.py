"""Tables whose rows are steps or cells. Rows come in blocks, so a gap costs nothing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.state.encoding import compress, decompress
from softsensor.engine.state.schema import Block
from softsensor.engine.tables.arrays import mean_of

_SHORT, _LONG = 120, 1440  # rows in a block; part of the stored format
_FIRST = np.array([0])


class _Blocks:
    def __init__(self, blocks: dict[int, Any], wide: bool = False) -> None:
        """`blocks` are stored, by their first row. A table of many columns has shorter ones."""
        self._blocks, self._rows = blocks, _SHORT if wide else _LONG

    def forget(self, before: int) -> None:
        while self._blocks and (first := min(self._blocks)) + self._rows <= before:
            del self._blocks[first]

    def _split(self, rows: Ints) -> Iterator[tuple[int, slice]]:
        """The blocks of some rows in order, and which of the rows lie in each."""
        start = 0
        while start < len(rows):
            first = int(rows[start]) // self._rows * self._rows
            stop = int(rows.searchsorted(first + self._rows))
            yield first, slice(start, stop)
            start = stop

    def _overlap(self, start: int, stop: int) -> Iterator[tuple[Any, slice, slice]]:
        """The blocks that hold some of rows [start, stop), and where those lie in the block and the range."""
        for first in range(start - start % self._rows, stop, self._rows):
            if first in self._blocks:
                low, high = max(start, first), min(stop, first + self._rows)
                yield self._blocks[first], slice(low - first, high - first), slice(low - start, high - start)


class Series(_Blocks):
    """One value a row, NaN until it is put. Rows are given in order."""

    def put(self, rows: Ints, values: Floats) -> None:
        for first, part in self._split(rows):
            if first not in self._blocks:
                self._blocks[first] = np.full(self._rows, np.nan)
            self._blocks[first][rows[part] - first] = values[part]

    def at(self, rows: Ints) -> Floats:
        values = np.empty(len(rows))
        for first, part in self._split(rows):
            values[part] = self._blocks[first][rows[part] - first] if first in self._blocks else np.nan
        return values

    def read(self, start: int, stop: int) -> Floats:
        values = np.full(stop - start, np.nan)
        for block, inside, outside in self._overlap(start, stop):
            values[outside] = block[inside]
        return values


class Buckets(_Blocks):
    """Sums and counts by row and column."""

    def add(self, rows: Ints, columns: Ints, values: Floats, width: int = 1) -> None:
        """Rows are in order, and columns below `width`, which never shrinks. Missing values are left out."""
        for first, part in self._split(rows):
            block = self._blocks.get(first, b"")
            if isinstance(block, bytes) or block.sums.shape[1] < width:
                block = self._blocks[first] = Block(*self.read(first, first + self._rows, np.arange(width)))
            places, own = (rows[part] - first) * block.sums.shape[1] + columns[part], values[part]
            if np.count_nonzero(missing := np.isnan(own)):
                places, own = places[~missing], own[~missing]
            np.add.at(block.sums.reshape(-1), places, own)
            np.add.at(block.counts.reshape(-1), places, np.uint32(1))

    def read(self, start: int, stop: int, columns: Ints = _FIRST) -> tuple[Floats, Ints]:
        """The sums and counts of rows [start, stop)."""
        shape, highest = (stop - start, len(columns)), columns.max(initial=0)
        sums, counts = np.zeros(shape), np.zeros(shape, np.uint32)
        for stored, inside, outside in self._overlap(start, stop):
            block = Block(*decompress(stored)) if isinstance(stored, bytes) else stored
            there = slice(None) if highest < block.sums.shape[1] else columns < block.sums.shape[1]
            sums[outside, there] = block.sums[inside].take(columns[there], axis=1)
            counts[outside, there] = block.counts[inside].take(columns[there], axis=1)
        return sums, counts

    def means(self, start: int, stop: int, columns: Ints = _FIRST) -> Floats:
        return mean_of(*self.read(start, stop, columns))

    def compact(self, before: int) -> None:
        """Older blocks shrink to a third, and keep seven digits."""
        for first, block in self._blocks.items():
            if first + self._rows <= before and not isinstance(block, bytes):
                self._blocks[first] = compress(block.sums.astype(np.float32), block.counts)
