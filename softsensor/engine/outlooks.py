"""A target's limits: at each step, what is known of the target, and each limit's outlook from that."""

from operator import itemgetter

import numpy as np

from softsensor.domain.records import Outlook
from softsensor.domain.samples import Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.clock import NEVER
from softsensor.engine.held import Held
from softsensor.engine.limits import LimitWatch
from softsensor.engine.periods import Calendar
from softsensor.engine.projection import Now, Projection
from softsensor.engine.sensor import Predictions
from softsensor.engine.slots import TargetSlots
from softsensor.engine.spec import LATE_STEPS, UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.stepper import Stepper
from softsensor.engine.steps import step_of
from softsensor.engine.target_averages import Outcome


class Outlooks(Stateful):
    SAVED = ("watches", "newest")

    def __init__(
        self, spec: UnitSpec, name: str, slots: TargetSlots, stepper: Stepper, alarms: Alarms
    ) -> None:
        self._spec, self._name, self._stepper = spec, name, stepper
        periods, calendar = sorted(spec.targets[name].limits), Calendar(spec.timezone)
        self._projections = {period: Projection(spec, name, period, slots, calendar) for period in periods}
        self.watches = Parts({period: LimitWatch(spec, name, period, alarms, calendar) for period in periods})
        self.newest = Held(0)  # valid readings, from the last one before the open steps

    def add(self, readings: Samples, closed: int) -> None:
        valid = readings[~np.isnan(readings.value)]
        self.newest.forget(closed)
        self.newest.add(valid.time, valid.value)

    def now(self, steps: Ints, predictions: Predictions | None) -> Now:
        spec, name, running_at = self._spec, self._name, self._stepper.table.running_at
        time, value = np.append(NEVER, self.newest.time), np.append(np.nan, self.newest.value)
        # Readings that are stamped at their end have been moved back by a millisecond.
        newest = time.searchsorted(steps * spec.step - (spec.tag(name).stamp == "end"), side="right") - 1
        half_width, forecast = np.full(len(steps), np.nan), np.full((len(steps), 1), np.nan)
        if predictions:
            rows, place = steps.searchsorted(predictions.steps), predictions.targets.index(name)
            half_width[rows] = predictions.estimates.half_width[:, place]
            forecast = np.full((len(steps), predictions.forecasts.value.shape[1]), np.nan)
            forecast[rows] = predictions.forecasts.value[..., place]
        described = step_of(time[newest] - spec.targets[name].delay, spec.step)
        # Just after a start, the newest reading still describes the shutdown.
        counts = running_at(described.clip(steps - max(spec.lag(name), LATE_STEPS), steps))
        reading_time = np.where(counts, time[newest], NEVER)
        return Now(steps, running_at(steps), reading_time, value[newest], half_width, forecast)

    def run(self, after: int, until: int, now: Now | None, outcomes: list[Outcome]) -> list[Outlook]:
        """For the steps in (after, until]. Between them, each limit is told of the periods that end."""
        if now:
            now = now[slice(*(now.steps * self._spec.step).searchsorted([after, until], side="right"))]
        estimates, outlooks = self._stepper.readings[self._name].estimates, []
        for period, watch in self.watches.items():
            views = self._projections[period].at(now, estimates) if now and len(now.steps) else []
            ended = [(max(outcome.end, after), outcome) for outcome in outcomes if outcome.period == period]
            for moment, event in sorted([*ended, *((view.time, view) for view in views)], key=itemgetter(0)):
                if isinstance(event, Outcome):
                    watch.close(event, moment)
                else:
                    outlooks.append(watch.step(event))
        return outlooks
