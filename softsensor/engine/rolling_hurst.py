"""The Hurst exponent of a target's latest believed readings."""

import numpy as np

from softsensor.domain.durations import to_datetime
from softsensor.domain.records import Hurst
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.clock import NEVER
from softsensor.engine.hurst import along, regime
from softsensor.engine.readings import Arrivals
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Stateful

_MAX_STRETCH = 1.25  # a window may have this much in holes, or a daily calibration would void them all


class RollingHurst(Stateful):
    SAVED = ("times", "values")

    def __init__(self, spec: UnitSpec, target: str) -> None:
        self._target, self._step, self._size = target, spec.step, spec.hurst_window
        self._longest = _MAX_STRETCH * self._size * max(spec.tag(target).cadence, spec.step)
        self.times: Ints = np.zeros(0, np.int64)
        self.values: Floats = np.zeros(0)

    def update(self, arrivals: Arrivals) -> list[Hurst]:
        size, times = self._size, arrivals.step * self._step
        in_order = times > self.times.max(initial=NEVER)
        if not in_order.any():
            return []
        at = arrivals.at[in_order]
        times = np.concatenate([np.full(size, NEVER), self.times, times[in_order]])[1 - size - len(at) :]
        values = np.concatenate([np.zeros(size), self.values, arrivals.value[in_order]])[-len(times) :]
        self.times, self.values = times[-size:], values[-size:]
        last_of_step = np.append(at[1:] != at[:-1], True)  # late readings can come several at once
        whole = last_of_step & (times[size - 1 :] - times[: len(at)] < self._longest)
        exponents = np.full(len(at), np.nan)
        if whole.any():
            exponents[whole] = along(values, whole.nonzero()[0], size)
        return [
            Hurst(
                to_datetime(step * self._step),
                self._target,
                *((h, regime(h, size)) if h == h else (None, None)),
            )
            for step, h in zip(at[last_of_step].tolist(), exponents[last_of_step].tolist(), strict=True)
        ]
