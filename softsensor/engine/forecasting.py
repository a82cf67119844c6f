"""The forecaster and its correction: what will leave the stack over the next steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.features import CHANGES, FORECAST_FEATURES, forecast_features
from softsensor.engine.health import Health
from softsensor.engine.lessons import Lessons
from softsensor.engine.model import TargetProfile
from softsensor.engine.readings import Arrivals
from softsensor.engine.rhythm import Rhythm
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.steps import carry_forward
from softsensor.engine.tracker import Tracker

_BATCH = 256


@dataclass(frozen=True)
class Past:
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


@dataclass(frozen=True)
class Forecasts:
    """Each is [steps, leads, targets], in the plant's units."""

    value: Floats
    half_width: Floats


class Forecasting(Stateful):
    SAVED = ("trackers", "rhythms")

    def __init__(
        self, spec: UnitSpec, targets: Sequence[TargetProfile], network: Predictor, horizon: int
    ) -> None:
        self._targets, self._network, self._step = targets, network, spec.step
        self._leads = np.arange(1, horizon + 1)
        self._lags = np.array([spec.lag(target.name) for target in targets])
        self._learns = not spec.frozen
        self._bounds = np.transpose([target.bounds(spec) for target in targets])
        self._mean, self._scale = np.transpose([(target.mean, target.scale) for target in targets])
        self.trackers, self.rhythms = Parts(), Parts()
        for name in (target.name for target in targets):
            spacing = spec.spacing(name)
            self.trackers[name] = Tracker(self._leads, FORECAST_FEATURES, spec.lag(name), spacing)
            self.rhythms[name] = Rhythm(spec.step, spacing)

    def learned(self) -> dict[str, Any]:
        return {
            name: part.learned() | {"rhythm": self.rhythms[name].dump()}
            for name, part in self.trackers.items()
        }

    def start_from(self, learned: dict[str, Any]) -> None:
        for name, saved in learned.items():
            self.trackers[name].start_from(saved)
            self.rhythms[name].load(saved["rhythm"])

    def run(
        self,
        health: Health,
        past: Past,
        rows: Ints,
        steps: Ints,
        arrivals: Mapping[str, Arrivals],
        outage_width: Floats,
    ) -> Forecasts:
        outputs, recent = [], []
        for start in range(0, max(len(rows), 1), _BATCH):
            windows = past.windows(health, rows[start : start + _BATCH], self._network.lookback, self._lags)
            outputs.append(self._network(windows)[:, : len(self._leads)])
            recent.append(windows[:, -1 - CHANGES[-1] :, -len(self._targets) :].copy())
        in_units = np.concatenate(outputs), np.concatenate(recent), past.estimates[rows]
        network, known, estimates = ((table - self._mean) / self._scale for table in in_units)
        widen = health.widening(rows)
        results = []
        for place, target in enumerate(self._targets):
            came, own = arrivals[target.name], network[..., place]
            lessons = Lessons(came.at, came.step, target.standardise(came.value))[came.teaches]
            usual = self.rhythms[target.name].follow(steps, self._leads, lessons)
            features = forecast_features(
                known[..., place], estimates[:, place], own, usual, steps * self._step
            )
            tracked = self.trackers[target.name].run(
                steps, own, features, widen, lessons[: len(lessons) * self._learns]
            )
            results.append([tracked.value, tracked.half_width])
        value, half_width = np.transpose(results, (1, 2, 3, 0)) * self._scale
        return Forecasts(
            (value + self._mean).clip(*self._bounds), np.hypot(half_width, outage_width[:, None])
        )
