"""Runs a model on the steps that have closed: first their estimates, then all that can wait for those."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softsensor.domain.records import Record
from softsensor.domain.samples import Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.clock import NEVER
from softsensor.engine.estimation import Estimates, Estimation, apply, drivers
from softsensor.engine.forecasting import Forecasting, Forecasts, Past
from softsensor.engine.health import Health, assess
from softsensor.engine.model import Model
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.state import Parts, Stateful, decode, encode
from softsensor.engine.stepper import Closure, Stepper
from softsensor.engine.supervision import InputWatch, TargetWatch
from softsensor.engine.wording import Circumstances, Wording, circumstances


@dataclass(frozen=True)
class Estimated:
    """A closure whose estimates are made."""

    closure: Closure
    health: Health
    origin: int  # the step in its first row
    circumstances: Circumstances
    estimates: Estimates


@dataclass(frozen=True)
class Predictions:
    """For those of a closure's steps that have numbers. Targets are in the model's order."""

    targets: list[str]
    steps: Ints
    estimates: Estimates
    forecasts: Forecasts


class Sensor(Stateful):
    SAVED = ("estimation", "forecasting", "targets", "inputs", "wording", "first_step")

    def __init__(self, spec: UnitSpec, model: Model, stepper: Stepper, alarms: Alarms) -> None:
        self._spec, self._model, self._stepper = spec, model, stepper
        self._names = [target.name for target in model.targets]
        self.first_step = NEVER
        self.estimation = Estimation(spec, model.inputs, model.targets)
        self.forecasting = Forecasting(spec, model.targets, model.forecaster, model.horizon)
        self.inputs = InputWatch(model.inputs.names, spec.step, alarms)
        self.targets, self.wording = Parts(), Parts()
        for place, target in enumerate(model.targets):
            self.targets[target.name] = TargetWatch(target, spec.step, spec.lag(target.name), alarms)
            self.wording[target.name] = Wording(spec, model, place, stepper.pace)
        learned: dict[str, Any] = decode(encode(model.learned))  # a copy: units may share a bundle
        self.estimation.start_from(learned.get("estimator", {}))
        self.forecasting.start_from(learned.get("forecaster", {}))

    def estimate(self, closure: Closure) -> tuple[Estimated, list[Record]]:
        model, table = self._model, self._stepper.table
        steps = closure.steps[closure.steps.searchsorted(self.first_step) :]
        first, last = (int(steps[0]), int(steps[-1])) if len(steps) else (closure.through, closure.through)
        origin = first - model.depth
        health = assess(model.inputs, table.inputs(model.inputs.names, origin, last + 1))
        about = circumstances(steps, steps - origin, health, table.running_at(steps))
        issued = steps[about.issued]
        rows = issued - origin
        uncorrected = apply(model.estimator, health, rows)
        estimates = self.estimation.run(uncorrected, health, rows, issued, closure.arrivals)
        causes = drivers(model.estimator, health, rows, model.inputs.mean) if self._spec.explain else None
        records: list[Record] = []
        for name, wording in self.wording.items():
            records += wording.estimates(about, closure.arrivals[name], estimates, causes)
        return Estimated(closure, health, origin, about, estimates), records

    def follow_up(self, done: Estimated) -> tuple[Predictions, list[Record]]:
        """Forecasts, residuals and the model's alarms."""
        model, health, about, estimates = self._model, done.health, done.circumstances, done.estimates
        arrivals, steps = done.closure.arrivals, about.steps[about.issued]
        kept = [self._stepper.readings[name] for name in self._names]
        for place, watch in enumerate(self.targets.values()):
            kept[place].estimates.put(steps, estimates.value[:, place])
            watch.note(steps, estimates, place)
        self.inputs.watch(about.steps, health.flaws[about.steps - done.origin] * about.running[:, None])
        span = done.origin, done.origin + len(health.values)
        past = Past.of(
            np.array([target.believed.read(*span) for target in kept]).T,
            np.array([target.estimates.read(*span) for target in kept]).T,
            model.targets,
        )
        forecasts = self.forecasting.run(
            health, past, steps - done.origin, steps, arrivals, estimates.outage_width
        )
        records: list[Record] = []
        for name, readings in zip(self._names, kept, strict=True):
            records += self.wording[name].forecasts(about, arrivals[name], forecasts)
            records += self.targets[name].residuals(arrivals[name], readings.estimates, self.first_step)
        for watch in self.targets.values():  # only after the residuals, which are scored against them
            watch.half_widths.forget(done.closure.through - REVISION_SPAN // self._spec.step - model.depth)
        return Predictions(self._names, steps, estimates, forecasts), records
