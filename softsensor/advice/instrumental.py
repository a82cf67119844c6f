"""A step response by refined instrumental variables.

    gas = response * control + weights * disturbances + noise

Under feedback the control follows the noise, so least squares is wrong. Only what the deliberate moves, the
instrument, explain of both sides is compared. All columns first pass the filter that makes the noise white.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softsensor.advice.lags import filtered, past, pasts, spans, weights, whitener
from softsensor.advice.shapes import Search, Shapes
from softsensor.domain.samples import Floats, Ints

_PASSES = 3  # of finding the noise's filter, and the response under it
_BLOCKS, _DRAWS = 40, 200
_MOST_PULL = 0.2  # of the gain
_OUTLIER = 4  # standard deviations, beyond which a row counts for less


@dataclass(frozen=True)
class Fit:
    edges: Ints  # steps after the move
    course: Floats  # the response at those
    draws: Floats  # [draws, edges]: other courses that the data allow
    likely_error: float  # what the gain is off by at most, at four to one, if its form is right
    evidence: float  # the chi-square that the response explains
    strength: float  # how far the moves stand out in the control: an F statistic
    rows: Ints
    signal: Floats  # by row, whitened: what the moves do to the gas through the control
    effect: Floats  # what all of the control does to it
    error: Floats

    @property
    def gain(self) -> float:
        return float(self.course[-1])

    def effect_of(self, control: Floats) -> Floats:
        return np.diff(self.course) @ past(control, self.edges)


def fit_response(
    gas: Floats, control: Floats, moves: Floats, disturbances: Sequence[Floats], reach: int, first_lag: int
) -> Fit | None:
    """Moves that are less than `first_lag` steps old are not used. None if they add nothing to the rest."""
    shapes, rows = Shapes(reach), np.flatnonzero(~np.isnan(gas + control))
    given = pasts(disturbances, spans(reach), len(gas))[1:]
    instruments = past(moves, spans(reach, 1.4, first_lag))
    # Rows without a reading are closed up in every column alike, so the equation still holds.
    columns = np.vstack([given, instruments, past(control, shapes.edges), gas])[:, rows]
    known, moved = len(given), len(given) + len(instruments)
    noise, weight = columns[-1], np.ones(len(rows))
    for number in range(_PASSES):
        taps = whitener(noise)
        white = filtered(columns, taps)
        if number:
            size = np.abs((error := filtered(noise[None], taps)[0]) - error.mean())
            weight = np.minimum(_OUTLIER * error.std() / size.clip(1e-150), 1)
        white *= weight
        base = np.vstack([weight, white[:known]])
        shares = weights(base, white[known:])
        rest = white[known:] - shares.T @ base
        basis = _orthonormal(rest[: moved - known], white[known:moved])
        if not len(basis):
            return None
        controls, seen = rest[moved - known : -1], basis @ rest[-1]
        moments = basis @ controls.T
        added = Search(shapes, moments, seen, max(float(rest[-1].var()), 1e-150)).best(seen)
        error = rest[-1] - added @ controls
        explained = (shares[1:, -1] - shares[1:, moved - known : -1] @ added) @ columns[:known]
        noise = columns[-1] - added @ columns[moved:-1] - explained

    # Blocks with an equal part of the moves, whose errors are taken as independent.
    leverage = np.cumsum((basis**2).sum(axis=0))
    blocks = np.unique(leverage.searchsorted(leverage[-1] * np.arange(_BLOCKS) / _BLOCKS))
    errors = np.add.reduceat(basis * error, blocks, axis=1)
    variance = float(max(error.var(), (errors**2).sum() / len(basis), 1e-12 * rest[-1].var(), 1e-150))
    search = Search(shapes, moments, seen, variance)
    added = search.best(seen)
    shown, effect = moments @ added, added @ controls
    signal, power = shown @ basis, float(shown @ shown)
    # By chance the instruments also fit a little of the control's other changes, which pulls at the gain.
    chance = np.add.reduceat(basis * (effect - signal), blocks, axis=1)
    corrected = added * (1 - np.clip((chance * errors).sum() / max(power, 1e-150), -_MOST_PULL, _MOST_PULL))

    # The same search with other errors: white ones about the fit, and the blocks' own about the data.
    random = np.random.default_rng(0)
    white_errors = np.sqrt(variance) * random.standard_normal((_DRAWS, len(basis)))
    block_errors = random.standard_normal((_DRAWS, len(blocks))) @ errors.T
    draws = [
        np.array([search.best(each) for each in kind]) - added
        for kind in (shown + white_errors, seen + block_errors)
    ]
    wider = max(draws, key=lambda each: np.ptp(np.quantile(each.sum(axis=1), [0.025, 0.975])))
    courses = np.pad(np.vstack([corrected, corrected + wider]).cumsum(axis=1), ((0, 0), (1, 0)))
    likely = float(np.quantile(np.abs(draws[0].sum(axis=1)), 0.8))
    evidence, strength = float(power / variance), float(power / max((chance**2).sum(), 1e-150))
    return Fit(shapes.edges, courses[0], courses[1:], likely, evidence, strength, rows, signal, effect, error)


def _orthonormal(columns: Floats, whole: Floats) -> Floats:
    """Without the directions in which next to nothing is left of the `whole` columns."""
    scaled = columns / np.linalg.norm(whole, axis=1, keepdims=True).clip(1e-150)
    sizes, directions = np.linalg.eigh(scaled @ scaled.T)
    kept = sizes > 1e-8
    return (directions[:, kept] / np.sqrt(sizes[kept])).T @ scaled
