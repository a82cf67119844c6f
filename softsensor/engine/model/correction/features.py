"""What the corrections explain a network's error with. Everything is standardised."""

from functools import cache

import numpy as np

from softsensor.domain.durations import DAY
from softsensor.domain.samples import Floats, Ints

CHANGES = np.array([1, 2, 3, 6, 12, 24])  # steps back
FORECAST_FEATURES = len(CHANGES) + 10
_WAVES, _RIPPLES = 8, 48
_SHIFTS = 2.4 * np.arange(_RIPPLES)
_TURNS = 2 * np.pi / DAY * np.array([1, 2])


def estimate_feature_count(inputs: int) -> int:
    return 2 * inputs + 2 * _WAVES + 8 + _RIPPLES


def operating_points(inputs: Floats, network: Floats) -> Floats:
    """The network's output counts for half as much as all inputs together: it knows which of them matter."""
    return np.concatenate([inputs / np.sqrt(inputs.shape[1]), 0.7 * network], axis=1)


def estimate_features(inputs: Floats, before: Floats, network: Floats, times: Ints) -> Floats:
    """[steps, 1, features], from the inputs now and a step ago, and the network's output [steps, 1].

    Waves along fixed directions through the inputs let an error be local to one operating point. Ripples
    are finer, and cross the network's output too. Two bends of that let the analyser's response be curved.
    """
    phases = inputs @ _directions(inputs.shape[1], _WAVES) * np.sqrt(2 / inputs.shape[1])
    ripples = operating_points(inputs, network) @ _directions(inputs.shape[1] + 1, _RIPPLES) * 2.1
    bends = np.sqrt(1 + network**2), np.tanh(network)
    parts = np.ones(network.shape), inputs, inputs - before, network, *bends, np.sin(phases), np.cos(phases)
    return np.concatenate([*parts, _time_of_day(times), 0.7 * np.cos(ripples + _SHIFTS)], axis=1)[:, None]


def forecast_features(known: Floats, estimate: Floats, network: Floats, usual: Floats, times: Ints) -> Floats:
    """[steps, leads, features], from the target's window, the latest estimate, the network's forecast
    [steps, leads], and the values [steps, leads, 2] that are usual at those times."""
    latest = known[:, -1:]
    changes = latest - known[:, -1 - np.minimum(CHANGES, known.shape[1] - 1)]
    shared = np.hstack([np.ones_like(latest), changes, latest - estimate[:, None], _time_of_day(times)])
    own = np.stack([network, network - latest, usual[..., 0] - network, usual[..., 1] - network], axis=2)
    return np.concatenate([np.repeat(shared[:, None], network.shape[1], axis=1), own], axis=2)


def _time_of_day(times: Ints) -> Floats:
    angles = (times % DAY)[:, None] * _TURNS
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1) / 2


@cache
def _directions(coordinates: int, waves: int) -> Floats:
    """As good as random, and the same with every version of numpy."""
    return np.sin(np.arange(1, coordinates * waves + 1) ** 2).reshape(coordinates, waves)
