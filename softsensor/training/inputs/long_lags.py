"""Inputs that act on a target long afterwards, as through a silo or a tank.

Among so many lags some fit by chance, so one counts only if it clearly helps in each third of the history.
"""

import numpy as np

from softsensor.domain.samples import Floats
from softsensor.training.data.table import Table

SHORT_LAG, _LONGEST_LAG = 24, 256  # steps
_MOST_ROWS, _MOST_TERMS, _MOST_LEVELS = 1500, 12, 12
_CLEAR_GAIN = 0.15  # of the squared error that is left
_CHANCE = 32  # an F value that the best of thousands of unrelated columns seldom reaches


def of_all_targets(table: Table, max_lag: int | None) -> list[tuple[int, int]]:
    return sorted({each for own in table.targets.T for each in long_lags(table.inputs, own, max_lag).items()})


def long_lags(inputs: Floats, target: Floats, max_lag: int | None) -> dict[int, int]:
    """Lags beyond the short ones, by column of `inputs`, which is [steps, tags] with NaN for missing."""
    rows, longest = np.flatnonzero(~np.isnan(target)), _LONGEST_LAG if max_lag is None else max_lag
    rows = rows[rows >= longest]
    if longest <= SHORT_LAG or len(rows) < 20:
        return {}
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    readings = np.clip(target[rows], *np.quantile(target[rows], [0.002, 0.998]))
    scores = np.nan_to_num((inputs - np.nanmean(inputs, axis=0)) / (np.nanstd(inputs, axis=0) + 1e-12))
    scores, earlier = (
        scores.T.clip(-4, 4).astype(np.float32, order="C"),
        rows[:, None] - np.arange(longest + 1),
    )
    levels = min(len(rows) // 30 + 1, _MOST_LEVELS)  # one for each stretch of time, against drift
    terms = np.eye(levels, dtype=np.float32)[np.arange(len(rows)) * levels // len(rows)]
    present, found = scores[:, rows].T, dict[int, int]()
    for _ in range(min(len(rows) // 10, _MOST_TERMS, len(scores))):
        terms = np.column_stack([terms, present[:, _gains(present, *_fitted(terms, readings)).argmax()]])
    for _ in range(_MOST_TERMS):
        basis, before = _fitted(terms, readings)
        gains = np.array([_gains(column[earlier], basis, before) for column in scores])
        tag, lag = map(int, np.unravel_index(gains.argmax(), gains.shape))
        terms = np.column_stack([terms, scores[tag, rows - lag]])
        if not _clearly_less(_fitted(terms, readings)[1], before, len(rows) - terms.shape[1]):
            break
        if lag > SHORT_LAG and _found_in_each_third(lag, scores[tag][earlier], basis, before):
            found.setdefault(tag, lag)
    return found


def _fitted(terms: Floats, readings: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of the terms, and what they leave of the readings."""
    basis = np.linalg.qr(terms)[0]
    centred = (readings - readings.mean()).astype(np.float32)
    return basis, centred - basis @ (centred @ basis)


def _gains(columns: Floats, basis: Floats, residual: Floats) -> Floats:
    """How much squared error each would take away as a further term."""
    new = np.einsum("ij,ij->j", columns, columns) - ((basis.T @ columns) ** 2).sum(axis=0)
    return (residual @ columns) ** 2 / (np.maximum(new, 0) + 0.005 * len(columns))


def _clearly_less(after: Floats, before: Floats, freedom: int) -> bool:
    left, was = (np.array([part @ part for part in np.array_split(each, 3)]) for each in (after, before))
    return bool(
        (left < (1 - _CLEAR_GAIN) * was).all() and (was - left).sum() * freedom > _CHANCE * left.sum()
    )


def _found_in_each_third(lag: int, past: Floats, basis: Floats, residual: Floats) -> bool:
    """A tag that only shares a few slow swings with the target fits best now at one lag, now at another."""
    thirds = zip(np.array_split(past - basis @ (basis.T @ past), 3), np.array_split(residual, 3), strict=True)
    return all(abs(_gains(own, own[:, :0], left).argmax() - lag) <= lag / 5 for own, left in thirds)
