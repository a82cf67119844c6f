"""Outlook calibration: how far to follow each guess at the rest of a period, and how wide the interval has
to be. Both are learned from the periods that have ended.

The weights are a ridge regression of (outcome - plain) on the guesses, over all steps of those periods. It
is drawn towards starting weights, which count for a few periods.
"""

from math import hypot, log, sqrt
from operator import mul

import numpy as np

from softsensor.engine.compliance.projection import Guesses, Projected
from softsensor.engine.state.schema import OutlookCalibration
from softsensor.engine.values import NEVER

# A projection's error is taken as logistic, whose tails are a little heavier than the normal's.
NINETY = log(19)  # its 90 % half-width, in scales
_MEAN_ERROR = 2 * log(2)  # in scales
_FIRST_GUESS, _MEMORY = 4, 50  # what the starting values count for, and all periods together
_COUNT = len(Guesses.__annotations__)
_SHORT = 120  # slots. In a period of many more, the last few readings say little of the rest.


def _starting_weights(trust: float, slots: int) -> list[float]:
    short = Guesses(held=1 - trust, last=0.35, recent=0, so_far=0, usual=0.25)
    long = Guesses(held=1 - trust, last=0, recent=0.4, so_far=0.15, usual=0.4)
    share = min(_SHORT / slots, 1)
    return [share * one + (1 - share) * other for one, other in zip(short, long, strict=True)]


def project(state: OutlookCalibration, view: Projected) -> tuple[float, float]:
    """The period's mean, and the half-width of its 90 % interval."""
    width = hypot(state.error * view.spread * NINETY / _MEAN_ERROR, view.estimated_width)
    if not view.share:
        return view.plain, width
    weights = state.weights or _starting_weights(state.trust, view.slots)
    held, *beyond = view.guesses
    # Whatever the weights, the rest stays between the lowest guess and the highest.
    lowest, highest = (pick(0, held) + pick(0, *beyond) for pick in (min, max))
    shift = min(max(sum(map(mul, weights, view.guesses)), lowest), highest)
    return view.plain + view.share * shift, width


def note(state: OutlookCalibration, view: Projected, projected: float) -> None:
    if view.end != state.end or not len(state.products):
        state.products, state.slots = np.zeros((_COUNT + 2, _COUNT + 2)), view.slots
    if view.end != state.end:
        state.end, state.halfway, state.halfway_spread = view.end, 0.0, 0.0
    if share := view.share:
        # Each step counts by its share: early ones matter more, and are the noisiest.
        row = np.array([*view.guesses, view.plain / share, 1 / share])
        state.products += share * row[:, None] * row
    if 2 * view.time <= view.start + view.end:
        state.halfway, state.halfway_spread = projected, view.spread


def learn(state: OutlookCalibration, end: int, outcome: float) -> None:
    projected, spread = state.halfway, state.halfway_spread
    if end != state.end or spread <= 1e-6 * abs(projected):
        return
    state.end, state.periods = NEVER, min(state.periods + 1, _MEMORY)
    error = min(abs(outcome - projected) / spread, 10 * state.error + 0.1)  # one upset must not rule
    state.error += (error - state.error) / (state.periods + _FIRST_GUESS)
    if len(state.products):
        _weigh(state, outcome)


def _weigh(state: OutlookCalibration, outcome: float) -> None:
    to_error = np.array([-1, outcome])
    gram, moments = state.products[:-2, :-2], state.products[:-2, -2:] @ to_error
    guessed = gram.trace() / _COUNT
    if guessed <= (1e-6 * outcome) ** 2:
        return
    # Divided by its own size, a period counts as in least absolute errors: again, no upset rules.
    size = sqrt(guessed + max(to_error @ state.products[-2:, -2:] @ to_error, 0))
    kept = 1 - 1 / _MEMORY
    earlier = kept * state.record if state.weighed else 0
    state.record, state.weighed = earlier + np.column_stack([gram, moments]) / size, kept * state.weighed + 1
    gram, moments = state.record[:, :-1], state.record[:, -1]
    squares = gram.diagonal()
    penalty = (squares + squares.mean() / 10) * _FIRST_GUESS / state.weighed
    start = _starting_weights(state.trust, state.slots)
    state.weights = np.linalg.solve(gram + np.diag(penalty), moments + penalty * start).tolist()
