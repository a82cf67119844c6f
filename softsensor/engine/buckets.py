"""Sums and counts by row and column. Rows come in blocks, so a gap costs nothing."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.state import Stateful

_SHORT, _LONG = 120, 1440  # rows in a block


class Buckets(Stateful):
    SAVED = ("blocks",)

    def __init__(self, wide: bool = False) -> None:
        """A table of many columns has shorter blocks."""
        self._rows = _SHORT if wide else _LONG
        self.blocks: dict[int, tuple[Floats, Ints]] = {}

    def add(self, row: Ints, column: Ints, value: Floats) -> None:
        """Missing values are left out. Rows that are in order, or nearly so, are fastest."""
        if (missing := np.isnan(value)).any():
            row, column, value = row[~missing], column[~missing], value[~missing]
        if not len(row):
            return
        width = int(column.max()) + 1
        block = row // self._rows
        for start, stop in pairwise([0, *(np.flatnonzero(block[1:] != block[:-1]) + 1).tolist(), len(row)]):
            sums, counts = self._block(int(block[start]), width)
            place = (row[start:stop] - block[start] * self._rows) * sums.shape[1] + column[start:stop]
            np.add.at(sums.reshape(-1), place, value[start:stop])
            np.add.at(counts.reshape(-1), place, np.uint32(1))

    def put(self, row: Ints, value: Floats) -> None:
        """For a table of one column."""
        self.add(row, np.zeros(len(row), np.int32), value)

    def read(self, start: int, stop: int, width: int = 1) -> tuple[Floats, Ints]:
        """The sums and counts of rows [start, stop)."""
        sums, counts = np.zeros((stop - start, width)), np.zeros((stop - start, width), np.uint32)
        for block in range(start // self._rows, (stop - 1) // self._rows + 1):
            if block in self.blocks:
                first = block * self._rows
                low, high = max(start, first), min(stop, first + self._rows)
                pairs: Iterable[tuple[np.ndarray, np.ndarray]] = zip(
                    (sums, counts), self.blocks[block], strict=True
                )
                for whole, part in pairs:
                    whole[low - start : high - start, : part.shape[1]] = part[
                        low - first : high - first, :width
                    ]
        return sums, counts

    def means(self, start: int, stop: int, width: int = 1) -> Floats:
        return mean_of(*self.read(start, stop, width))

    def at(self, rows: Ints) -> Floats:
        """The first column's means in rows that are in order."""
        return by_stretch(rows, lambda start, stop: self.means(start, stop)[:, 0])

    def forget(self, before: int) -> None:
        if self.blocks and min(self.blocks) < before // self._rows:
            self.blocks = {
                block: part for block, part in self.blocks.items() if block >= before // self._rows
            }

    def _block(self, block: int, width: int) -> tuple[Floats, Ints]:
        if block not in self.blocks or self.blocks[block][0].shape[1] < width:
            self.blocks[block] = self.read(block * self._rows, (block + 1) * self._rows, width)
        return self.blocks[block]


def mean_of(sums: Floats, weights: Floats | Ints) -> Floats:
    """NaN where there is no weight."""
    return sums / np.where(weights > 0, weights, np.nan)


def by_stretch(rows: Ints, read: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """Picks ordered rows from a table that is read by range, without reading the long gaps between them."""
    if not len(rows):
        return read(0, 0)
    stretches = (
        np.split(rows, np.flatnonzero(np.diff(rows) > _SHORT) + 1) if rows[-1] - rows[0] > _SHORT else [rows]
    )
    return np.concatenate([read(int(part[0]), int(part[-1]) + 1)[part - part[0]] for part in stretches])
