"""The forecaster and its correction: what will leave the stack over the next steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.estimation import widening
from softsensor.engine.health import Health
from softsensor.engine.model import TargetProfile
from softsensor.engine.readings import Arrivals
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.steps import carry_forward
from softsensor.engine.tracker import Lessons, Tracker

_CHANGES = np.array([1, 2, 3, 6, 12, 24])  # steps back, for the correction's features
_BATCH = 256


@dataclass(frozen=True)
class Past:
    """The targets, [rows, targets], on the rows of a `Health`."""

    readings: Floats  # NaN where there is none
    estimates: Floats  # none missing

    @classmethod
    def of(cls, readings: Floats, estimates: Floats, targets: Sequence[TargetProfile]) -> "Past":
        # A step with neither is a short silence of the unit; a long one ends the window.
        filled = carry_forward(np.where(np.isnan(estimates), readings, estimates), len(readings))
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


@dataclass(frozen=True)
class Forecasts:
    """Each is [steps, leads, targets], in the plant's units."""

    value: Floats
    half_width: Floats


class Forecasting(Stateful):
    SAVED = ("trackers",)

    def __init__(
        self, spec: UnitSpec, targets: Sequence[TargetProfile], network: Predictor, horizon: int
    ) -> None:
        self._targets, self._network, self._horizon = targets, network, horizon
        self._lags = np.array([spec.lag(target.name) for target in targets])
        self._bounds = np.transpose([target.bounds(spec) for target in targets])
        self._mean, self._scale = np.transpose([(target.mean, target.scale) for target in targets])
        self._back = np.minimum(_CHANGES, network.lookback - 1)
        leads, features = np.arange(1, horizon + 1), len(_CHANGES) + 1
        self.trackers = Parts()
        for name in (target.name for target in targets):
            self.trackers[name] = Tracker(leads, features, spec.lag(name), spec.spacing(name), spec.frozen)

    def run(
        self,
        health: Health,
        past: Past,
        rows: Ints,
        steps: Ints,
        arrivals: Mapping[str, Arrivals],
        outage_width: Floats,
    ) -> Forecasts:
        outputs, changes = [], []
        for part in np.split(rows, np.arange(_BATCH, len(rows), _BATCH)):
            windows = past.windows(health, part, self._network.lookback, self._lags)
            outputs.append(self._network(windows)[:, : self._horizon])
            known = windows[:, :, -len(self._targets) :]
            changes.append(known[:, -1:] - known[:, -1 - self._back])
        network, change = (
            (np.concatenate(outputs) - self._mean) / self._scale,
            np.concatenate(changes) / self._scale,
        )
        widen = widening(health, rows)
        results = []
        for place, target in enumerate(self._targets):
            came = arrivals[target.name]
            lessons = Lessons(came.at, came.step, target.standardise(came.value), came.teaches)
            features = np.hstack([np.ones((len(rows), 1)), change[..., place]])
            tracked = self.trackers[target.name].run(steps, network[..., place], features, widen, lessons)
            results.append([tracked.value, tracked.half_width])
        value, half_width = np.transpose(results, (1, 2, 3, 0)) * self._scale
        return Forecasts(
            (value + self._mean).clip(*self._bounds), np.hypot(half_width, outage_width[:, None])
        )
