"""Weeks without a reading. No history shows the drift that is to come, so it is taken for a random walk.

This goes by the calendar and not by steps: real plants kept their level for days, whatever their step, and
left it over weeks.
"""

import numpy as np

from softsensor.domain.durations import DAY
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.values import NEVER

_STEADY = 14 * DAY
_WIDEST = 2.5


class Drift:
    def __init__(self, step: int, lag: int, spacing: int, trained_until: int | None) -> None:
        """The time `trained_until` stands for the last reading until one has come."""
        self._lag, self._steady = lag, max(_STEADY / step, spacing)
        self._trained_step = -NEVER if trained_until is None else trained_until // step

    def widening(self, steps: Ints, last_read: Ints, rare_gap: Ints) -> Floats:
        """The factor of each step's interval. Rare readings have already taught it their usual gap."""
        since = np.where(last_read > NEVER, last_read, self._trained_step)
        overdue = (steps - self._lag - since) / np.maximum(rare_gap, self._steady)
        return np.sqrt(np.minimum(np.maximum(overdue, 1), _WIDEST**2))
