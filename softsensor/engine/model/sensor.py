"""Runs a model on the steps that have closed.

The model stays on the analyser's own scale. A stack test's factor multiplies what leaves it, so there is
nothing to learn when one is applied or withdrawn.
"""

from typing import TypeVar

import numpy as np
from msgspec.structs import astuple, replace

from softsensor.domain.records import Record
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.model.correction.starts import warm_start, with_leads
from softsensor.engine.model.estimator import Estimates, Estimator, apply
from softsensor.engine.model.explainer import Explainer
from softsensor.engine.model.forecaster import Forecaster, Forecasts, Past
from softsensor.engine.model.input_alarms import InputWatch
from softsensor.engine.model.input_health import Health, assess
from softsensor.engine.model.record_builder import RecordBuilder, circumstances
from softsensor.engine.model.shifts import Followed, LevelShifts, Scaling
from softsensor.engine.model.spans import Spans
from softsensor.engine.model.supervision import TargetWatch
from softsensor.engine.model.trained import Model
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.state import learned, schema
from softsensor.engine.steps.closing import ClosedSteps
from softsensor.engine.tables.blocks import Series
from softsensor.engine.values import NEVER, Value

_Results = TypeVar("_Results", Estimates, Forecasts)


class Predictions(Value, frozen=True):
    """For those of the closed steps that have numbers. Targets are in the model's order."""

    targets: tuple[str, ...]
    steps: Ints
    estimates: Estimates
    forecasts: Forecasts
    records: tuple[Record, ...]


class Sensor:
    def __init__(
        self, spec: UnitSpec, model: Model, unit: schema.Unit, issued: dict[str, Series], alarms: Alarms
    ) -> None:
        """Its estimates go into `issued`."""
        self._inputs = InputWatch(spec, model.inputs.names, unit.inputs, alarms)
        if not unit.model:
            self._inputs.model_changed()
        state = unit.model = unit.model or learned.Model(model.id, model.horizon, learned.Learned(
            {name: warm_start(each, 1) for name, each in model.learned.estimator.items()},
            {name: warm_start(each, model.horizon) for name, each in model.learned.forecaster.items()},
        ))  # fmt: skip
        if state.horizon != model.horizon:
            state.horizon, state.learned.forecaster = model.horizon, {
                name: with_leads(state.learned.forecaster[name], each, model.horizon)
                for name, each in model.learned.forecaster.items()
            }  # fmt: skip
        self._spec, self._model, self._state = spec, model, state
        self._names = tuple(target.name for target in model.targets)
        self._issued = [issued[name] for name in self._names]
        self._estimator = Estimator(
            spec, model.inputs, model.targets, state.learned.estimator, model.trained_until
        )
        self._forecaster = Forecaster(
            spec, model.targets, model.forecaster, model.horizon, state.learned.forecaster
        )
        state.shifts = schema.for_each(self._names, state.shifts, learned.Shift)
        self._shifts = [
            LevelShifts(spec, each, state.shifts[each.name], model.depth) for each in model.targets
        ]
        state.spans = schema.for_each(self._names, state.spans, dict)
        self._spans = [Spans(spec, name, own) for name, own in state.spans.items()]
        self._factored = any(target.factors for target in spec.targets.values())
        self._bounds = np.transpose([target.bounds(spec) for target in model.targets])
        state.supervision = schema.for_each(self._names, state.supervision, learned.Supervision)
        self._watches = [
            TargetWatch(spec, target, state.supervision[target.name], alarms) for target in model.targets
        ]
        self._builders = [RecordBuilder(spec, model, place) for place in range(len(self._names))]
        self.explainer = Explainer(spec, model, state.moments)

    def run(self, closed: ClosedSteps) -> Predictions:
        model, state, readings = self._model, self._state, closed.readings
        wanted = closed.steps[closed.steps.searchsorted(state.first_step) :]
        stop = closed.origin + len(closed.inputs)
        origin = (int(wanted[0]) if len(wanted) else stop - 1) - model.depth
        health = assess(model.inputs, closed.inputs[origin - closed.origin :])
        about = circumstances(wanted, wanted - origin, health, closed.ran(wanted))
        steps = wanted[about.issued]
        rows = steps - origin

        unscaled, followed = self._estimate(health, rows, steps, closed)
        factors = self._factors(steps)
        estimates = self._scaled(unscaled, [own.estimates for own in followed], factors)
        estimates = replace(estimates, uncorrected=estimates.uncorrected * factors)
        records: list[Record] = []
        newest = {}
        for place, name in enumerate(self._names):
            newest[name] = np.maximum.accumulate(
                [state.newest_reading.get(name, NEVER), *readings[name].step]
            )
            state.newest_reading[name] = int(newest[name][-1])
            records += self._builders[place].estimates(about, readings[name], newest[name], estimates)
            self._issued[place].put(steps, estimates.value[:, place])
            self._watches[place].note(steps, estimates, place)
        records += self.explainer.run(health, rows, steps, followed, factors, estimates.value, records)
        self._inputs.watch(wanted, health, wanted - origin, about.running)

        believed = closed.believed[origin - closed.origin :, [*map(list(readings).index, self._names)]]
        pasts = [
            shifts.past(origin, own, issued.read(origin, stop) / factor)
            for shifts, own, issued, factor in zip(
                self._shifts, believed.T, self._issued, self._factors(np.arange(origin, stop)).T, strict=True
            )
        ]
        known, estimated = np.array(pasts).transpose(1, 2, 0)
        scaled = {name: own.readings for name, own in zip(self._names, followed, strict=True)}
        added = np.where([*map(self._spec.skips, self._names)], unscaled.half_width, unscaled.outage_width)
        forecasts = self._forecaster.run(
            health, Past.of(known, estimated, model.targets), rows, steps, scaled, added
        )
        forecasts = self._scaled(forecasts, [own.forecasts for own in followed], factors)
        for shifts in self._shifts:
            shifts.forget(closed.through)
        for name, builder, watch, issued in zip(
            self._names, self._builders, self._watches, self._issued, strict=True
        ):
            records += builder.forecasts(about, readings[name], newest[name], forecasts)
            records += watch.residuals(readings[name], issued, state.first_step)
            watch.forget(closed.through - REVISION_SPAN // self._spec.step - model.depth)
        return Predictions(self._names, steps, estimates, forecasts, tuple(records))

    def _estimate(
        self, health: Health, rows: Ints, steps: Ints, closed: ClosedSteps
    ) -> tuple[Estimates, list[Followed]]:
        """At the level that the model knows."""
        estimator, uncorrected = self._estimator, apply(self._model.estimator, health, rows)
        bases = estimator.bases(uncorrected, health, rows, steps)
        readings = [
            spans.referred(closed.readings[name], steps, network)
            for name, spans, network in zip(self._names, self._spans, uncorrected.T, strict=True)
        ]
        parts = zip(readings, self._shifts, estimator.correctors, bases, strict=True)
        followed = [shifts.follow(own, basis, came) for came, shifts, own, basis in parts]
        return estimator.predict(uncorrected, bases, [own.parameters for own in followed]), followed

    def _factors(self, steps: Ints) -> Floats:
        """[steps, targets]"""
        if not self._factored:
            return np.ones((len(steps), len(self._names)))
        return np.transpose([self._spec.factors(name, steps) for name in self._names])

    def _scaled(self, results: _Results, scalings: list[Scaling], factors: Floats) -> _Results:
        shape = len(results.value), *[1] * (results.value.ndim - 2), len(scalings)
        table = np.array([*map(astuple, scalings)]).transpose(1, 2, 0) * factors
        gain, widen, low, high = table.reshape(4, *shape)
        value = (results.value * gain).clip(*self._bounds)
        return replace(results, value=value, half_width=results.half_width * widen, cover=(low, high))
