"""Small operations on arrays whose rows are in the order of time."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints

_LONG_GAP = 120  # rows
Times = TypeVar("Times", int, Ints)


def step_of(time: Times, step: int) -> Times:
    """Step n covers ((n - 1) * step, n * step]."""
    return (time + (step - 1)) // step


def mean_of(sums: Floats, weights: Floats | Ints) -> Floats:
    """NaN where there is no weight."""
    return sums / np.where(weights > 0, weights, np.nan)


def last_where(mask: Bools) -> Ints:
    """Along the first axis, the latest row so far in which the mask is true; -1 before the first."""
    return np.maximum.accumulate(np.where(mask.T, np.arange(len(mask)), -1).T)


def carry_forward(table: Floats, limit: Ints | int) -> Floats:
    """Fills each column's holes with its last value, for up to `limit` rows."""
    missing = np.isnan(table)
    if not missing.any():
        return table
    source = last_where(~missing)
    fresh = (source >= 0) & (np.arange(len(table))[:, None] - source <= limit)
    return np.where(fresh, table[source, np.arange(table.shape[1])], np.nan)


def by_stretch(rows: Ints, read: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """Picks ordered rows from a table that is read by range, without reading the long gaps between them."""
    if not len(rows):
        return read(0, 0)
    first, last = int(rows[0]), int(rows[-1])
    if last - first >= len(rows) + _LONG_GAP and len(gaps := (np.diff(rows) > _LONG_GAP).nonzero()[0]):
        return np.concatenate([by_stretch(part, read) for part in np.split(rows, gaps + 1)])
    return read(first, last + 1)[rows - first]


def run_starts(values: np.ndarray) -> Ints:
    """Where each run of equal values begins."""
    changes = np.empty(len(values), bool)
    changes[:1], changes[1:] = True, values[1:] != values[:-1]
    return changes.nonzero()[0]


def run_lengths(starts: Ints, total: int) -> Ints:
    return np.concatenate([starts, [total]])[1:] - starts


def in_turn(before: Ints, events: int) -> Iterator[tuple[range, int | None]]:
    """The events that come `before` a row, and then that row. Last come those that are left, with no row."""
    edges = [0, *before.tolist(), events]
    return zip(map(range, edges, edges[1:]), [*range(len(before)), None], strict=True)


def fading_sums(start: Floats, terms: Floats, counts: Floats | Bools, memory: float) -> Floats:
    """`start`, and then the sum after each term. What is in it fades by how much each term counts."""
    fade = memory ** counts.cumsum(axis=0)
    return np.concatenate([start[None], fade * (start + (terms * counts / fade).cumsum(axis=0))])
