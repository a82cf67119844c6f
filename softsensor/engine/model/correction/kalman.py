"""A bank of Kalman filters that learns a network's error while the plant drifts.

The error is linear in some features, and the slopes walk at random. With each label, a filter does:

    covariance += diag(elapsed * process_noise)         where a variance is below its ceiling
    innovation  = error - slopes @ features
    usual      += 0.01 * (|innovation| - usual)
    trust       = min(1, 1.5 * usual / |innovation|)    so that one wild reading moves little
    cross       = covariance @ features
    gain        = trust * cross / (1 + (uncertainty / usual)² + features @ cross)
    slopes     += gain * innovation
    covariance -= outer(gain, cross)

Errors are in standard deviations of the target, and variances relative to a reading's noise.

The process noise is unknown, so filters with several run side by side, each a member of the blend. Copies of
the slopes are held back for longer and longer, so that the blend can score them at each age.
"""

from dataclasses import dataclass

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.state.learned import KalmanBank
from softsensor.engine.tables.arrays import in_turn

_MAX_VARIANCE = 10.0  # at steady load some slopes are never seen, and their variance would grow for ever
_REVIEW = 8  # labels between two looks at the ceiling


@dataclass(frozen=True)
class Design:
    filters: list[tuple[float, float, float]]  # process noise of the slopes and the offset; prior variance
    ages: tuple[int, ...]  # of the held copies, in steps

    def fresh(self, leads: int, features: int) -> KalmanBank:
        filters, ages = len(self.filters), len(self.ages)
        return KalmanBank(
            slopes=np.zeros((leads, ages, filters + 1, features)),
            covariance=np.array([[prior * np.eye(features) for *_, prior in self.filters]] * leads),
            usual_innovation=np.full((leads, filters, 1), 0.3),
            below_ceiling=np.ones((leads, filters, features), bool),
        )


FOR_ESTIMATES = Design(
    [(1e-7, 1e-4, 0.1), (3e-5, 1e-2, 0.1), (1e-3, 1e-4, 0.1), (3e-3, 1.0, 0.1)],
    ages=(0, 4, 16, 64, 256, 1024),
)
# A forecast is told of outages by its estimates.
FOR_FORECASTS = Design([(1e-7, 1e-5, 0.01), (3e-5, 1e-2, 0.01), (1e-3, 1e-5, 0.01)], ages=(0,))


class Filters:
    def __init__(self, design: Design, state: KalmanBank) -> None:
        """The first feature is the constant 1."""
        self._state, features = state, state.slopes.shape[-1]
        self._process_noise = np.array(
            [[offset] + [slope] * (features - 1) for slope, offset, _ in design.filters]
        )
        self._ceiling = _MAX_VARIANCE * np.maximum(self._process_noise[:, :1], 1)

    def learn(
        self,
        before: Ints,
        features: Floats,
        errors: Floats,
        known: Bools,
        elapsed: Floats,
        uncertainty: Floats,
        renewed: Ints,
    ) -> Floats:
        """The slopes at each step, after the labels `before` it.

        A label has features and an error for each lead, `known` or not, the readings' worth of time that has
        `elapsed` since the last one, and a number of copies that are `renewed` after it.
        """
        slopes = np.empty((len(before), *self._state.slopes.shape))
        columns, rates = (features * known[..., None])[..., None], 0.01 * known[..., None, None]
        for labels, row in in_turn(before, len(errors)):
            for label in labels:
                error = errors[label, :, None, None]
                self._update(columns[label], error, rates[label], elapsed[label], uncertainty[label])
                if renewed[label]:
                    self._state.slopes[:, 1 : 1 + renewed[label]] = self._state.slopes[:, :1]
            if row is not None:
                slopes[row] = self._state.slopes
        return slopes

    def _update(
        self, features: Floats, error: Floats, rate: Floats, elapsed: float, uncertainty: float
    ) -> None:
        """All leads and filters at once. `features` is [leads, features, 1]."""
        state = self._state
        slopes, covariance, usual = state.slopes[:, 0, :-1], state.covariance, state.usual_innovation
        leads, filters, size = slopes.shape
        variance = covariance.reshape(leads, filters, -1)[..., :: size + 1]
        variance += elapsed * self._process_noise * state.below_ceiling
        innovation = error - slopes @ features
        usual += rate * (np.abs(innovation) - usual)
        bearable = 1.5 * usual + 1e-9
        trust = bearable / np.maximum(np.abs(innovation), bearable)
        cross = (covariance.reshape(leads, -1, size) @ features).reshape(slopes.shape)
        noise = 1 + (1.5 * uncertainty / bearable) ** 2 if uncertainty else 1
        gain = cross * (trust / (noise + cross @ features))
        slopes += gain * innovation
        covariance -= np.einsum("lfi,lfj->lfij", gain, cross)
        state.labels += 1
        if state.labels % _REVIEW == 0:
            state.below_ceiling[..., 1:] = variance[..., 1:] < self._ceiling  # the offset is always seen
        if state.labels % 256 == 0:
            state.covariance = (covariance + covariance.mT) / 2  # against rounding
