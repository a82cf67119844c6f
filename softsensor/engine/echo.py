"""What is left of the last few errors in the next one.

An analyser answers smoothly, so the corrected estimate's errors come in runs. While readings are fresh,
a small least-squares fit carries those runs forward.
"""

import numpy as np

from softsensor.domain.samples import Floats
from softsensor.engine.state import Stateful

DEPTH = 3
_MEMORY = 0.999
_CAUTION = 10.0  # readings' worth of evidence that there is no echo
_REFIT = 16  # readings


class Echo(Stateful):
    SAVED = ("recent", "usual", "moments", "weights", "lessons")

    def __init__(self) -> None:
        self.recent = np.zeros(DEPTH)  # the newest first
        self.usual = 0.3
        self.moments = np.zeros((DEPTH, DEPTH + 1))
        self.weights = np.zeros(DEPTH)
        self.lessons = 0

    def hear(self, error: float, before: Floats, fresh: bool) -> None:
        """`before` is what `recent` was when the estimate with this error was made."""
        self.usual += (min(abs(error), 5 * self.usual) + 1e-6 - self.usual) / 100
        error = min(max(error, -5 * self.usual), 5 * self.usual) * fresh
        self.recent = np.array([error, *self.recent[:-1] * fresh])
        if not fresh:
            return
        self.moments *= _MEMORY
        self.moments += before[:, None] * (np.array([*before, error]) / self.usual**2)
        self.lessons += 1
        if self.lessons % _REFIT == 0:
            self.weights = np.linalg.solve(
                self.moments[:, :-1] + _CAUTION * np.eye(DEPTH), self.moments[:, -1]
            )
