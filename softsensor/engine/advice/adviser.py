"""Gives advice with each limit warning, and again whenever the last has run out."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from math import isnan

from softsensor.domain.durations import format_duration, to_time
from softsensor.domain.errors import UserError
from softsensor.domain.records import Advice, Forecast, Outlook, Record
from softsensor.engine.advice.choice import Choice
from softsensor.engine.advice.what_if import Effect, what_if
from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance.limits import warning_name
from softsensor.engine.spec import UnitSpec
from softsensor.engine.steps.closing import ClosedSteps
from softsensor.engine.steps.table import StepTable


class Adviser:
    def __init__(self, spec: UnitSpec, table: StepTable, advised: dict[str, int], alarms: Alarms) -> None:
        self._spec, self._table, self._advised, self._alarms = spec, table, advised, alarms
        self._warnings = {
            (name, period): warning_name(name, period)
            for name, target in spec.targets.items()
            for period in (*map(format_duration, target.limits), *(window.name for window in target.windows))
        }
        self._tags = [*spec.controls, *filter(None, [spec.responses.load if spec.responses else None])]

    def run(self, closed: ClosedSteps, records: Sequence[Record]) -> list[Advice]:
        """`records` are the outlooks of these steps, among others."""
        if not self._alarms.changes and self._alarms.active.keys().isdisjoint(self._warnings.values()):
            return []
        outlooks = [record for record in records if type(record) is Outlook]
        advice = []
        for moment, group in groupby(sorted(outlooks, key=lambda each: each.time), lambda each: each.time):
            together, time = list(group), to_time(moment)
            for outlook in together:
                name = self._warnings[outlook.target, outlook.period]
                warned, since = self._warned(name, moment)
                due = since == moment or time >= self._advised.get(name, time)
                if warned and due and outlook.period_end > moment:
                    now, level = self.values(time), _level(closed, outlook.target, time // self._spec.step)
                    advice.append(Choice(self._spec, outlook, together, now, level).advice())
                    self._advised[name] = to_time(advice[-1].valid_until)
        return advice

    def values(self, time: int) -> dict[str, float]:
        """Of the controls and the load in the step that ends then, as far as they are known."""
        step = time // self._spec.step
        values = self._table.inputs(self._tags, step, step + 1)[0].tolist()
        return {name: value for name, value in zip(self._tags, values, strict=True) if not isnan(value)}

    def what_if(
        self,
        settings: Mapping[str, float],
        time: int,
        forecasts: Iterable[Forecast],
        outlooks: Iterable[Outlook],
    ) -> dict[str, Effect]:
        spec = self._spec
        if not spec.responses:
            raise UserError("The unit has no responses. Run softsensor advise, and name its responses.json.")
        confidences = {name: target.confidence for name, target in spec.targets.items() if target.confidence}
        return what_if(spec.responses, settings, self.values(time), forecasts, outlooks, confidences)

    def _warned(self, name: str, moment: datetime) -> tuple[bool, datetime | None]:
        """Whether it was active then, and when it had last changed, if lately. Steps may close in batches."""
        changes = [each for each in self._alarms.changes if each.name == name]
        if before := [each for each in changes if each.time <= moment]:
            return before[-1].active, before[-1].time
        return not changes[0].active if changes else name in self._alarms.active, None


def _level(closed: ClosedSteps, target: str, step: int) -> float | None:
    """The believed reading that came in that step."""
    readings = closed.readings[target]
    return next(reversed(readings.value[readings.at == step].tolist()), None)
