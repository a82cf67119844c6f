"""Tables whose rows are steps or cells. Rows come in blocks, so a gap costs nothing."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.state import Stateful, squeeze, unsqueeze

_SHORT, _LONG = 120, 1440  # rows in a block


class _Blocks(Stateful):
    SAVED = ("blocks",)

    def __init__(self, wide: bool = False) -> None:
        """A table of many columns has shorter blocks."""
        self._rows = _SHORT if wide else _LONG
        self.blocks: dict[int, Any] = {}  # by first row

    def forget(self, before: int) -> None:
        while self.blocks and (first := min(self.blocks)) + self._rows <= before:
            del self.blocks[first]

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
            if first in self.blocks:
                low, high = max(start, first), min(stop, first + self._rows)
                yield self.blocks[first], slice(low - first, high - first), slice(low - start, high - start)


class Series(_Blocks):
    """One value a row, NaN until it is put. Rows are given in order."""

    def put(self, rows: Ints, values: Floats) -> None:
        for first, part in self._split(rows):
            if first not in self.blocks:
                self.blocks[first] = np.full(self._rows, np.nan)
            self.blocks[first][rows[part] - first] = values[part]

    def at(self, rows: Ints) -> Floats:
        values = np.empty(len(rows))
        for first, part in self._split(rows):
            values[part] = self.blocks[first][rows[part] - first] if first in self.blocks else np.nan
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
            block = self.blocks.get(first, b"")
            if isinstance(block, bytes) or block[0].shape[1] < width:
                self.blocks[first] = self.read(first, first + self._rows, width)
            sums, counts = self.blocks[first]
            places, own = rows[part] - first, values[part]
            places *= sums.shape[1]
            places += columns[part]
            if (missing := np.isnan(own)).any():
                places, own = places[~missing], own[~missing]
            np.add.at(sums.reshape(-1), places, own)
            np.add.at(counts.reshape(-1), places, np.uint32(1))

    def read(self, start: int, stop: int, width: int = 1) -> tuple[Floats, Ints]:
        """The sums and counts of rows [start, stop)."""
        sums, counts = np.zeros((stop - start, width)), np.zeros((stop - start, width), np.uint32)
        for block, inside, outside in self._overlap(start, stop):
            own_sums, own_counts = unsqueeze(block) if isinstance(block, bytes) else block
            sums[outside, : own_sums.shape[1]] = own_sums[inside, :width]
            counts[outside, : own_sums.shape[1]] = own_counts[inside, :width]
        return sums, counts

    def means(self, start: int, stop: int, width: int = 1) -> Floats:
        return mean_of(*self.read(start, stop, width))

    def compact(self, before: int) -> None:
        """Older blocks shrink to a third, and keep seven digits."""
        for first, block in self.blocks.items():
            if first + self._rows <= before and not isinstance(block, bytes):
                self.blocks[first] = squeeze(block[0].astype(np.float32), block[1])


def mean_of(sums: Floats, weights: Floats | Ints) -> Floats:
    """NaN where there is no weight."""
    return sums / np.where(weights > 0, weights, np.nan)


def by_stretch(rows: Ints, read: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """Picks ordered rows from a table that is read by range, without reading the long gaps between them."""
    if not len(rows):
        return read(0, 0)
    first, last = int(rows[0]), int(rows[-1])
    if last - first >= len(rows) + _SHORT and len(gaps := (rows[1:] - rows[:-1] > _SHORT).nonzero()[0]):
        return np.concatenate([by_stretch(part, read) for part in np.split(rows, gaps + 1)])
    return read(first, last + 1)[rows - first]


def run_starts(values: np.ndarray) -> Ints:
    """Where each run of equal values begins."""
    changes = np.empty(len(values), bool)
    changes[:1] = True
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes.nonzero()[0]


def run_lengths(starts: Ints, total: int) -> Ints:
    """As `np.diff(starts, append=total)`, which is slow for a few."""
    return np.concatenate([starts, [total]])[1:] - starts
