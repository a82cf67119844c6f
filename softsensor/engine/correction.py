"""Learns a network's error while the plant drifts.

The error is a linear function of some features, whose slopes walk at random. How fast is unknown, so a
bank of Kalman filters runs side by side and is blended by how well each has really predicted. Fast filters
win with a fresh reading and slow ones without. Copies of the slopes are therefore held back for longer and
longer, and scored too: they show, before any outage, which filters and which interval suit each age.

All values are in standard deviations of the target. A channel is one lead.
"""

from dataclasses import dataclass

import numpy as np

from softsensor.domain.samples import Bools, Floats
from softsensor.engine.state import Stateful

_MAX_VARIANCE = 10.0  # at steady load some slopes are never seen, and their variance would grow for ever
_USUAL_SURPRISES = 1.5  # a larger surprise counts only as much as this many usual ones
_SHARPNESS = 15.0
_LOSS_MEMORY = 0.997


@dataclass(frozen=True)
class Bank:
    # Of each filter, against a reading's noise: its slopes' walk, its offset's walk, and its prior variance.
    filters: list[tuple[float, float, float]]
    ages: tuple[int, ...]  # of the held copies, in missed readings


_SLOPE_WALKS = (1e-7, 3e-5, 1e-3)
_FAST = [(1e-5, 1.0, 0.1), (3e-3, 1.0, 0.1), (1e-2, 100.0, 10.0)]
FOR_ESTIMATES = Bank(
    [(slope, offset, 0.1) for slope in _SLOPE_WALKS for offset in (1e-4, 1e-2)] + _FAST,
    ages=(0, 4, 16, 64, 256, 1024),
)
# A forecast is told of outages by its estimates.
FOR_FORECASTS = Bank([(slope, offset, 0.01) for slope in _SLOPE_WALKS for offset in (1e-5, 1e-2)], ages=(0,))


class Correction(Stateful):
    SAVED = ("slopes", "covariance", "surprise", "loss", "lessons")

    def __init__(self, channels: int, features: int, bank: Bank) -> None:
        """The first feature is the constant 1."""
        self._walk = np.array([[offset] + [slope] * (features - 1) for slope, offset, _ in bank.filters])
        self._ceiling = _MAX_VARIANCE * np.maximum(self._walk[:, :1], 1)
        self._refresh = np.maximum(2 * np.array(bank.ages), 1)  # renewed so, a copy has its age on average
        filters, ages = len(self._walk), len(bank.ages)
        self.slopes = np.zeros((channels, ages, filters + 1, features))  # the last stay 0: no correction
        self.covariance = np.array([[prior * np.eye(features) for *_, prior in bank.filters]] * channels)
        self.surprise = np.full((channels, filters, 1), 0.3)
        self.loss = np.full((channels, ages, filters + 1), 1e-3)
        self.lessons = 0

    def opinions(self, features: Floats) -> Floats:
        """[channels, features] to [channels, ages, filters]."""
        return (self.slopes @ features[:, None, :, None])[..., 0]

    def weights(self) -> Floats:
        weights = np.exp(self.loss * (-_SHARPNESS / self.loss.min(axis=2, keepdims=True)))
        return weights / weights.sum(axis=2, keepdims=True)

    def score(self, opinions: Floats, error: Floats, counts: Bools) -> None:
        miss = np.abs(opinions - error[:, None, None]) + 1e-9
        self.loss += counts[:, None, None] * (miss - (1 - _LOSS_MEMORY) * self.loss)

    def learn(self, features: Floats, error: Floats, counts: Bools, elapsed: float) -> None:
        """`elapsed` is the readings' worth of time since the last one."""
        channels, filters, size, _ = self.covariance.shape
        variance = self.covariance.reshape(channels, filters, -1)[..., :: size + 1]
        np.maximum(variance, np.minimum(variance + elapsed * self._walk, self._ceiling), out=variance)
        slopes, column, counted = self.slopes[:, 0, :-1], features[:, :, None], counts[:, None, None]
        spread = (self.covariance.reshape(channels, -1, size) @ column).reshape(slopes.shape)
        surprise = error[:, None, None] - slopes @ column
        magnitude = np.abs(surprise) + 1e-9
        self.surprise += 0.01 * counted * (magnitude - self.surprise)
        doubt = np.maximum(magnitude / (_USUAL_SURPRISES * self.surprise), 1)
        gain = spread * (counted / (doubt * (1 + spread @ column)))
        slopes += gain * surprise
        self.covariance -= np.einsum("cfi,cfj->cfij", gain, spread)
        self.lessons += 1
        if self.lessons % 8 == 0:
            self.slopes[:, self.lessons % self._refresh == 0] = self.slopes[:, :1]
        if self.lessons % 256 == 0:
            self.covariance = (self.covariance + self.covariance.swapaxes(2, 3)) / 2  # against rounding
