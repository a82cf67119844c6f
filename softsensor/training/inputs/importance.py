"""How much each tag says about one target. Inputs are [steps, tags] with NaN for missing."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from sklearn.feature_selection import mutual_info_regression
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from softsensor.config.selection import Method, SelectionSettings
from softsensor.domain.samples import Floats, Ints
from softsensor.training.inputs.long_lags import SHORT_LAG, long_lags

_MOST_ROWS = 6000
_ROWS_IN_A_TREE = 1500
_BLOCKS = 30  # stretches of time, each wholly in or out of a tree's bag
_LEAF = 5
_MOST_TRIED = 32  # columns at each split
_TERMS = 12  # of a tree's linear base
_LEVELS = 64  # trees need only the order of values, and sort few distinct ones faster
_BINS = 8


@dataclass(frozen=True)
class Subsample:
    """Rows that have a reading, evenly spread over the history."""

    now: Floats  # [rows, tags]
    lagged: Floats  # [rows, tags]: each tag as it was its own lag earlier
    lags: Ints  # [tags]
    target: Floats  # [rows], standardised


def subsample(inputs: Floats, target: Floats, max_lag: int | None) -> Subsample:
    late = long_lags(inputs, target, max_lag)
    rows = np.flatnonzero(~np.isnan(target))
    if len(rows) > _MOST_ROWS:
        # At random and not by a stride, which could lock on to a cycle of the plant.
        rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
    # Spikes would otherwise decide every squared error.
    readings = np.clip(target[rows], *np.quantile(target[rows], [0.002, 0.998]))
    readings = (readings - readings.mean()) / (readings.std() or 1)
    earlier = np.maximum(
        rows[:, None] - np.arange((SHORT_LAG if max_lag is None else max_lag) + 1), 0
    )  # [rows, lags]
    now, lagged, lags = [], [], []
    for tag, column in enumerate(inputs.T):
        filled = np.nan_to_num(column, nan=np.nanmean(column))
        lags.append(late.get(tag) or _best_lag(filled[earlier], readings))
        now.append(filled[rows])
        lagged.append(filled[np.maximum(rows - lags[-1], 0)])
    return Subsample(np.stack(now, axis=1), np.stack(lagged, axis=1), np.array(lags), readings)


def _edges(values: Floats, bins: int) -> Floats:
    return np.sort(values)[np.arange(1, bins) * len(values) // bins]


def _best_lag(past: Floats, target: Floats) -> int:
    """The lag at which the tag's bins explain most of the target, whatever the shape of the relation."""
    bins = sum((past > edge).view(np.uint8) for edge in _edges(past[:, 0], _BINS))
    cells = (bins + _BINS * np.arange(past.shape[1])).ravel()
    size = _BINS * past.shape[1]
    sums = np.bincount(cells, np.repeat(target, past.shape[1]), size)
    explained = (sums**2 / np.maximum(np.bincount(cells, minlength=size), 1)).reshape(-1, _BINS).sum(axis=1)
    # For an unrelated tag `explained` is chi-squared, and seldom gains this much by chance.
    return int(explained.argmax()) if explained.max() > explained[0] + 3 * _BINS else 0


def forest(sample: Subsample, settings: SelectionSettings, seed: int) -> Floats:
    """The rise in out-of-bag squared error when a tag is shuffled, as a share of the target's variance.

    Bags are drawn by stretches of time, since a row's neighbours would give its answer away. The trees also
    get the time itself, so that the plant's drift is not credited to a tag that merely drifts too.
    """
    rows, tags = sample.now.shape
    late = np.flatnonzero(sample.lags)
    values = StandardScaler().fit_transform(
        np.column_stack([sample.now, sample.lagged[:, late], np.arange(rows)])
    )
    levels = np.stack([_edges(each, _LEVELS).searchsorted(each) for each in values.T], axis=1).astype(
        np.float32
    )
    column_tags = np.concatenate([np.arange(tags), late, [tags]])
    block = np.arange(rows) * _BLOCKS // rows
    tried = min(-(-len(column_tags) // 3), _MOST_TRIED)
    terms = min(_TERMS, rows // 15, tags) if settings.linear_base else 0

    def grow(random: np.random.Generator) -> Floats:
        out = random.permutation(_BLOCKS)[block] < _BLOCKS / np.e  # the share that a bootstrap leaves out
        bag = random.choice(np.flatnonzero(~out), min(rows, _ROWS_IN_A_TREE))
        offered = random.random(len(column_tags)) < 0.75  # so that correlated tags share the credit
        slopes = _sparse_slopes(values[bag] * offered, sample.target[bag], terms)
        residual = sample.target - values @ slopes
        tree = DecisionTreeRegressor(
            min_samples_leaf=_LEAF, max_features=tried, random_state=int(random.integers(1 << 31))
        ).fit(levels[bag], residual[bag])
        return _permutation_importance(
            tree, levels[out], values[out] * slopes, residual[out], column_tags, random
        )

    with threadpool_limits(1), ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return np.mean(list(pool.map(grow, np.random.default_rng(seed).spawn(settings.trees))), axis=0)[:tags]


def _sparse_slopes(values: Floats, target: Floats, terms: int) -> Floats:
    """Forward selection. Trees alone miss a tag whose effect a stronger one, moving with it, hides."""
    values = values - values.mean(axis=0)
    # Of each column, what the picked ones do not explain.
    left = (values / np.sqrt(len(values))).astype(np.float32)
    picked: list[int] = []
    for _ in range(terms):
        # A near copy of the picked tags would only add two large slopes that cancel.
        variance = np.einsum("ij,ij->j", left, left)
        best = int(np.argmax((target.astype(np.float32) @ left) ** 2 / (variance + 0.05)))
        if variance[best] < 0.02:
            break
        picked.append(best)
        left -= np.outer(left[:, best], left[:, best] @ left / variance[best])
    slopes = np.zeros(values.shape[1])
    slopes[picked] = np.linalg.lstsq(values[:, picked], target)[0]
    return slopes


def _permutation_importance(
    tree: DecisionTreeRegressor,
    levels: Floats,
    terms: Floats,
    residual: Floats,
    column_tags: Ints,
    random: np.random.Generator,
) -> Floats:
    def error(wanted: Floats) -> float:
        return float(np.mean((tree.predict(levels, check_input=False) - wanted) ** 2))

    rises, unshuffled = np.zeros(column_tags.max() + 1), error(residual)
    order = random.permutation(len(residual))
    for tag in np.unique(column_tags[(tree.feature_importances_ > 0) | terms.any(axis=0)]):
        columns = np.flatnonzero(column_tags == tag)
        kept, linear = levels[:, columns], terms[:, columns].sum(axis=1)
        levels[:, columns] = kept[order]
        rises[tag] = error(residual + linear - linear[order]) - unshuffled
        levels[:, columns] = kept
    return rises


def pearson(sample: Subsample, settings: SelectionSettings, seed: int) -> Floats:
    """The size of the correlation at the tag's lag."""
    centred = sample.lagged - sample.lagged.mean(axis=0)
    spread = centred.std(axis=0)
    return np.abs(sample.target @ centred) / len(centred) / np.where(spread > 0, spread, np.inf)


def mutual_information(sample: Subsample, settings: SelectionSettings, seed: int) -> Floats:
    """In nats, at the tag's lag, from nearest neighbours."""
    rows = slice(None, None, -(-len(sample.target) // 2000))
    return mutual_info_regression(sample.lagged[rows], sample.target[rows], random_state=seed)


MEASURES: dict[Method, Callable[[Subsample, SelectionSettings, int], Floats]] = {
    "forest": forest,
    "pearson": pearson,
    "mutual_information": mutual_information,
    "none": pearson,  # only to put the tags in order
}
