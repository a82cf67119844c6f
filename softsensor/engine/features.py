"""What the corrections explain a network's error with. Everything is standardised."""

from functools import cache

import numpy as np

from softsensor.domain.durations import DAY, HOUR
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.state import Stateful

CHANGES = np.array([1, 2, 3, 6, 12, 24])  # steps back
FORECAST_FEATURES = len(CHANGES) + 10
_WAVES = 8
_WEEK = 168  # hours


def estimate_feature_count(inputs: int) -> int:
    return 2 * inputs + 2 * _WAVES + 8


def estimate_features(inputs: Floats, before: Floats, network: Floats, times: Ints) -> Floats:
    """[steps, 1, features], from the inputs now and a step ago, and the network's output [steps, 1].

    Waves along fixed directions through the inputs let an error be local to one operating point. Two
    bends of the output let the analyser's response be other than straight.
    """
    phases = inputs @ _directions(inputs.shape[1])
    bends = np.sqrt(1 + network**2), np.tanh(network)
    parts = np.ones_like(network), inputs, inputs - before, network, *bends, np.sin(phases), np.cos(phases)
    return np.hstack([*parts, _time_of_day(times)])[:, None]


def forecast_features(known: Floats, estimate: Floats, network: Floats, usual: Floats, times: Ints) -> Floats:
    """[steps, leads, features], from the target's window, the latest estimate, the network's forecast
    [steps, leads], and the values [steps, leads, 2] that are usual at those times."""
    latest = known[:, -1:]
    changes = latest - known[:, -1 - np.minimum(CHANGES, known.shape[1] - 1)]
    shared = np.hstack([np.ones_like(latest), changes, latest - estimate[:, None], _time_of_day(times)])
    own = np.stack([network, network - latest, usual[..., 0] - network, usual[..., 1] - network], axis=2)
    return np.concatenate([np.repeat(shared[:, None], network.shape[1], axis=1), own], axis=2)


class Rhythm(Stateful):
    """How far a target usually lies from its level at each hour of the day, and of the week."""

    SAVED = ("level", "daily", "weekly")

    def __init__(self, interval: int) -> None:
        """`interval` is the time between two readings."""
        self._pace = min(interval / HOUR, 4)
        self.level, self.daily, self.weekly = 0.0, np.zeros(24), np.zeros(_WEEK)

    def learn(self, time: int, reading: float) -> None:
        hour = time // HOUR
        self.level += 0.04 * self._pace * (reading - self.level)
        self.daily[hour % 24] += 0.15 * self._pace * (reading - self.level - self.daily[hour % 24])
        self.weekly[hour % _WEEK] += 0.25 * self._pace * (reading - self.level - self.weekly[hour % _WEEK])

    def usual(self, hours: Ints, into: Floats) -> None:
        into[:, 0], into[:, 1] = self.daily[hours % 24], self.weekly[hours % _WEEK]
        into += self.level


def _time_of_day(times: Ints) -> Floats:
    angles = (times % DAY)[:, None] * (2 * np.pi / DAY * np.array([1, 2]))
    return np.hstack([np.sin(angles), np.cos(angles)]) / 2


@cache
def _directions(inputs: int) -> Floats:
    """As good as random, and the same with every version of numpy."""
    return np.sin(np.arange(1, inputs * _WAVES + 1) ** 2).reshape(inputs, _WAVES) * np.sqrt(2 / inputs)
