"""Whether readings at an unusual level still move as those of a live analyser do.

Live readings move as much as before where their noise is the instrument's, and in proportion to their level
where it is the process's. Anything between the two is live.
"""

import numpy as np

from softsensor.engine.state.schema import Baseline, FaultKind
from softsensor.engine.validity.baseline import Pace

_NEAR_ZERO, _ZERO = 0.05, 0.015  # of the usual level; the second is within the drift of any analyser's zero
_LONGEST_TRAIL = 12  # readings


class Movement:
    def __init__(self, usual: Baseline, pace: Pace) -> None:
        self._usual, self._pace = usual, pace

    def near_zero(self, reading: float) -> bool:
        return reading < min(self._usual.floor, _NEAR_ZERO * self._usual.median)

    def is_zero(self, reading: float) -> bool:
        """A restless gas may dip there by itself."""
        return self._usual.steady and reading < _ZERO * self._usual.median

    def is_another_level(self, reading: float, recent: list[float], accepted: bool) -> bool:
        """Than that of the unusual readings before it."""
        if (reading > self._usual.median) != (recent[-1] > self._usual.median):
            return True
        level = recent[len(recent) // 2]
        return accepted and not (level / 4 <= reading <= 4 * level)

    def is_still(self, recent: list[float], again: bool) -> bool:
        """Much quieter than the quietest tenth of the time. It takes less to be so `again`.
        Smooth readings are quiet at every turn, so they must also be quieter than that."""
        if len(recent) < self._pace.window:
            return False
        quiet = min(self._usual.quiet, self._usual.roughness) * min(self.ratio(recent[-1]), 1)
        seen = quiet >= self._usual.resolution
        return seen and self._of(recent[-self._pace.window :]) < quiet * (1.5 if again else 0.4)

    def lives_near_zero(self, window: list[float], process_changed: bool) -> bool:
        """An analyser on zero gas keeps the instrument's noise, so that counts only with a cause."""
        ratio, moves, usual = self.ratio(float(np.median(window))), self._of(window), self._usual
        if not usual.steady:
            return not self._lies_dead(window)
        if process_changed and ratio >= _ZERO and moves > usual.quiet / 2:
            return True
        return ratio >= _ZERO and ratio * usual.quiet / 2 < moves < 3 * ratio * usual.movement

    def follows_process(self, trail: list[tuple[float, float]], in_proportion: bool) -> bool | None:
        """From readings, each with what the process suggests. None while they are too few to tell."""
        readings, suggested = np.transpose(trail)
        ratio, moves = self.ratio(float(np.median(readings))), self._of(readings.tolist())
        expected = ratio * self._usual.movement
        if ratio < _ZERO or not expected / 20 < moves < 10 * expected:
            return False
        correlation = np.corrcoef(readings, suggested)[0, 1] if np.ptp(suggested) else 0
        if in_proportion and correlation > 4 / np.sqrt(len(trail) + 14):  # Student's t is over 4
            return True
        if len(trail) < _LONGEST_TRAIL:
            return None
        return moves < (2.5 if correlation > 0.4 else 1.5) * expected

    def in_hindsight(self, recent: list[float]) -> FaultKind | None:
        """What unusual readings were, now that they have ended."""
        if len(recent) < max(self._pace.settle, 3):
            return None
        level = float(np.median(recent))
        if self.near_zero(level):
            dead = self._usual.steady or self._lies_dead(recent)
            return "near_zero" if dead else None
        expected = self.ratio(level) * min(self._usual.movement, self._usual.roughness)
        if expected < self._usual.resolution or self._of(recent) >= min(0.4 * expected, level / 100):
            return None
        return "span_gas" if level > self._usual.median else "stuck"

    def coarser(self, reading: float) -> float:
        """How much longer than usual a low reading may rest, as it takes longer to move by one digit."""
        ratio, usual = self.ratio(reading), self._usual
        low = _NEAR_ZERO <= ratio < 0.5 and usual.steady and ratio * usual.movement < 3 * usual.resolution
        return 1 / ratio if low else 1

    def ratio(self, level: float) -> float:
        return max(level / self._usual.median, 0) if self._usual.median > 0 else 1

    def _lies_dead(self, readings: list[float]) -> bool:
        """A restless gas may dip to zero, but does not stay there without a stir."""
        usual, ratio = self._usual, self.ratio(float(np.median(readings)))
        return self._of(readings) < (_ZERO / 3 * usual.median if ratio < _ZERO else ratio * usual.quiet / 4)

    def _of(self, readings: list[float]) -> float:
        return float(np.median(self._pace.moves(readings)))
