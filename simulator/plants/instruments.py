"""What instruments make of true values: noise, rounding, dead time, drift and calibration gas."""

from dataclasses import dataclass

import numpy as np

from simulator.plants.signals import Signals
from softsensor.domain.durations import DAY, SECOND
from softsensor.domain.samples import Bools, Floats


@dataclass(frozen=True)
class Tag:
    values: Floats  # on the grid; NaN where the historian has nothing
    noise: float = 0
    decimals: int = 1
    least: float = -np.inf
    flag: bool = False  # 0 or 1, never between


def flow(values: Floats, noise: float, decimals: int = 1) -> Tag:
    """A quantity that cannot be negative."""
    return Tag(values, noise, decimals, least=0)


def flag(active: Bools) -> Tag:
    return Tag(active.astype(float), decimals=0, flag=True)


@dataclass(frozen=True)
class Analyser:
    """All its channels are calibrated together, on zero gas and then span gas, and fail together."""

    signals: Signals
    delay: int
    calibrating: Bools
    down: Bools

    def reading(self, truth: Floats, span: float, noise: float, decimals: int = 1) -> Tag:
        gain = 1 + 0.012 * self.signals.wander(10 * DAY)
        sampled = gain * self.signals.lag(truth, SECOND, self.delay)
        ticks = np.arange(len(truth))
        since_start = ticks - np.maximum.accumulate(np.where(self.calibrating, 0, ticks))
        gas = np.where(since_start > since_start.max() // 2, span, 0)
        response = self.signals.lag(np.where(self.calibrating, gas, sampled), 20 * SECOND)
        return flow(np.where(self.down, np.nan, response), noise, decimals)


def bystanders(signals: Signals, usual: dict[str, tuple[float, float]], memory: int) -> dict[str, Tag]:
    """Tags that have nothing to do with the stack, from each one's mean and spread."""
    return {
        name: Tag(mean + spread * signals.wander(memory), spread / 10, 2 if spread < 0.5 else 1)
        for name, (mean, spread) in usual.items()
    }
