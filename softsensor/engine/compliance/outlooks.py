"""A target's limits: at each step, what is known of the target, and each limit's outlook from that."""

from operator import itemgetter

import numpy as np

from softsensor.domain.durations import HOUR
from softsensor.domain.records import Outlook
from softsensor.domain.samples import Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance.known import Now
from softsensor.engine.compliance.limits import LimitWatch
from softsensor.engine.compliance.projection import Projected, Projection
from softsensor.engine.compliance.slots import TargetSlots, slot_length
from softsensor.engine.compliance.target_averages import Outcome
from softsensor.engine.model.sensor import Predictions
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.steps.closing import ClosedSteps
from softsensor.engine.tables.arrays import step_of
from softsensor.engine.tables.sample_and_hold import SampleAndHold
from softsensor.engine.values import NEVER


class Outlooks:
    def __init__(
        self, spec: UnitSpec, name: str, state: schema.TargetAverages, slots: TargetSlots, alarms: Alarms
    ) -> None:
        self._spec, self._name, self._newest = spec, name, state.newest
        by_length: dict[int, list[int]] = {}
        for period in state.limits:
            by_length.setdefault(slot_length(min(period, HOUR), spec.tag(name).cadence), []).append(period)
        self._projections = [
            Projection(spec, name, slots, length, each) for length, each in by_length.items()
        ]
        self._watches = {
            period: LimitWatch(spec, name, period, own, slots, alarms) for period, own in state.limits.items()
        }

    def add(self, readings: Samples, closed: int) -> None:
        valid, newest = readings[~np.isnan(readings.value)], SampleAndHold(self._newest, 0)
        newest.forget(closed)
        newest.add(valid.time, valid.value)

    def in_silence(self, time: int) -> None:
        for watch in self._watches.values():
            watch.in_silence(time)

    def now(self, closed: ClosedSteps, predictions: Predictions | None) -> Now:
        spec, name, steps = self._spec, self._name, closed.steps
        time, value = np.append(NEVER, self._newest.time), np.append(np.nan, self._newest.value)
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
        counts = closed.ran(described.clip(steps - spec.reach(name), steps))
        reading_time = np.where(counts, time[newest], NEVER)
        return Now(
            steps,
            closed.ran(steps),
            reading_time,
            value[newest],
            half_width,
            forecast,
            closed.readings[name].doubted,
        )

    def run(self, after: int, until: int, now: Now | None, outcomes: list[Outcome]) -> list[Outlook]:
        """For the steps in (after, until]. Between them, each limit is told of the periods that end."""
        step = self._spec.step
        if now and len(now.steps) and not after < now.steps[0] * step <= now.steps[-1] * step <= until:
            now = now[slice(*(now.steps * step).searchsorted([after, until], side="right"))]
        projected: dict[int, list[Projected]] = {}
        for projection in self._projections:
            projected |= projection.at(now) if now and len(now.steps) else {}
        outlooks = []
        for period, watch in self._watches.items():
            views = projected.get(period, [])
            ended = [(max(outcome.end, after), outcome) for outcome in outcomes if outcome.period == period]
            events: list[tuple[int, Outcome | Projected]] = [*ended, *((view.time, view) for view in views)]
            for moment, event in sorted(events, key=itemgetter(0)):
                if isinstance(event, Outcome):
                    watch.close(event, moment)
                else:
                    outlooks.append(watch.step(event))
        return outlooks
