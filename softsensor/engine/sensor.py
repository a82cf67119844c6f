"""Runs a model on the steps that have closed, and words its numbers as records."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from softsensor.domain.durations import SECOND, to_datetime
from softsensor.domain.records import Estimate, Forecast, Point, Record, Status
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.clock import NEVER
from softsensor.engine.estimation import Estimates, Estimation, apply, drivers
from softsensor.engine.forecasting import Forecasting, Forecasts, Past
from softsensor.engine.health import Flaw, Health, assess
from softsensor.engine.model import Model
from softsensor.engine.readings import Arrivals
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.state import Parts, Stateful, decode, encode
from softsensor.engine.stepper import Closure, Stepper
from softsensor.engine.supervision import InputWatch, TargetWatch

_STATUSES: tuple[Status, ...] = get_args(Status)
_WARMING_UP, _OFF, _MISSING, _DEGRADED, _OUT_OF_RANGE, _DOWN, _OK = range(len(_STATUSES))
_DRIVERS = 3


@dataclass(frozen=True)
class Predictions:
    """For those of a closure's steps that have numbers. Targets are in the model's order."""

    targets: list[str]
    steps: Ints
    estimates: Estimates
    forecasts: Forecasts


class Sensor(Stateful):
    SAVED = ("estimation", "forecasting", "targets", "inputs", "newest_reading")

    def __init__(self, spec: UnitSpec, model: Model, stepper: Stepper, alarms: Alarms) -> None:
        self._spec, self._model, self._stepper = spec, model, stepper
        self._names = [target.name for target in model.targets]
        self.first_step = NEVER
        self.estimation = Estimation(spec, model.inputs, model.targets)
        self.forecasting = Forecasting(spec, model.targets, model.forecaster, model.horizon)
        self.targets = Parts(
            {
                target.name: TargetWatch(target, spec.step, spec.lag(target.name), alarms)
                for target in model.targets
            }
        )
        self.inputs = InputWatch(model.inputs.names, spec.step, alarms)
        self.newest_reading = dict.fromkeys(self._names, NEVER)
        learned: dict[str, Any] = decode(encode(model.learned))  # a copy: units may share a bundle
        self.estimation.start_from(learned.get("estimator", {}))
        self.forecasting.start_from(learned.get("forecaster", {}))

    def run(self, closure: Closure) -> tuple[Predictions, list[Record]]:
        model, table = self._model, self._stepper.table
        wanted = closure.steps >= self.first_step
        steps = closure.steps[wanted]
        first, last = steps[[0, -1]].tolist() if len(steps) else (closure.through, closure.through)
        origin = first - model.depth
        health = assess(model.inputs, table.inputs(model.inputs.names, origin, last + 1))
        rows, running = steps - origin, table.running_at(steps)
        issued = running & health.usable[rows]
        predictions = self._predict(health, origin, steps[issued], closure.arrivals)
        self.inputs.watch(steps, health.flaws[rows] * running[:, None])
        records: list[Record] = []
        causes = (
            drivers(model.estimator, health, rows[issued], model.inputs.mean) if self._spec.explain else None
        )
        trouble = _trouble(health, rows, running)
        for place, name in enumerate(self._names):
            came = closure.arrivals[name]
            status = np.minimum(trouble, np.where(came.down[wanted], _DOWN, _OK))
            short = (rows + 1 - health.since[rows])[:, None] < (
                model.estimator.lookback,
                model.forecaster.lookback,
            )
            statuses = np.where(issued[:, None] & short, _WARMING_UP, status[:, None])
            estimates = self._estimates(place, steps, issued, statuses[:, 0], predictions.estimates, came)
            if causes is not None:
                for row, moves in zip(np.flatnonzero(issued), causes[..., place], strict=True):
                    most = np.argsort(-np.abs(moves))[:_DRIVERS]
                    estimates[row].drivers = "; ".join(
                        f"{model.inputs.names[i]} {moves[i]:+.3g}" for i in most
                    )
            records += estimates
            records += self._forecasts(place, steps, issued, statuses[:, 1], predictions.forecasts)
            records += self.targets[name].residuals(
                came, self._stepper.readings[name].estimates, self.first_step
            )
            self.targets[name].half_widths.forget(
                closure.through - REVISION_SPAN // self._spec.step - model.depth
            )
        return predictions, records

    def _predict(
        self, health: Health, origin: int, steps: Ints, arrivals: dict[str, Arrivals]
    ) -> Predictions:
        rows, stop = steps - origin, origin + len(health.values)
        estimates = self.estimation.run(
            apply(self._model.estimator, health, rows), health, rows, steps, arrivals
        )
        kept = [self._stepper.readings[name] for name in self._names]
        for place, name in enumerate(self._names):
            kept[place].estimates.put(steps, estimates.value[:, place])
            self.targets[name].half_widths.put(steps, estimates.half_width[:, place])
            self.targets[name].watch_drift(steps, (estimates.value - estimates.uncorrected)[:, place])
        readings = np.hstack([target.believed.means(origin, stop) for target in kept])
        past = Past.of(
            readings,
            np.hstack([target.estimates.means(origin, stop) for target in kept]),
            self._model.targets,
        )
        forecasts = self.forecasting.run(health, past, rows, steps, arrivals, estimates.outage_width)
        return Predictions(self._names, steps, estimates, forecasts)

    def _estimates(
        self, place: int, steps: Ints, issued: Bools, status: Ints, estimates: Estimates, came: Arrivals
    ) -> list[Estimate]:
        name, spec = self._names[place], self._spec
        numbers = np.full((len(steps), 4), None)
        numbers[issued, :3] = self._band(place, estimates.value[:, place], estimates.half_width[:, place])
        numbers[issued, 3] = estimates.uncorrected[:, place]
        newest = np.maximum.accumulate(np.append(self.newest_reading[name], came.step))
        self.newest_reading[name] = int(newest[-1])
        used = newest[np.searchsorted(np.maximum(came.at, came.step + 1), steps, side="right")]
        ages = np.where(used > NEVER, (steps - used) * (spec.step / SECOND), np.array(None))
        lasts, uom = max(2 * spec.step, 2 * self._stepper.pace) + spec.grace, spec.tag(name).uom
        return [
            Estimate(
                to_datetime(time), name, value, lower, upper, raw, _STATUSES[code], age,
                to_datetime(time + lasts), self._model.id, uom,
            )
            for time, (value, lower, upper, raw), code, age in zip(
                (steps * spec.step).tolist(), numbers.tolist(), status.tolist(), ages.tolist(), strict=True
            )
        ]  # fmt: skip

    def _forecasts(
        self, place: int, steps: Ints, issued: Bools, status: Ints, forecasts: Forecasts
    ) -> list[Forecast]:
        name, leads = self._names[place], range(1, self._model.horizon + 1)
        numbers = np.full((len(steps), len(leads), 3), None)
        numbers[issued] = self._band(place, forecasts.value[..., place], forecasts.half_width[..., place])
        needed = np.unique(steps[:, None] + np.arange(len(leads) + 1)).tolist()
        moment, uom = {step: to_datetime(step * self._spec.step) for step in needed}, self._spec.tag(name).uom
        return [
            Forecast(
                moment[step],
                name,
                _STATUSES[code],
                self._model.id,
                [Point(moment[step + lead], lead, *band) for lead, band in zip(leads, bands, strict=True)],
                uom,
            )
            for step, bands, code in zip(steps.tolist(), numbers.tolist(), status.tolist(), strict=True)
        ]

    def _band(self, place: int, value: Floats, half_width: Floats) -> Floats:
        """Value, lower and upper along a new last axis."""
        band = np.stack([value, value - half_width, value + half_width], axis=-1)
        return band.clip(*self._model.targets[place].bounds(self._spec))


def _trouble(health: Health, rows: Ints, running: Bools) -> Ints:
    """The worst status that the unit and its inputs give each row."""
    flaws = health.flaws[rows]
    worst = flaws.max(axis=1)
    status = np.where(worst >= Flaw.SPIKING, _DEGRADED, np.where(worst > 0, _OUT_OF_RANGE, _OK))
    status[~health.usable[rows] & (status == _DEGRADED)] = _MISSING
    status[~running] = _OFF
    return status
