"""ARIMA from statsmodels, the coal-plant paper's baseline. It sees one target's readings and nothing else."""

import warnings
from collections.abc import Iterable

import numpy as np
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import kpss

from softsensor.domain.samples import Floats, Ints

_FITTED_READINGS = 3000
_ORDERS = ((1, 0), (1, 1), (2, 1), (2, 2))  # autoregressive and moving-average
_LONGEST_GAP = 100  # steps beyond the furthest forecast; a longer gap tells the filter no more


def arima_forecasts(steps: Ints, readings: Floats, known: int, distances: Iterable[int]) -> dict[int, Floats]:
    """For each distance, every reading's forecast from those at least that many steps before it.

    `steps` numbers the readings. The first `known` of them choose the order and fit the coefficients.
    """
    distances = list(distances)
    furthest = max(distances)
    position = furthest + np.append(0, np.minimum(np.diff(steps), furthest + _LONGEST_GAP).cumsum())
    fitted = slice(max(0, known - _FITTED_READINGS), known)
    mean, spread = readings[fitted].mean(), readings[fitted].std() or 1.0
    series = np.full(position[-1] + 1, np.nan)
    series[position] = (readings - mean) / spread
    # The warnings are of poor starting values and the like; AIC judges the fits.
    with warnings.catch_warnings(action="ignore"):
        differences = int(np.ptp(readings[fitted]) == 0 or kpss(readings[fitted])[1] < 0.05)
        recent = series[position[fitted][0] : position[fitted][-1] + 1]
        fits = [ARIMA(recent, order=(p, differences, q), trend="n").fit() for p, q in _ORDERS]
        filtered = min(fits, key=lambda fit: fit.aic).apply(series).filter_results
    observe, advance = filtered.design[0, :, 0], filtered.transition[:, :, 0]
    return {
        distance: mean
        + spread
        * (observe @ np.linalg.matrix_power(advance, distance - 1))
        @ filtered.predicted_state[:, position - distance + 1]
        for distance in distances
    }
