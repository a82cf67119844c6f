"""Learns a network's error while the plant drifts.

The error is a linear function of some features, whose slopes walk at random. How fast is unknown, so a
bank of Kalman filters runs side by side and is blended by how well each has really predicted. Fast filters
win with a fresh reading and slow ones without. Copies of the slopes are therefore held back for longer and
longer, and scored too: they show, before any outage, which filters and which interval suit each age.

All values are in standard deviations of the target. A channel is one lead.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.lessons import fading_sums, in_turn
from softsensor.engine.state import Stateful

_MAX_VARIANCE = 10.0  # at steady load some slopes are never seen, and their variance would grow for ever
_USUAL_SURPRISES = 1.5  # a larger surprise counts only as much as this many usual ones
_SHARPNESS = 15.0
_LOSS_MEMORY = 0.997
_ROUND = 8  # lessons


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
    SAVED = ("slopes", "covariance", "surprise", "loss", "lessons", "walking")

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
        self.walking = np.ones((channels, filters, features), bool)  # its variance is below the ceiling

    def follow(
        self, features: Floats, before: Ints, taught: Floats, errors: Floats, known: Bools, elapsed: Floats
    ) -> Floats:
        """Every filter's opinion, [steps, channels, ages, filters], each after the lessons `before` it.

        A lesson has the features that it is `taught` on, the network's error, the channels for which
        those are known, and the readings' worth of time since the last one.
        """
        opinions = np.empty((len(features), *self.loss.shape))
        by_channel = self.slopes.reshape(len(self.slopes), -1, self.slopes.shape[-1])
        flat, columns = opinions.reshape(*features.shape[:2], by_channel.shape[1], 1), features[..., None]
        learning = self._learn(taught * known[..., None], errors, 0.01 * known, elapsed)
        for lessons, row in in_turn(before, len(errors)):
            for _ in lessons:
                next(learning)
            if row is not None:
                np.matmul(by_channel, columns[row], out=flat[row])
        return opinions

    def weigh(self, before: Ints, opinions: Floats, errors: Floats, fresh: Bools) -> Floats:
        """The filters' weights at each step. A lesson scores the `opinions` that were given for it."""
        misses = np.abs(opinions - errors[..., None, None]) + 1e-9
        losses = fading_sums(self.loss, misses, fresh[..., None, None], _LOSS_MEMORY)
        self.loss, losses = losses[-1].copy(), losses[before]
        weights = np.exp(losses * (-_SHARPNESS / losses.min(axis=-1, keepdims=True)))
        return weights / weights.sum(axis=-1, keepdims=True)

    def _learn(self, taught: Floats, errors: Floats, rates: Floats, elapsed: Floats) -> Iterator[None]:
        """Pauses after each lesson. The slopes are then up to date, but the covariance only after a round:
        changing it is the costly part, and a round's changes fit into one product."""
        channels, filters, size = self.walking.shape
        slopes, usual = self.slopes[:, 0, :-1], self.surprise
        columns, errors, rates = taught[..., None], errors[..., None, None], rates[..., None, None]
        first = 0
        while first < len(taught):
            stop = min(first + _ROUND - self.lessons % _ROUND, len(taught))
            count, features = stop - first, taught[first:stop].swapaxes(0, 1)
            # Each lesson's covariance times its features, [channels, lessons, filters, size], at first as
            # if the round's earlier lessons had taught nothing.
            spreads = features @ self.covariance.reshape(channels, -1, size).mT
            spreads = spreads.reshape(channels, count, filters, size)
            walked = elapsed[first:stop].cumsum()
            walk = self._walk * self.walking
            spreads += walk[:, None] * (features * walked[:, None])[:, :, None]
            trusts = np.empty((channels, count, filters, 1))
            by_filter, stacked = spreads.swapaxes(1, 2), spreads.reshape(channels, -1, size)
            for turn in range(count):
                column, spread = columns[first + turn], spreads[:, turn]
                if turn:
                    shared = (stacked[:, : turn * filters] @ column).reshape(channels, turn, filters, 1)
                    shared *= trusts[:, :turn]
                    spread -= (shared.transpose(0, 2, 3, 1) @ by_filter[:, :, :turn])[:, :, 0]
                surprise = errors[first + turn] - slopes @ column
                magnitude = np.abs(surprise)
                usual += rates[first + turn] * (magnitude - usual)
                bearable = _USUAL_SURPRISES * usual + 1e-9
                trusts[:, turn] = trust = bearable / (np.maximum(magnitude, bearable) * (1 + spread @ column))
                slopes += spread * (trust * surprise)
                if turn == count - 1:
                    self._end_round(by_filter, (spreads * trusts).swapaxes(1, 2), walked[-1] * walk)
                yield
            first = stop

    def _end_round(self, spreads: Floats, gains: Floats, walked: Floats) -> None:
        covariance, (channels, filters, count, size) = self.covariance, spreads.shape
        covariance -= gains.mT @ spreads
        variance = covariance.reshape(channels, filters, -1)[..., :: size + 1]
        variance += walked
        self.lessons += count
        if self.lessons % _ROUND == 0:
            self.walking[..., 1:] = variance[..., 1:] < self._ceiling  # the offset is always seen
            self.slopes[:, self.lessons % self._refresh == 0] = self.slopes[:, :1]
        if self.lessons % 256 == 0:
            self.covariance = (covariance + covariance.mT) / 2  # against rounding
