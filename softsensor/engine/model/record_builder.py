"""A model's numbers as records, each with the status that says how far to rely on it."""

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from softsensor.domain.durations import HOUR, SECOND, to_datetime
from softsensor.domain.records import CONDITIONS, Estimate, Forecast, Point, Status
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.model.estimator import Estimates
from softsensor.engine.model.forecaster import Forecasts
from softsensor.engine.model.input_health import Flaw, Health
from softsensor.engine.model.trained import Model
from softsensor.engine.spec import UnitSpec
from softsensor.engine.steps.readings import Readings
from softsensor.engine.values import NEVER

_FRESH_STEPS = 3  # or an hour, if that is longer


class Circumstances(NamedTuple):
    """Of each step that gets records."""

    steps: Ints
    running: Bools
    issued: Bools  # it has numbers
    failed: Bools  # an input spikes, is stuck or is missing
    outside: Bools  # one is beyond its training range
    history: Ints  # the steps in a row that its windows can draw on


def circumstances(steps: Ints, rows: Ints, health: Health, running: Bools) -> Circumstances:
    """`rows` are the places of `steps` in `health`."""
    flaws, issued = health.flaws[rows], running & health.usable[rows]
    failed, outside = np.array([flaws > Flaw.WILD, (flaws > Flaw.NONE) & (flaws <= Flaw.WILD)]).max(axis=2)
    history = rows + 1 - health.since[rows]
    return Circumstances(steps, running, issued, failed, outside, history)


class RecordBuilder:
    """For the target at one place in the model."""

    def __init__(self, spec: UnitSpec, model: Model, place: int) -> None:
        target = model.targets[place]
        self._model, self._place, self._step, self._name = model, place, spec.step, target.name
        self._bounds, self._uom = target.bounds(spec), spec.tag(target.name).uom
        self._lasts = spec.valid_for
        fresh = max(HOUR // spec.step, _FRESH_STEPS)
        self._oldest = spec.lag(target.name) + fresh
        self._slow = spec.spacing(target.name) > fresh or not spec.targets[target.name].analyser

    def estimates(
        self, about: Circumstances, came: Readings, newest: Ints, estimates: Estimates
    ) -> list[Estimate]:
        """`newest` is the step of the newest reading, before those that `came` and after each."""
        place, step = self._place, self._step
        numbers = [*self._band(estimates)]
        numbers.append(estimates.uncorrected[:, place])
        used = newest[came.due.searchsorted(about.steps, side="right")]
        conditions = self._conditions(about, came, used, self._model.estimator.lookback)
        return [
            Estimate(
                to_datetime(now * step), self._name, value, lower, upper, raw, _status(holding),
                (now - reading) * (step / SECOND) if reading > NEVER else None,
                to_datetime(now * step + self._lasts), self._model.id, self._uom, None, *holding,
            )
            for now, value, lower, upper, raw, holding, reading in zip(
                about.steps.tolist(), *_or_none(numbers, about.issued).tolist(), conditions, used.tolist(),
                strict=True,
            )
        ]  # fmt: skip

    def forecasts(
        self, about: Circumstances, came: Readings, newest: Ints, forecasts: Forecasts
    ) -> list[Forecast]:
        if not len(about.steps):
            return []
        horizon, first = self._model.horizon, int(about.steps[0])
        band = self._band(forecasts)
        moments = [to_datetime(step * self._step) for step in range(first, about.steps[-1] + horizon + 1)]
        rows = (about.steps - first).tolist()
        times = [moment for row in rows for moment in moments[row + 1 : row + 1 + horizon]]
        columns = _or_none([*band], about.issued).reshape(len(band), -1).tolist()
        points = map(Point, times, cycle(range(1, horizon + 1)), *columns)
        used = newest[came.at.searchsorted(about.steps, side="right")]
        statuses = map(_status, self._conditions(about, came, used, self._model.forecaster.lookback))
        return [
            Forecast(moments[row], self._name, status, self._model.id, [*islice(points, horizon)], self._uom)
            for row, status in zip(rows, statuses, strict=True)
        ]

    def _band(self, results: Estimates | Forecasts) -> Floats:
        """Value, lower and upper along a new first axis."""
        value, half_width, (low, high) = results.value, results.half_width, results.cover or (np.nan, np.nan)
        middle = value + results.skew * half_width
        band = np.array([value, np.fmin(middle - half_width, low), np.fmax(middle + half_width, high)])
        return band[..., self._place].clip(*self._bounds)

    def _conditions(
        self, about: Circumstances, came: Readings, used: Ints, lookback: int
    ) -> list[list[bool]]:
        """For each step, in the order of CONDITIONS. Nothing else is wrong with a unit that is off."""
        running, issued, down = about.running, about.issued, came.down[len(came.down) - len(about.steps) :]
        old = np.where(used > NEVER, used < about.steps - self._oldest, self._slow)
        columns = [issued & (about.history < lookback), ~running, running & ~issued, issued & about.failed]
        return np.array([*columns, running & about.outside, running & down, running & old]).T.tolist()


def _status(holding: list[bool]) -> Status:
    return CONDITIONS[holding.index(True)] if True in holding else "ok"


def _or_none(columns: list[Floats], issued: Bools) -> np.ndarray:
    """The columns, which hold the issued steps, with None in the others."""
    if issued.all():
        return np.array(columns)
    table = np.full((len(columns), len(issued), *columns[0].shape[1:]), None)
    table[:, issued] = columns
    return table
