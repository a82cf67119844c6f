"""Learns a network's error while the plant drifts.

The error is a linear function of some features, whose slopes walk at random. How fast is unknown, so a
bank of Kalman filters runs side by side and is blended by how well each has really predicted. Fast filters
win with a fresh reading and slow ones without. Copies of the slopes are therefore held back for longer and
longer, and scored too: they show, before any outage, which filters and which interval suit each age.

All values are in standard deviations of the target. A channel is one lead.
"""

from itertools import product

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.state import Stateful

_SLOPE_WALK = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
_OFFSET_WALK = (1e-4, 1e-2, 1.0)
_PRIOR = 0.1
_MAX_VARIANCE = 10.0  # at steady load some slopes are never seen, and their variance would grow for ever
_MAX_SURPRISE = 1.0
_SHARPNESS = 30.0
_LOSS_MEMORY = 0.998


class Correction(Stateful):
    SAVED = ("slopes", "covariance", "loss", "lessons")

    def __init__(self, channels: int, features: int, ages: Ints) -> None:
        """The first feature is the constant 1. `ages` start at 0, and count missed readings."""
        walks = [[offset] + [slope] * (features - 1) for slope, offset in product(_SLOPE_WALK, _OFFSET_WALK)]
        self._walk = np.array([*walks, [0.0] * features])  # the last filter never moves: no correction
        self._refresh = np.maximum(2 * ages, 1)  # a copy renewed this often has that age on average
        filters = len(self._walk)
        self.slopes = np.zeros((channels, len(ages), filters, features))
        self.covariance = np.zeros((channels, filters, features, features))
        self.covariance[:, :-1] = _PRIOR * np.eye(features)
        self.loss = np.full((channels, len(ages), filters), 1e-3)
        self.lessons = 0

    def opinions(self, features: Floats) -> Floats:
        """[channels, ages, filters]"""
        return self.slopes @ features

    def weights(self) -> Floats:
        weights = np.exp(self.loss * (-_SHARPNESS / self.loss.min(axis=2, keepdims=True)))
        return weights / weights.sum(axis=2, keepdims=True)

    def score(self, opinions: Floats, error: Floats, counts: Floats) -> None:
        """`counts` is 1 for the channels whose opinions were given with a fresh reading, else 0."""
        miss = np.abs(opinions - error[:, None, None]) + 1e-9
        self.loss += counts[:, None, None] * (miss - (1 - _LOSS_MEMORY) * self.loss)

    def learn(self, features: Floats, error: Floats, counts: Floats, elapsed: float) -> None:
        """`features` is [channels, features], and `elapsed` the readings' worth of time since the last."""
        channels, filters, size, _ = self.covariance.shape
        variance = self.covariance.reshape(channels, filters, -1)[..., :: size + 1]
        np.maximum(variance, np.minimum(variance + elapsed * self._walk, _MAX_VARIANCE), out=variance)
        column = features[:, None, :, None]
        spread = (self.covariance @ column)[..., 0]  # [channels, filters, features]
        gain = spread * (counts[:, None, None] / (1 + spread @ column[:, 0]))
        surprise = error[:, None, None] - self.slopes[:, 0] @ column[:, 0]
        self.slopes[:, 0] += gain * np.minimum(np.maximum(surprise, -_MAX_SURPRISE), _MAX_SURPRISE)
        self.covariance -= gain[..., :, None] * spread[..., None, :]
        self.lessons += 1
        if self.lessons % 8 == 0:
            self.slopes[:, self.lessons % self._refresh == 0] = self.slopes[:, :1]
            self.covariance = (self.covariance + self.covariance.swapaxes(2, 3)) / 2  # against rounding
