"""What the engine asks of a trained network."""

from typing import Protocol

from softsensor.domain.samples import Floats


class Predictor(Protocol):
    @property
    def lookback(self) -> int: ...

    def __call__(self, windows: Floats) -> Floats:
        """[batch, lookback, tags] to [batch, leads, targets], both in the plant's own units."""
