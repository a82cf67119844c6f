"""What a tag's values say about its role. Tables are [steps, tags], with NaN for missing."""

import numpy as np
import pandas as pd

from softsensor.domain.samples import Floats

_FEWEST_STEPS = 30
_COPY_LEVEL, _COPY_CHANGE = 0.9, 0.9


def near_copies(inputs: Floats, target: Floats, lag: int = 0) -> list[int]:
    """Inputs that repeat the target, such as the same gas corrected for O2.

    A good predictor may follow the target's level as closely, but only the same instrument also shares
    its every step-to-step wiggle. Ranks keep spikes and an analyser outage from hiding that.
    `lag` is the number of steps by which the target has been moved back from its stamps.
    """
    inputs, target = inputs[lag:], target[: len(target) - lag]
    found = []
    for index, values in enumerate(inputs.T):
        level, change = rank_correlation(values, target), rank_correlation(np.diff(values), np.diff(target))
        if level >= _COPY_LEVEL and change >= _COPY_CHANGE:
            found.append(index)
    return found


def totalisers(table: Floats) -> list[int]:
    """Tags that count up, but for a reset now and then."""
    found = []
    for index, values in enumerate(table.T):
        change = np.diff(values[~np.isnan(values)])
        rises, falls = change[change > 0], change[change < 0]
        if len(rises) >= _FEWEST_STEPS and len(falls) <= 0.1 * len(rises):
            found.append(index)
    return found


def rank_correlation(a: Floats, b: Floats) -> float:
    """Spearman's, over the steps that both have; 0 where those are too few or flat."""
    both = ~(np.isnan(a) | np.isnan(b))
    if both.sum() < _FEWEST_STEPS or np.ptp(a[both]) == 0 or np.ptp(b[both]) == 0:
        return 0.0
    return float(np.corrcoef(pd.Series(a[both]).rank(), pd.Series(b[both]).rank())[0, 1])
