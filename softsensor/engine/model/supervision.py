"""Keeps an eye on a running model: its residuals and its correction's size."""

from functools import partial

from softsensor.domain.durations import to_datetime
from softsensor.domain.records import Residual
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.model.estimator import Estimates
from softsensor.engine.model.trained import TargetProfile
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Reading, Supervision
from softsensor.engine.steps.readings import Readings
from softsensor.engine.tables.blocks import Series

_MEMORY = 200  # readings in the rolling error and coverage
_DRIFT_MEMORY = 500  # steps
_DRIFT_RAISE, _DRIFT_CLEAR = 1.0, 0.6  # in standard deviations of the target in training
_DRIFTED = "has grown large. The plant or the analyser has drifted: check the analyser, then train again"
_SHRUNK = "has shrunk"


class TargetWatch:
    def __init__(self, spec: UnitSpec, target: TargetProfile, state: Supervision, alarms: Alarms) -> None:
        self._target, self._state, self._alarms = target, state, alarms
        self._step, self._lag, self._label = spec.step, max(spec.lag(target.name), 1), spec.label(target.name)
        self._factors = partial(spec.factors, target.name)
        self._half_widths, self._skews = Series(state.half_widths), Series(state.skews)

    def residuals(self, came: Readings, estimates: Series, first_step: int) -> list[Residual]:
        state, wanted = self._state, came.step >= first_step
        steps, records = came.step[wanted], []
        columns = (
            steps,
            came.value[wanted] * self._factors(steps),
            estimates.at(steps),
            self._half_widths.at(steps),
            self._skews.at(steps),
        )
        for step, measured, estimate, half_width, skew in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            record = Residual(to_datetime(step * self._step), self._target.name, measured, None, None, None)
            while len(state.recent) > 1 and state.recent[1].step <= step - self._lag:
                del state.recent[0]
            last = state.recent[0].value if state.recent else estimate
            state.recent.append(Reading(step, measured))
            if estimate == estimate:
                record.estimate, error = estimate, abs(measured - estimate)
                state.scored = min(state.scored + 1, _MEMORY)
                state.error += (error - state.error) / state.scored
                state.last_reading_error += (abs(measured - last) - state.last_reading_error) / state.scored
                middle = estimate + skew * half_width if skew == skew else estimate
                state.coverage += ((abs(measured - middle) <= half_width) - state.coverage) / state.scored
            if state.scored:
                record.rolling_mae, record.rolling_coverage = state.error, state.coverage
                record.last_reading_mae = state.last_reading_error
            records.append(record)
        return records

    def note(self, steps: Ints, estimates: Estimates, place: int) -> None:
        """The estimates as they were issued."""
        self._half_widths.put(steps, estimates.half_width[:, place])
        self._skews.put(steps, estimates.skew[:, place])
        self._watch_drift(steps, estimates.value[:, place] - estimates.uncorrected[:, place])

    def forget(self, before: int) -> None:
        self._half_widths.forget(before)
        self._skews.forget(before)

    def _watch_drift(self, steps: Ints, corrections: Floats) -> None:
        state, target, name = self._state, self._target, f"drift/{self._target.name}"
        for step, correction in zip(steps.tolist(), corrections.tolist(), strict=True):
            state.correction += (correction - state.correction) / _DRIFT_MEMORY
            active = name in self._alarms.active
            if active != (abs(state.correction) > target.scale * (_DRIFT_CLEAR if active else _DRIFT_RAISE)):
                message = f"The correction of {self._label} {_SHRUNK if active else _DRIFTED}."
                self._alarms.set(name, not active, step * self._step, message)
