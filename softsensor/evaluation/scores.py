"""How close predictions came. A score that the rows cannot give is None."""

from dataclasses import dataclass

import numpy as np

from softsensor.domain.samples import Floats, Ints


@dataclass(frozen=True)
class Scores:
    count: int = 0
    mae: float | None = None
    rmse: float | None = None
    mse: float | None = None
    r2: float | None = None
    bias: float | None = None  # prediction minus reading
    mape: float | None = None  # in %, over the readings that are not zero
    rmae: float | None = None  # over the mean reading, as ratios of single rows explode near zero
    rrmse: float | None = None


def score(measured: Floats, predicted: Floats) -> Scores:
    """Over the rows that have both."""
    error = predicted - measured
    known = np.isfinite(error)
    if not known.any():
        return Scores()
    measured, error = measured[known], error[known]
    mae, mse = float(np.abs(error).mean()), float(np.square(error).mean())
    level, nonzero = abs(float(measured.mean())), measured != 0
    return Scores(
        count=len(error),
        mae=mae,
        rmse=mse**0.5,
        mse=mse,
        r2=1 - mse / float(measured.var()) if np.ptp(measured) else None,
        bias=float(error.mean()),
        mape=100 * float(np.abs(error[nonzero] / measured[nonzero]).mean()) if nonzero.any() else None,
        rmae=ratio(mae, level),
        rrmse=ratio(mse**0.5, level),
    )


def score_together(measured: Floats, **predictions: Floats) -> dict[str, Scores]:
    """Each prediction on the same rows: those that all of them have."""
    shared = np.isfinite(list(predictions.values())).all(axis=0)
    return {name: score(measured[shared], predicted[shared]) for name, predicted in predictions.items()}


def coverage(measured: Floats, lower: Floats, upper: Floats) -> float | None:
    """The share of readings inside their interval."""
    known = np.isfinite([measured, lower, upper]).all(axis=0)
    return ratio(((lower <= measured) & (measured <= upper)).sum(), known.sum())


def last_reading(time: Ints, measured: Floats, known_until: Ints) -> Floats:
    """The newest reading at or before each of `known_until`, however old. `time` ascends."""
    return np.append(np.nan, measured)[np.searchsorted(time, known_until, side="right")]


def ratio(part: float | None, whole: float | None) -> float | None:
    return float(part / whole) if part is not None and whole else None
