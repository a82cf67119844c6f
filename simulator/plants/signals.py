"""Random signals and simple dynamics on a regular grid, from which the plants are built."""

from itertools import count

import numpy as np

from softsensor.domain.durations import DAY, HOUR
from softsensor.domain.samples import Bools, Floats

_POINTS_IN_A_MEMORY = 12


class Signals:
    """Every signal is causal and has a generator of its own, so a longer history extends a shorter one."""

    def __init__(self, seed: int, tick: int, length: int) -> None:
        self.tick = tick
        self.time = np.arange(0, length + 2 * tick, tick)
        self._seeds = ([seed, number] for number in count())

    def random(self) -> np.random.Generator:
        return np.random.default_rng(next(self._seeds))

    def wander(self, memory: int) -> Floats:
        """Mean 0 and variance 1, forgetting its past over `memory`."""
        spacing = max(memory / _POINTS_IN_A_MEMORY, self.tick)
        kernel = _decay(memory / spacing)
        times = np.arange(int(self.time[-1] / spacing) + 2) * spacing
        shocks = self.random().standard_normal(len(times) + len(kernel) - 1)
        return np.interp(self.time, times, np.convolve(shocks, kernel / np.linalg.norm(kernel), "valid"))

    def long_memory(self, hurst: float, reach: int = 4096) -> Floats:
        """Fractionally integrated noise of variance 1, whose memory reaches back that many ticks."""
        lags = np.arange(1, reach)
        kernel = np.cumprod(np.r_[1, (lags - 1.5 + hurst) / lags])
        shocks = self.random().standard_normal(len(self.time) + reach - 1)
        return np.convolve(shocks, kernel / np.linalg.norm(kernel), "valid")

    def setpoint(self, hold: int) -> Floats:
        """An operator's hand: a new level from -1 to 1 about every `hold`."""
        draws = self.random().uniform(size=(2 * int(self.time[-1] // hold) + 2, 2))
        changes = np.cumsum(hold * (0.5 + draws[:, 0]))
        return 2 * draws[np.searchsorted(changes, self.time), 1] - 1

    def cycle(self, peak_hour: float, period: int = DAY) -> Floats:
        return np.cos(2 * np.pi * (self.time - peak_hour * HOUR) / period)

    def during(self, first: int, length: int, every: int) -> Bools:
        return (self.time >= first) & ((self.time - first) % every < length)

    def lag(self, signal: Floats | Bools, constant: int, dead_time: int = 0) -> Floats:
        """A first-order response after a dead time, starting from rest."""
        kernel = _decay(constant / self.tick)
        padded = np.pad(np.interp(self.time - dead_time, self.time, signal), (len(kernel) - 1, 0), "edge")
        return np.convolve(padded, kernel / kernel.sum(), "valid")


def _decay(constant: float) -> Floats:
    return np.exp(-np.arange(int(6 * constant) + 1) / constant)
