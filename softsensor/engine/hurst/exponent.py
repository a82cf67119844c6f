"""The Hurst exponent by corrected rescaled range, and what it says beside white noise."""

from collections.abc import Callable
from functools import cache
from math import gamma, pi, sqrt

import numpy as np

from softsensor.domain.samples import Floats, Ints

Estimator = Callable[[Floats], Floats]  # [count, n] to [count]

SHORTEST = 64  # a slope needs two block sizes
_VALUES_AT_ONCE = 1 << 16  # keeps the temporaries in the processor's cache


def block_sizes(n: int) -> list[int]:
    """16, 32 and so on, up to half of n."""
    return [1 << power for power in range(4, (n // 2).bit_length())]


@cache
def expected_range(size: int) -> float:
    """R/S of white noise, after Anis, Lloyd and Peters; asymptotic where the gamma function overflows."""
    factor = gamma((size - 1) / 2) / gamma(size / 2) / sqrt(pi) if size <= 340 else sqrt(2 / (pi * size))
    j = np.arange(1, size)
    return (size - 0.5) / size * factor * float(np.sqrt((size - j) / j).sum())


def log_slope(sizes: list[int], values: Floats) -> Floats:
    """The least-squares slope of log values [count, sizes] against log sizes."""
    x = np.log(sizes)
    x -= x.sum() / len(x)
    return np.log(values) @ x / (x @ x)


def in_pieces(estimator: Estimator, windows: Floats, at_once: int = _VALUES_AT_ONCE) -> Floats:
    """Bounds the memory that many windows take. Flat, gapped and short ones give NaN."""
    count, n = windows.shape
    values = np.full(count, np.nan)
    if n >= SHORTEST:
        rows = max(1, at_once // n)
        with np.errstate(invalid="ignore", divide="ignore"):
            for start in range(0, count, rows):
                piece = np.asarray(windows[start : start + rows], float)
                values[start : start + rows] = np.where(np.ptp(piece, axis=1) > 0, estimator(piece), np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def rescaled_range(windows: Floats) -> Floats:
    """[count, n] to [count]."""
    return in_pieces(_rescaled_range, windows, _VALUES_AT_ONCE // 16)  # it copies them for each size


def _rescaled_range(windows: Floats) -> Floats:
    """The blocks of all sizes lie end to end in one row."""
    sizes = block_sizes(n := windows.shape[1])
    places, starts, lengths, first_of_size = _blocks(n)
    blocks = windows.take(places, axis=1)
    blocks -= blocks[:, starts].repeat(lengths, axis=1)  # makes a constant one exactly zero, to be left out
    blocks -= (np.add.reduceat(blocks, starts, axis=1) / lengths).repeat(lengths, axis=1)
    spread = np.sqrt(np.add.reduceat(blocks * blocks, starts, axis=1) / (lengths - 1))
    walk = blocks.cumsum(axis=1)  # it is back at zero after each block
    span = np.maximum.reduceat(walk, starts, axis=1) - np.minimum.reduceat(walk, starts, axis=1)
    totals, counts = np.add.reduceat([np.where(spread > 0, span / spread, 0), spread > 0], first_of_size, 2)
    return 0.5 + log_slope(sizes, totals / (counts * [*map(expected_range, sizes)]))


@cache
def _blocks(n: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Where the row's values lie in a window, each block's start and length, and each size's first block."""
    sizes = np.array(block_sizes(n))
    lengths = sizes.repeat(n // sizes)
    places = np.concatenate([np.arange(n - n % size) for size in sizes])
    return places, lengths.cumsum() - lengths, lengths, lengths.searchsorted(sizes)


@cache
def noise_band(n: int, estimator: Estimator = rescaled_range) -> tuple[float, float]:
    """Where 95 % of the estimates fall for white noise of length n, by a seeded simulation."""
    random = np.random.default_rng(0)
    rows = max(1, min(100, _VALUES_AT_ONCE // n))
    draws = max(50, min(1000, (1 << 21) // n))
    values = np.concatenate([estimator(random.standard_normal((rows, n))) for _ in range(0, draws, rows)])
    middle, reach = float(values.mean()), 1.96 * float(values.std(ddof=1))
    return middle - reach, middle + reach


def regime(value: float, n: int, estimator: Estimator = rescaled_range) -> str:
    low, high = noise_band(n, estimator)
    return "persistent" if value > high else "anti_persistent" if value < low else "random"
