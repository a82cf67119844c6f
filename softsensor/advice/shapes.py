"""The forms that a step response may have, and the one that fits best.

The plain form is a dead time and two lags in series. Where the data ask for it, a third lag with a gain of
its own stands beside them: for a slow tail, an overshoot or an inverse response.
"""

import numpy as np

from softsensor.advice.lags import spans
from softsensor.domain.samples import Floats

_SECOND_LAGS = (1e-6, 0.3, 0.9)  # as shares of the first
_WORTH_A_TERM, _RULED_OUT = 11, 25  # differences in chi-square
_USUAL_CHANGE = 0.4  # that such a term makes to the gain: a prior's standard deviation


class Shapes:
    def __init__(self, reach: int) -> None:
        self.edges = spans(reach, 1.15)
        dead_times = spans(max(reach // 4, 1), 1.2)
        since = np.maximum(self.edges - dead_times[:, None], 0)[:, None]
        longest = max(reach / 5, 1)
        first = np.geomspace(0.2, longest, int(np.log(longest / 0.2) / np.log(1.2)) + 2)[:, None]
        in_series = [
            1 - (np.exp(-since / first) - share * np.exp(-since / (share * first))) / (1 - share)
            for share in _SECOND_LAGS
        ]
        # [dead times, forms, spans]: what each span adds to the response
        self.plain = np.diff(np.concatenate(in_series, axis=1))
        self.beside = np.diff(1 - np.exp(-since / first))


class Search:
    """`moments` [instruments, spans] say what a response shows in instruments, each of that `variance`."""

    def __init__(self, shapes: Shapes, moments: Floats, seen: Floats, variance: float) -> None:
        """It keeps only the dead times that could explain what is `seen`."""
        self._moments, self._variance = moments, variance
        self._prepare(shapes.plain, shapes.beside)
        explained = self._with_a_term(seen)[-1].max(axis=(1, 2))
        kept = explained >= explained.max() - _RULED_OUT * variance
        self._prepare(shapes.plain[kept], shapes.beside[kept])

    def best(self, seen: Floats) -> Floats:
        """What each span adds to the response."""
        plain, extra, explained = self._with_a_term(seen)
        own = np.unravel_index(np.abs(plain).argmax(), plain.shape)
        alone = self._plain[own] * plain[own] / self._plain_size[own]
        better = (explained - plain[own] ** 2) / self._variance
        if better.max() > _WORTH_A_TERM:
            first = (plain[..., None] - self._overlap * extra) / self._plain_size[..., None]
            second = extra / self._beside_size[:, None]
            # Brief moves hardly show a slow term, which could otherwise take any gain to mend a detail.
            better -= (((first + second) / (alone.sum() or 1) - 1) / _USUAL_CHANGE) ** 2
            if better.max() > _WORTH_A_TERM:
                dead, form, other = place = np.unravel_index(better.argmax(), better.shape)
                return first[place] * self._plain[dead, form] + second[place] * self._beside[dead, other]
        return alone

    def _prepare(self, plain: Floats, beside: Floats) -> None:
        self._plain, self._beside = plain, beside
        self._plain_shows, self._plain_size = _normalised(plain @ self._moments.T)
        self._beside_shows, self._beside_size = _normalised(beside @ self._moments.T)
        self._overlap = self._plain_shows @ self._beside_shows.transpose(0, 2, 1)
        self._apart = np.maximum(1 - self._overlap**2, 1e-4)

    def _with_a_term(self, seen: Floats) -> tuple[Floats, Floats, Floats]:
        """Least squares: each plain form's weight alone, each term's beside it, and what the two explain."""
        plain = self._plain_shows @ seen
        extra = ((self._beside_shows @ seen)[:, None] - self._overlap * plain[..., None]) / self._apart
        return plain, extra, plain[..., None] ** 2 + extra**2 * self._apart


def _normalised(vectors: Floats) -> tuple[Floats, Floats]:
    size = np.linalg.norm(vectors, axis=-1).clip(1e-150)
    return vectors / size[..., None], size
