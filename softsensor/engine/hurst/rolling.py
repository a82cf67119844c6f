"""The Hurst exponent of a target's latest believed readings."""

import numpy as np

from softsensor.domain.durations import to_datetime
from softsensor.domain.records import Hurst
from softsensor.engine.alarms import Alarms
from softsensor.engine.hurst.exponent import regime, rescaled_range
from softsensor.engine.hurst.regime import watch_regime
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.steps.readings import Readings
from softsensor.engine.values import NEVER

_MAX_STRETCH = 1.25  # a window may have this much in holes, or a daily calibration would void them all


class RollingHurst:
    def __init__(self, spec: UnitSpec, target: str, state: schema.Hurst, alarms: Alarms) -> None:
        self._state, self._alarms, self._label = state, alarms, spec.label(target)
        self._target, self._step, self._size = target, spec.step, spec.hurst_window
        self._longest = _MAX_STRETCH * self._size * max(spec.tag(target).cadence, spec.step)

    def gathered(self) -> int:
        """How many readings lie close enough to the newest to share its window."""
        times = self._state.times
        return int((times > max(times.max(initial=NEVER) - self._longest, NEVER)).sum())

    def update(self, readings: Readings) -> list[Hurst]:
        state, size, times = self._state, self._size, readings.step * self._step
        in_order = times > state.times.max(initial=NEVER)
        if not in_order.any():
            return []
        at = readings.at[in_order]
        times = np.concatenate([np.full(size, NEVER), state.times, times[in_order]])[1 - size - len(at) :]
        values = np.concatenate([np.zeros(size), state.values, readings.value[in_order]])[-len(times) :]
        state.times, state.values = times[-size:], values[-size:]
        last_of_step = np.concatenate([at[1:] != at[:-1], [True]])  # late readings can come several at once
        whole = last_of_step & (times[size - 1 :] - times[: len(at)] < self._longest)
        exponents = np.full(len(at), np.nan)
        exponents[whole] = rescaled_range(values[whole.nonzero()[0][:, None] + np.arange(size)])
        records = [
            Hurst(
                to_datetime(step * self._step),
                self._target,
                *((h, regime(h, size)) if h == h else (None, None)),
            )
            for step, h in zip(at[last_of_step].tolist(), exponents[last_of_step].tolist(), strict=True)
        ]
        for record in records:
            watch_regime(state, record, self._label, size, self._alarms)
        return records
