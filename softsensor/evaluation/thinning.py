"""Which points of a long series a plot draws. They are real ones, and the extremes are among them."""

import numpy as np
import pandas as pd

from softsensor.domain.samples import Floats, Ints

MAX_POINTS = 1500
_SPANS = 1000
LARGEST_ERRORS = 100


def extremes(time: Ints, columns: Floats) -> tuple[Ints, int]:
    """Of equal spans, the rows with each column's lowest and highest value, and where they differ most.

    Also the longest pause that a line may bridge. `time` ascends, and `columns` has a row for each series.
    """
    spacing = int(np.median(np.diff(np.unique(time)).astype(float))) if len(time) and np.ptp(time) else 1
    if len(time) <= MAX_POINTS:
        return np.arange(len(time)), int(2.5 * spacing)
    span = int(np.ptp(time)) // _SPANS + 1
    spread = np.fmax.reduce(columns) - np.fmin.reduce(columns)
    ranks = pd.DataFrame(np.transpose([*columns, *-columns, spread])).fillna(-np.inf)
    return np.unique(ranks.groupby((time - time[0]) // span).idxmax()), max(int(2.5 * spacing), span)


def stretches(time: Ints, known: np.ndarray, rows: Ints, pause: int) -> list[Ints]:
    """The known ones of `rows`, cut at the series' own gaps. Each piece keeps its two ends."""
    at = np.flatnonzero(known)
    gaps = np.diff(time[at]) > pause
    if len(rows) == len(time):
        gaps |= np.diff(at) > 1
    pieces = np.split(at, np.flatnonzero(gaps) + 1) if len(at) else []
    wanted = np.isin(np.arange(len(time)), rows)
    return [np.union1d(piece[wanted[piece]], piece[[0, -1]]) for piece in pieces]


def scattered(x: Floats, y: Floats) -> Ints:
    """The largest errors, the extremes of both, and of the rest a sample that is even by rank."""
    if len(x) <= MAX_POINTS:
        return np.arange(len(x))
    even = np.argsort(x)[np.linspace(0, len(x) - 1, MAX_POINTS - LARGEST_ERRORS - 2).astype(int)]
    return np.unique([*even, *np.argsort(np.abs(y - x))[-LARGEST_ERRORS:], y.argmin(), y.argmax()])
