"""One limit's outlooks, its warning of a likely exceedance, and its alarm for an actual one."""

from math import inf, isnan

from softsensor.domain.durations import DAY, format_duration, to_datetime, to_time
from softsensor.domain.records import Outlook
from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance import calibration
from softsensor.engine.compliance.exceedances import ExceedanceAlarm
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.compliance.projection import Projected
from softsensor.engine.compliance.slots import TargetSlots
from softsensor.engine.compliance.target_averages import Outcome
from softsensor.engine.compliance.warning import LimitWarning, probability_over
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema


def most_within(limit: float) -> float:
    """Readings exactly at a limit can average a rounding error above it."""
    return limit + 1e-9 * abs(limit)


def warning_name(target: str, period: int | str) -> str:
    """`period` is a length, or a window's name."""
    return f"limit_likely_{period if isinstance(period, str) else format_duration(period)}/{target}"


def exceedance_name(target: str, period: int | str) -> str:
    return f"limit_exceeded_{period if isinstance(period, str) else format_duration(period)}/{target}"


class LimitWatch:
    def __init__(
        self,
        spec: UnitSpec,
        target: str,
        period: int,
        state: schema.Limit,
        slots: TargetSlots,
        alarms: Alarms,
    ) -> None:
        self._target, self._state, self._alarms, self._calendar = (
            target,
            state,
            alarms,
            Calendar(spec.timezone),
        )
        self._period, self._limit = format_duration(period), spec.targets[target].limits[period]
        self._rules, self._uom, self._label = spec.averages, spec.tag(target).uom, spec.label(target)
        self._most, self._confidence = most_within(self._limit), spec.targets[target].confidence
        self._most_raw = most_within(spec.targets[target].raw_limit(period))
        self._exceedance = ExceedanceAlarm(exceedance_name(target, period), state.exceedances, slots, alarms)
        self._its_limit = f"its {self._period} limit of {self._limit:g} {self._uom or ''}".rstrip()
        self._warning = LimitWarning(
            spec, warning_name(target, period), self._its_limit, period, state, alarms
        )

    def step(self, view: Projected) -> Outlook:
        outlook = Outlook(
            to_datetime(view.time), self._period, self._target, None, None, None, self._limit,
            None if isnan(view.allowed) else view.allowed, None, None if isnan(view.so_far) else view.so_far,
            to_datetime(view.start), to_datetime(view.end), self._uom,
        )  # fmt: skip
        if not isnan(view.plain):
            mean, width = calibration.project(self._state.calibration, view)
            calibration.note(self._state.calibration, view, mean)
            floor = view.least if 0 <= view.least <= mean else -inf  # what is measured cannot be undone
            outlook.projected, outlook.lower, outlook.upper = mean, max(mean - width, floor), mean + width
            outlook.probability = probability_over(self._most_raw, mean, width)
        if confidence := self._confidence:  # `allowed` stays a level for the readings
            raw = outlook.so_far, outlook.projected, outlook.lower, outlook.upper
            outlook.so_far, outlook.projected, outlook.lower, outlook.upper = (
                None if each is None else confidence.validated(each) for each in raw
            )
        self._warning.update(outlook, view.time, view.running)
        if view.least > self._most_raw and view.running and view.end > self._state.certain_until:
            self._state.certain_until = view.end
            message = f"{self._over(view.start)}, before that period had ended."
            self._exceedance.raise_for(view.start, view.end, view.time, message, view.unconfirmed)
        elif view.least <= self._most_raw and view.end == self._state.certain_until and view.voided:
            self._state.certain_until = view.start
            self._exceedance.withdraw(view.end, view.time)
        self._exceedance.review()
        return outlook

    def close(self, outcome: Outcome, time: int) -> None:
        """A period has ended, or has been revised. A high value counts even where it is not valid."""
        average = outcome.average
        if average.valid and average.filled is not None:
            calibration.learn(self._state.calibration, outcome.end, average.filled)
        newest, self._state.judged = outcome.end >= self._state.judged, max(outcome.end, self._state.judged)
        was_over = outcome.earlier_value is not None and outcome.earlier_value > self._most
        if average.value is not None and average.value > self._most:
            told = self._exceedance.active and outcome.end == self._state.certain_until
            if (newest or not was_over) and not told:
                caveat = " That average was not valid." if average.reason else ""
                start = to_time(average.time)
                message = f"{self._over(start)}.{caveat}"
                self._exceedance.raise_for(start, outcome.end, time, message)
        elif was_over and outcome.voided and self._exceedance.stands_for(outcome.end):
            self._exceedance.withdraw(outcome.end, time)
        elif newest and self._state.certain_until <= outcome.end:
            # A unit that runs part of the day may never have the hours that a valid day needs.
            measured = average.valid or (
                outcome.period == DAY and average.coverage >= self._rules.min_coverage
            )
            if measured or outcome.off:
                within = f"The last {self._period} mean was not over the limit."
                self._exceedance.clear(time, within if measured else "The unit is off.")

    def _over(self, start: int) -> str:
        """Without the mean, which a revision may change."""
        since = self._calendar.local(start, "%Y-%m-%d %H:%M")
        return f"{self._label} went over {self._its_limit} in the period from {since}"

    def in_silence(self, time: int) -> None:
        self._warning.in_silence(time)
