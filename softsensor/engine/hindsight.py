"""What a limit's outlook learns from the periods that have ended."""

from math import log

from softsensor.engine.clock import NEVER
from softsensor.engine.projection import Projected
from softsensor.engine.state import Stateful

# A projection's error is taken as logistic, whose tails are a little heavier than the normal's.
NINETY = log(19)  # its 90 % half-width, in scales
_MEAN_ERROR = 2 * log(2)  # in scales
_FIRST_GUESS, _MEMORY = 4, 50  # what the starting values count for, and all periods together
_FIRST_TRUST, _FIRST_ERROR = 0.5, 0.5


class Hindsight(Stateful):
    """How far the model's part is followed, by least squares, and how wide the interval has to be."""

    SAVED = ("trust", "error", "periods", "gain", "square", "end", "sums", "halfway")

    def __init__(self) -> None:
        self.trust = _FIRST_TRUST
        self.error = _FIRST_ERROR  # the mean at mid-period, in spreads
        self.periods = 0
        self.gain = self.square = 0.0  # running sums of shift × (outcome - plain), and of shift²
        self.end = NEVER  # of the period that the next two are about
        self.sums = [0.0, 0.0, 0.0]  # of shift, shift × plain and shift²
        self.halfway = [0.0, 0.0]  # the projection and the spread

    def project(self, view: Projected) -> tuple[float, float]:
        """The period's mean, and the half-width of its 90 % interval."""
        if view.end != self.end:
            self.end, self.sums, self.halfway = view.end, [0.0, 0.0, 0.0], [0.0, 0.0]
        shift, sums = view.shift, self.sums
        self.sums = [sums[0] + shift, sums[1] + shift * view.plain, sums[2] + shift * shift]
        mean = view.plain + self.trust * shift
        if 2 * view.time <= view.start + view.end:
            self.halfway = [mean, view.spread]
        return mean, ((self.error * view.spread * NINETY / _MEAN_ERROR) ** 2 + view.estimated_width**2) ** 0.5

    def learn(self, end: int, outcome: float) -> None:
        projected, spread = self.halfway
        if end != self.end or spread <= 1e-6 * abs(projected):
            return
        self.end, self.periods = NEVER, min(self.periods + 1, _MEMORY)
        error = min(abs(outcome - projected) / spread, 10 * self.error + 0.1)  # one upset must not rule
        self.error += (error - self.error) / (self.periods + _FIRST_GUESS)
        self.gain += outcome * self.sums[0] - self.sums[1] - self.gain / _MEMORY
        self.square += self.sums[2] - self.square / _MEMORY
        if self.square > (1e-6 * spread) ** 2:
            earned = min(max(self.gain / self.square, 0), 1)
            self.trust = (self.periods * earned + _FIRST_GUESS * _FIRST_TRUST) / (self.periods + _FIRST_GUESS)
