"""The factor by which an analyser differs from a stack test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from softsensor.domain.durations import DAY
from softsensor.domain.references import COVERAGE_FACTOR, Reference

_LONGEST_TEST = 7 * DAY
_TOLERANCE = 0.02  # no analyser is calibrated more closely


@dataclass(frozen=True)
class Comparison:
    runs: int
    start: int
    factor: float  # of the analyser's own readings
    half_width: float | None  # of its 95 % interval. One run without an uncertainty has none

    def differs_from(self, applied: float) -> bool:
        return abs(self.factor - applied) > max(self.half_width or 0, _TOLERANCE * applied)


def newest_test(results: Sequence[Reference], analyser: Mapping[int, float]) -> Comparison | None:
    """Of one target's results. `analyser` has its mean beside those that it worked through, by number."""
    paired = [own for own in results if own.id in analyser]
    newest = max((own.end for own in paired), default=0)
    if not (runs := [own for own in paired if own.end > newest - _LONGEST_TEST]):
        return None
    value, uncertainty, read = np.transpose([(own.value, own.uncertainty, analyser[own.id]) for own in runs])
    # A run that states no uncertainty counts as the least certain of the others.
    uncertainty = np.where(uncertainty > 0, uncertainty, uncertainty.max())
    weights = uncertainty**-2.0 if uncertainty.any() else np.ones(len(runs))
    weights /= weights.sum()
    if not (level := weights @ read) > 0:
        return None
    factor, count = weights @ value / level, len(runs)
    # The runs share their instruments, so more of them do not shrink the stated uncertainty.
    half_width = COVERAGE_FACTOR * weights @ uncertainty
    if count > 1:
        scatter = np.sqrt(weights @ (value - factor * read) ** 2 / (count - 1))
        half_width = max(half_width, stdtrit(count - 1, 0.975) * scatter)
    known = count > 1 or uncertainty.any()
    start = min(own.start for own in runs)
    return Comparison(count, start, float(factor), float(half_width / level) if known else None)
