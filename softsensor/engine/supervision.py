"""Keeps an eye on a running model: its residuals, its correction's size and its inputs."""

import numpy as np

from softsensor.domain.durations import MINUTE, to_datetime
from softsensor.domain.records import Residual
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.buckets import Series
from softsensor.engine.estimation import Estimates
from softsensor.engine.health import FLAW_TEXTS, Flaw
from softsensor.engine.model import TargetProfile
from softsensor.engine.readings import Arrivals
from softsensor.engine.state import Stateful

_MEMORY = 200  # readings in the rolling error and coverage
_DRIFT_MEMORY = 500  # steps
_DRIFT_RAISE, _DRIFT_CLEAR = 1.0, 0.6  # in standard deviations of the target in training


class TargetWatch(Stateful):
    SAVED = ("half_widths", "scored", "error", "last_reading_error", "coverage", "correction", "recent")

    def __init__(self, target: TargetProfile, step: int, lag: int, alarms: Alarms) -> None:
        self._target, self._step, self._lag, self._alarms = target, step, max(lag, 1), alarms
        self.recent: list[list[float]] = []  # steps and readings, from the last that an estimate could know
        self.half_widths = Series()
        self.scored = 0
        self.error = self.last_reading_error = self.coverage = self.correction = 0.0

    def residuals(self, came: Arrivals, estimates: Series, first_step: int) -> list[Residual]:
        wanted = came.step >= first_step
        steps, records = came.step[wanted], []
        columns = steps, came.value[wanted], estimates.at(steps), self.half_widths.at(steps)
        for step, measured, estimate, half_width in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            record = Residual(to_datetime(step * self._step), self._target.name, measured, None, None, None)
            while len(self.recent) > 1 and self.recent[1][0] <= step - self._lag:
                del self.recent[0]
            last = self.recent[0][1] if self.recent else estimate
            self.recent.append([step, measured])
            if estimate == estimate:
                record.estimate, error = estimate, abs(measured - estimate)
                self.scored = min(self.scored + 1, _MEMORY)
                self.error += (error - self.error) / self.scored
                self.last_reading_error += (abs(measured - last) - self.last_reading_error) / self.scored
                self.coverage += ((error <= half_width) - self.coverage) / self.scored
            if self.scored:
                record.rolling_mae, record.rolling_coverage = self.error, self.coverage
                record.last_reading_mae = self.last_reading_error
            records.append(record)
        return records

    def note(self, steps: Ints, estimates: Estimates, place: int) -> None:
        """The estimates as they were issued."""
        self.half_widths.put(steps, estimates.half_width[:, place])
        self._watch_drift(steps, estimates.value[:, place] - estimates.uncorrected[:, place])

    def _watch_drift(self, steps: Ints, corrections: Floats) -> None:
        target, name = self._target, f"drift/{self._target.name}"
        for step, correction in zip(steps.tolist(), corrections.tolist(), strict=True):
            self.correction += (correction - self.correction) / _DRIFT_MEMORY
            active = name in self._alarms.active
            if active != (abs(self.correction) > target.scale * (_DRIFT_CLEAR if active else _DRIFT_RAISE)):
                advice = (
                    ""
                    if active
                    else " The plant or the analyser has drifted: check the analyser, then train again."
                )
                message = f"The correction of {target.name} averages {self.correction:+.3g}.{advice}"
                self._alarms.set(name, not active, step * self._step, message)


class InputWatch(Stateful):
    """An input's alarm clears only after some sound steps in a row, so that it does not flap. A value just
    beyond the training range must last as long to raise it."""

    SAVED = ("flawed",)

    def __init__(self, names: list[str], step: int, alarms: Alarms) -> None:
        self._names, self._step, self._alarms = names, step, alarms
        self._calm = max(15 * MINUTE // step, 3)
        self.flawed: dict[str, list[int]] = {}  # the first step of its latest flawed run, and the last

    def watch(self, steps: Ints, flaws: Ints) -> None:
        flawed = {self._names[column] for column in np.flatnonzero(flaws.any(axis=0))}
        for tag in sorted(flawed | self.flawed.keys()):
            name = f"input/{tag}"
            for step, flaw in zip(steps.tolist(), flaws[:, self._names.index(tag)].tolist(), strict=True):
                first, last = self.flawed.get(tag, (step, step))
                if flaw:
                    first = first if step - last <= 1 else step
                    self.flawed[tag] = [first, step]
                    if name not in self._alarms.active and (
                        flaw > Flaw.OUTSIDE or step - first >= self._calm
                    ):
                        self._alarms.set(name, True, step * self._step, f"{tag} {FLAW_TEXTS[flaw]}.")
                elif step - last >= self._calm:
                    self._alarms.set(name, False, step * self._step, f"{tag} is sound again.")
                    del self.flawed[tag]
