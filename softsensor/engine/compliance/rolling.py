"""A target's rolling limits and its cap: their records, their alarms, and their outlooks in between."""

from collections.abc import Iterator
from itertools import groupby

from softsensor.domain.durations import DAY, HOUR, to_datetime, to_time
from softsensor.domain.records import Outlook, Rolling
from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance.ledger import Ledger
from softsensor.engine.compliance.limits import exceedance_name, warning_name
from softsensor.engine.compliance.periods import Calendar
from softsensor.engine.compliance.rolling_outlook import RollingOutlooks
from softsensor.engine.compliance.rules import OFF
from softsensor.engine.compliance.target_averages import Outcome, TargetAverages
from softsensor.engine.compliance.warning import LimitWarning
from softsensor.engine.permit import Window
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.steps.closing import ClosedSteps
from softsensor.engine.values import NEVER


class RollingLimits:
    def __init__(
        self, spec: UnitSpec, name: str, state: schema.Ledger, averages: TargetAverages, alarms: Alarms
    ) -> None:
        self._spec, self._name, self._alarms, self._calendar = spec, name, alarms, Calendar(spec.timezone)
        self._ledger, windows = Ledger(spec, name, state), spec.targets[name].windows
        state.windows = schema.for_each((each.name for each in windows), state.windows, schema.Window)
        self._windows = {window: state.windows[window.name] for window in windows}
        self._outlooks = RollingOutlooks(spec, name, self._ledger, averages)
        self._warnings = {
            window.name: LimitWarning(
                spec, warning_name(name, window.name), self._its(window), window.unit, own, alarms
            )
            for window, own in self._windows.items()
        }
        if not state.hours:  # it starts with those that are kept for revisions
            for start, result in averages.hours.items():
                self._ledger.put(start, self._calendar.around(start, DAY)[0], result)

    def run(
        self, after: int, until: int, closed: ClosedSteps | None, outcomes: list[Outcome]
    ) -> Iterator[Rolling | Outlook]:
        """For the steps in (after, until], and the hours that end or are revised between them."""
        position, hours = after, (outcome for outcome in outcomes if outcome.period == HOUR)
        for moment, ended in groupby(hours, lambda outcome: max(outcome.end, after)):
            yield from self._steps(closed, position, moment - 1)
            position = max(moment - 1, position)
            self._take([*ended])
            yield from self._report(moment)
        yield from self._steps(closed, position, until)

    def as_they_stand(self, outcomes: list[Outcome], new_by: int | None = None) -> Iterator[Rolling]:
        """Those that are open, or only those that end by `new_by` and have not gone out. They stay open."""
        self._take([outcome for outcome in outcomes if outcome.period == HOUR])
        for window, state in self._windows.items():
            for start, end in sorted(state.due.items()):
                if new_by is None or (end <= new_by and start not in state.results):
                    yield from self._publish(window, start, self._ledger.result(window, start, end))

    def in_silence(self, time: int) -> None:
        for window in self._windows:
            if window.of != "year":
                self._warnings[window.name].in_silence(time)

    def forget(self, before: int) -> None:
        self._ledger.forget(before)
        for state in self._windows.values():
            for start in [start for start in state.results if start < before]:
                del state.results[start], state.revisions[start]

    def _steps(self, closed: ClosedSteps | None, after: int, until: int) -> Iterator[Outlook]:
        if closed and self._windows:
            steps = closed.steps[
                slice(*(closed.steps * self._spec.step).searchsorted([after, until], "right"))
            ]
            for outlook, running in self._outlooks.at(steps * self._spec.step, closed.ran(steps)):
                self._warnings[outlook.period].update(outlook, to_time(outlook.time), running)
                yield outlook

    def _take(self, hours: list[Outcome]) -> None:
        self._outlooks.outdate()
        for outcome in hours:
            hour = outcome.end - HOUR
            day = self._calendar.around(hour, DAY)
            changed = self._ledger.put(hour, day[0], outcome.result)
            for window, state in self._windows.items():
                start, end = (hour, outcome.end) if window.unit == HOUR else day
                if changed or start not in state.results:
                    state.due[start] = end
                if changed and start < max(state.results, default=NEVER):
                    state.due |= {later: own.end for later, own in state.results.items() if later > start}

    def _report(self, time: int) -> Iterator[Rolling]:
        for window, state in self._windows.items():
            for start in sorted(start for start, end in state.due.items() if end <= time):
                result, earlier = (
                    self._ledger.result(window, start, state.due.pop(start)),
                    state.results.get(start),
                )
                yield from self._publish(window, start, result)
                if window.of != "year":
                    self._judge(window, start, result, bool(earlier and earlier.exceeded), time)
            if window.of == "year":  # a cap does not wait for midnight
                end, _ = self._calendar.around(time, HOUR)
                self._judge(window, end - HOUR, self._ledger.result(window, end - HOUR, end), True, time)

    def _publish(self, window: Window, start: int, result: schema.WindowResult) -> Iterator[Rolling]:
        state = self._windows[window]
        if result != state.results.get(start):
            state.results[start], state.revisions[start] = result, state.revisions.get(start, -1) + 1
            yield Rolling(
                to_datetime(start), window.name, self._name, result.value, result.limit, result.exceeded,
                result.coverage, not result.reason, state.revisions[start], to_datetime(result.start),
                to_datetime(result.end), result.reason, self._spec.uom(self._name, window.quantity),
            )  # fmt: skip

    def _judge(
        self, window: Window, start: int, result: schema.WindowResult, was_over: bool, time: int
    ) -> None:
        state, name = self._windows[window], exceedance_name(self._name, window.name)
        newest, state.judged = result.end >= state.judged, max(result.end, state.judged)
        if result.exceeded and (newest or not was_over):
            unit = self._calendar.local(
                start, "day %Y-%m-%d" if window.of == "d" else "hour from %Y-%m-%d %H:%M"
            )
            message = f"{self._spec.label(self._name)} went over {self._its(window)} with the {unit}."
            self._alarms.set(name, True, time, message)
        elif newest and not result.exceeded and (was_over or result.reason in (None, OFF)):
            message = "The unit is off." if result.reason == OFF else "It is not over the limit any more."
            self._alarms.set(name, False, time, message)

    def _its(self, window: Window) -> str:
        amount = f"{window.limit:.10g} {self._spec.uom(self._name, window.quantity) or ''}".rstrip()
        return f"its {window.title} of {amount}"
