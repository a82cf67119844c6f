"""The estimator and its correction: what leaves the stack now, from process tags alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.correction.corrector import Basis, Corrector, Parameters, interval, predict
from softsensor.engine.model.correction.drift import Drift
from softsensor.engine.model.correction.features import (
    estimate_feature_count,
    estimate_features,
    operating_points,
)
from softsensor.engine.model.correction.kalman import FOR_ESTIMATES
from softsensor.engine.model.correction.labels import Labels
from softsensor.engine.model.correction.starts import cold_start
from softsensor.engine.model.input_health import Health, InputProfile
from softsensor.engine.model.trained import TargetProfile
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Correction
from softsensor.engine.steps.readings import Readings
from softsensor.engine.values import Value


class Estimates(Value, frozen=True):
    """Each is [steps, targets], in the plant's units."""

    value: Floats
    half_width: Floats
    skew: Floats  # how far the interval's middle lies above the value, in half-widths
    uncorrected: Floats
    unaided: Floats
    outage_width: Floats
    cover: tuple[Floats, Floats] | None = None  # what the interval must reach as well, where not NaN


class Estimator:
    def __init__(
        self,
        spec: UnitSpec,
        inputs: InputProfile,
        targets: Sequence[TargetProfile],
        state: dict[str, Correction],
        trained_until: int | None = None,
    ) -> None:
        """A target that `state` lacks starts from cold."""
        self._inputs, self._targets, self._step, self._learns = inputs, targets, spec.step, not spec.frozen
        self._bounds = tuple(np.transpose([target.bounds(spec) for target in targets]))
        self._mean, self._scale = np.transpose([(target.mean, target.scale) for target in targets])
        self.correctors, features = [], estimate_feature_count(len(inputs.names))
        for name in (target.name for target in targets):
            own = state[name] = state.get(name) or cold_start(FOR_ESTIMATES, 1, features)
            lag, spacing = max(spec.lag(name), 1), spec.spacing(name)
            drift = Drift(spec.step, lag, spacing, trained_until)
            self.correctors.append(Corrector(own, np.array([0]), lag, spacing, drift))

    def run(
        self, uncorrected: Floats, health: Health, rows: Ints, steps: Ints, readings: Mapping[str, Readings]
    ) -> Estimates:
        bases = self.bases(uncorrected, health, rows, steps)
        return self.predict(uncorrected, bases, self.learn(bases, readings))

    def bases(self, uncorrected: Floats, health: Health, rows: Ints, steps: Ints) -> list[Basis]:
        """By target. `uncorrected` is the network's output. `rows` are the places of `steps` in `health`."""
        network, widen = (uncorrected - self._mean) / self._scale, health.widening(rows)
        before, inputs = self._inputs.standardise(health.windows(rows, 2)).swapaxes(0, 1)
        return [
            Basis(
                steps,
                own,
                estimate_features(inputs, before, own, steps * self._step),
                operating_points(inputs, own),
                widen,
            )
            for own in network.T[..., None]
        ]

    def learn(self, bases: Sequence[Basis], readings: Mapping[str, Readings]) -> list[Parameters]:
        parameters = []
        for target, corrector, basis in zip(self._targets, self.correctors, bases, strict=True):
            came = readings[target.name]
            labels = Labels(
                came.due, came.step, target.standardise(came.value), came.uncertainty / target.scale
            )
            parameters.append(corrector.learn(basis, labels[came.teaches & self._learns]))
        return parameters

    def predict(
        self, uncorrected: Floats, bases: Sequence[Basis], parameters: Sequence[Parameters]
    ) -> Estimates:
        """Changes nothing."""
        results = [
            (predict(basis, own), own.unaided, *interval(basis, own), own.outage_share)
            for basis, own in zip(bases, parameters, strict=True)
        ]
        table = np.concatenate(results, axis=2)
        value, unaided = (table[:2] * self._scale + self._mean).clip(*self._bounds)
        half_width = table[2] * self._scale
        return Estimates(value, half_width, table[3], uncorrected, unaided, half_width * table[4])


def apply(network: Predictor, health: Health, rows: Ints) -> Floats:
    """[rows, targets]"""
    return network(health.windows(rows, network.lookback))[:, 0]
