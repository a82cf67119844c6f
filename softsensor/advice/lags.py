"""A series' past as a few columns: single steps for the recent past, and means of ever longer spans."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import oaconvolve

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.tables.arrays import last_where

COARSE = 2.0  # how fast the spans grow
_NOISE_GROWTH, _NOISE_REACH = 1.5, 500


def spans(reach: int, growth: float = COARSE, first: int = 0) -> Ints:
    """Their edges, in steps back."""
    edges = [first]
    while edges[-1] < reach:
        edges.append(min(max(edges[-1] + 1, int(edges[-1] * growth)), reach))
    return np.array(edges)


def held(values: Floats) -> Floats:
    """Without holes: each has the last value, or at the start the first."""
    known = ~np.isnan(values)
    return values[np.maximum(last_where(known), known.argmax())] if known.any() else np.zeros(len(values))


def past(values: Floats, edges: Ints) -> Floats:
    """[spans, rows]: the mean over each span, as a deviation from the mean of all."""
    filled, reach = held(values), int(edges[-1])
    sums = np.cumsum(np.pad(filled - filled.mean(), (reach, 0), "edge"))
    ends = np.array([sums[reach - edge : len(sums) - edge] for edge in edges])
    return (ends[:-1] - ends[1:]) / np.diff(edges)[:, None]


def pasts(series: Sequence[Floats], edges: Ints, rows: int) -> Floats:
    """Of several series, after a constant."""
    return np.vstack([np.ones(rows), *(past(values, edges) for values in series)])


def weights(columns: Floats, values: Floats) -> Floats:
    """Least squares, [columns] or [columns, series]. Columns may repeat each other."""
    gram = columns @ columns.T
    scale = np.sqrt(np.diag(gram)).clip(1e-150)
    inverse = np.linalg.pinv(gram / np.outer(scale, scale), 1e-11, hermitian=True) / np.outer(scale, scale)
    return inverse @ (columns @ values.T)


def unexplained(columns: Floats, values: Floats) -> Floats:
    return values - weights(columns, values).T @ columns


def whitener(noise: Floats) -> Floats:
    """The filter that leaves of such noise only what its past does not predict."""
    edges = spans(min(len(noise) // 20, _NOISE_REACH), _NOISE_GROWTH, first=1)
    widths, shares = np.diff(edges), weights(pasts([noise], edges, len(noise)), noise)[1:]
    return np.r_[1, -np.repeat(shares / widths, widths)]


def filtered(columns: Floats, taps: Floats) -> Floats:
    """Each from rest at its first value."""
    return np.array([oaconvolve(column - column[0], taps)[: len(column)] for column in columns])
