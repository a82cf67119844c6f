"""The forecaster and its correction: what will leave the stack over the next steps.

Readings that skip steps are too few to learn each lead from. For such a target it forecasts the estimates,
which come at every step and know those readings, and its interval adds theirs.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.correction import seasonal
from softsensor.engine.model.correction.corrector import Basis, Corrector, interval, predict
from softsensor.engine.model.correction.features import FORECAST_FEATURES, forecast_features
from softsensor.engine.model.correction.kalman import FOR_FORECASTS
from softsensor.engine.model.correction.labels import Labels
from softsensor.engine.model.correction.recent import WINDOW
from softsensor.engine.model.correction.starts import cold_start
from softsensor.engine.model.input_health import Health
from softsensor.engine.model.trained import TargetProfile
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Correction
from softsensor.engine.steps.readings import Readings
from softsensor.engine.tables.arrays import carry_forward
from softsensor.engine.values import Value

_BATCH = 256


class Past(Value, frozen=True):
    """The targets, [rows, targets], on the rows of a `Health`."""

    readings: Floats  # NaN where there is none
    estimates: Floats  # none missing

    @classmethod
    def of(cls, readings: Floats, estimates: Floats, targets: Sequence[TargetProfile]) -> "Past":
        # A step without an estimate takes the next one, as the last may lie any time back. A window always
        # ends on a step that has one.
        filled = carry_forward(estimates[::-1], len(estimates))[::-1]
        return cls(readings, np.where(np.isnan(filled), [target.mean for target in targets], filled))

    def windows(self, health: Health, rows: Ints, lookback: int, hidden: Ints) -> Floats:
        """The inputs, and the targets as they were known: estimates stand in for missing readings and for
        the last `hidden` ones, which is [targets] or [rows, 1, targets]."""
        places = health.window_rows(rows, lookback)
        readings = self.readings[places]
        unknown = np.isnan(readings) | ((rows[:, None] - places)[..., None] < hidden)
        return np.concatenate(
            [health.values[places], np.where(unknown, self.estimates[places], readings)], axis=2
        )


class Forecasts(Value, frozen=True):
    """Each is [steps, leads, targets], in the plant's units."""

    value: Floats
    half_width: Floats
    skew: Floats
    cover: tuple[Floats, Floats] | None = None  # as of estimates, with one lead for all


class Forecaster:
    def __init__(
        self,
        spec: UnitSpec,
        targets: Sequence[TargetProfile],
        network: Predictor,
        horizon: int,
        state: dict[str, Correction],
    ) -> None:
        """A target that `state` lacks starts from cold."""
        self._spec, self._targets, self._network, self._state = spec, targets, network, state
        self._leads = np.arange(1, horizon + 1)
        self._lags = np.array([spec.lag(target.name) for target in targets])
        self._bounds = np.transpose([target.bounds(spec) for target in targets])
        self._mean, self._scale = np.transpose([(target.mean, target.scale) for target in targets])
        self._correctors = {}
        for name in (target.name for target in targets):
            own = state[name] = state.get(name) or cold_start(FOR_FORECASTS, horizon, FORECAST_FEATURES)
            self._correctors[name] = Corrector(own, self._leads, 0 if spec.skips(name) else spec.lag(name), 1)

    def run(
        self,
        health: Health,
        past: Past,
        rows: Ints,
        steps: Ints,
        readings: Mapping[str, Readings],
        added_width: Floats,
    ) -> Forecasts:
        """`added_width` is [steps, targets]: the half-width that is owed to the estimates."""
        outputs, recent, lookback = [], [], self._network.lookback
        for start in range(0, max(len(rows), 1), _BATCH):
            windows = past.windows(health, rows[start : start + _BATCH], max(lookback, WINDOW), self._lags)
            outputs.append(self._network(windows[:, -lookback:])[:, : len(self._leads)])
            recent.append(windows[:, -WINDOW:, -len(self._targets) :].copy())
        in_units = np.concatenate(outputs), np.concatenate(recent), past.estimates[rows]
        network, known, estimates = ((table - self._mean) / self._scale for table in in_units)
        spec, widen, results = self._spec, health.widening(rows), []
        for place, target in enumerate(self._targets):
            name, own = target.name, network[..., place]
            if spec.skips(name):
                labels = Labels(steps, steps, estimates[:, place], np.zeros(len(steps)))
            else:
                came = readings[name]
                value, uncertainty = target.standardise(came.value), came.uncertainty / target.scale
                labels = Labels(came.at, came.step, value, uncertainty)[came.teaches]
            usual = seasonal.learn(self._state[name].seasonal, labels, steps, self._leads, spec.step)
            features = forecast_features(
                known[:, -lookback:, place], estimates[:, place], own, usual, steps * spec.step
            )
            basis = Basis(steps, own, features, known[..., place], widen)
            parameters = self._correctors[name].learn(basis, labels[:0] if spec.frozen else labels)
            results.append((predict(basis, parameters), *interval(basis, parameters)))
        value, half_width, skew = np.array(results).transpose(1, 2, 3, 0)
        value = (value * self._scale + self._mean).clip(*self._bounds)
        return Forecasts(value, np.hypot(half_width * self._scale, added_width[:, None]), skew)
