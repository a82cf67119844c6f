"""The estimator and its correction: what leaves the stack now, from process tags alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.features import estimate_feature_count, estimate_features
from softsensor.engine.health import Health, InputProfile
from softsensor.engine.lessons import Lessons
from softsensor.engine.model import TargetProfile
from softsensor.engine.readings import Arrivals
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.tracker import Tracker


@dataclass(frozen=True)
class Estimates:
    """Each is [steps, targets], in the plant's units."""

    value: Floats
    half_width: Floats
    uncorrected: Floats
    unaided: Floats
    outage_width: Floats


class Estimation(Stateful):
    SAVED = ("trackers",)

    def __init__(self, spec: UnitSpec, inputs: InputProfile, targets: Sequence[TargetProfile]) -> None:
        self._inputs, self._targets, self._step = inputs, targets, spec.step
        self._learns = not spec.frozen
        self._bounds = tuple(np.transpose([target.bounds(spec) for target in targets]))
        self._mean, self._scale = np.transpose([(target.mean, target.scale) for target in targets])
        features = estimate_feature_count(len(inputs.names))
        self.trackers = Parts()
        for name in (target.name for target in targets):
            lag = max(spec.lag(name), 1)
            self.trackers[name] = Tracker(np.array([0]), features, lag, spec.spacing(name))

    def learned(self) -> dict[str, Any]:
        return {name: tracker.learned() for name, tracker in self.trackers.items()}

    def start_from(self, learned: dict[str, Any]) -> None:
        for name, saved in learned.items():
            self.trackers[name].start_from(saved)

    def run(
        self, uncorrected: Floats, health: Health, rows: Ints, steps: Ints, arrivals: Mapping[str, Arrivals]
    ) -> Estimates:
        """`uncorrected` is the network's output. `rows` are the places of `steps` in `health`."""
        network = (uncorrected - self._mean) / self._scale
        before, inputs = self._inputs.standardise(health.windows(rows, 2)).swapaxes(0, 1)
        widen = health.widening(rows)
        results = []
        for place, target in enumerate(self._targets):
            came, own = arrivals[target.name], network[:, place, None]
            lessons = Lessons(came.due, came.step, target.standardise(came.value))[
                came.teaches & self._learns
            ]
            features = estimate_features(inputs, before, own, steps * self._step)
            results.append(self.trackers[target.name].run(steps, own, features, widen, lessons))
        value, half_width, unaided, outage_width = np.concatenate(results, axis=2) * self._scale
        value, unaided = (np.array([value, unaided]) + self._mean).clip(*self._bounds)
        return Estimates(value, half_width, uncorrected, unaided, outage_width)


def apply(network: Predictor, health: Health, rows: Ints) -> Floats:
    """[rows, targets]"""
    return network(health.windows(rows, network.lookback))[:, 0]


def drivers(network: Predictor, health: Health, rows: Ints, usual: Floats) -> Floats:
    """[rows, inputs, targets]: how far each input moves the network from where its usual value would."""
    windows = health.windows(rows, network.lookback)
    without = [network(np.where(one, usual, windows))[:, 0] for one in np.eye(len(usual), dtype=bool)]
    return network(windows) - np.stack(without, axis=1)
