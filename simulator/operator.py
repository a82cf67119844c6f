"""An operator of the synthetic SCR, who does what the advice says."""

from collections.abc import Mapping
from typing import Any

from simulator.plants.reactor import USUAL_INLET
from softsensor.domain.durations import MINUTE

# A move is taken back once its cause has passed: when inlet NOx has been below this for so long.
_HIGH, _CALM = USUAL_INLET + 40, 10 * MINUTE


class Operator:
    def __init__(self) -> None:
        self._needed_at = 0
        self.added = {"urea": 0.0, "overfire_air": 0.0}

    def follow(self, advice: Mapping[str, Any]) -> None:
        """`advice` has the fields of that record."""
        if advice["control"] in self.added:
            self.added[advice["control"]] += advice["move"]

    def watch(self, time: int, inlet: float) -> tuple[float, float]:
        """What is now added to urea and to overfire air."""
        if inlet > _HIGH or not any(self.added.values()):
            self._needed_at = time
        elif time - self._needed_at >= _CALM:
            self.added = dict.fromkeys(self.added, 0.0)
        return self.added["urea"], self.added["overfire_air"]
