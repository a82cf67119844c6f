"""A lab result is a mean over several steps, and the correction learns from single ones.

So the result is referred to its last step, by how far the network's output then lay from its own mean.
"""

import numpy as np
from msgspec.structs import replace

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import learned
from softsensor.engine.steps.readings import Readings
from softsensor.engine.tables.blocks import Series


class Spans:
    def __init__(self, spec: UnitSpec, name: str, network: learned.Series) -> None:
        spans = [spec.sampled(name, own) for own in spec.targets[name].references]
        self._first, self._last = (
            np.array([own for own in spans if own[0] < own[1]], np.int64).reshape(-1, 2).T
        )
        self._network, self._kept = (
            Series(network),
            spec.lag(name) + int((self._last - self._first).max(initial=0)),
        )

    def referred(self, came: Readings, steps: Ints, uncorrected: Floats) -> Readings:
        if len(steps):
            self._network.forget(int(steps[0]) - self._kept - 1)
            if len(self._first) and ((self._first <= steps[-1]) & (self._last >= steps[0])).any():
                self._network.put(steps, uncorrected)
        if not came.results:
            return came
        value = came.value.copy()
        for row, first in came.results.items():
            network = self._network.read(first, int(came.step[row]) + 1)
            if not np.isnan(network[-1]):
                value[row] += network[-1] - np.nanmean(network)
        return replace(came, value=value)
