"""A limit's alarm for actual exceedances. Each period that is over raises it anew."""

import re

from softsensor.engine.alarms import Alarms
from softsensor.engine.compliance.slots import TargetSlots
from softsensor.engine.state.schema import Exceedance

_UNCONFIRMED = " That was unconfirmed, as the analyser may have been stuck or on calibration gas."
_WITHDRAWN = "Withdrawn: those readings were not of the stack."
_KEPT = 8  # no calibration spans more periods
_PERIOD = re.compile(r".* in the period from (\d{4}-\d\d-\d\d \d\d:\d\d)", re.DOTALL)


def period_named(message: str) -> str:
    """Empty unless it tells of an exceedance. A later period sorts later."""
    return found[1] if (found := _PERIOD.match(message)) else ""


class ExceedanceAlarm:
    def __init__(self, name: str, causes: list[Exceedance], slots: TargetSlots, alarms: Alarms) -> None:
        self._name, self._causes, self._slots, self._alarms = name, causes, slots, alarms
        if not self.active:
            causes.clear()

    @property
    def active(self) -> bool:
        return self._name in self._alarms.active

    def stands_for(self, end: int) -> bool:
        return any(cause.end == end for cause in self._causes)

    def raise_for(self, start: int, end: int, time: int, message: str, doubted: bool = False) -> None:
        """`doubted`: the newest reading may yet prove false."""
        if not self.stands_for(end):
            unconfirmed = doubted or self._faulty(start, end)
            cause = Exceedance(start, end, time, message + _UNCONFIRMED * unconfirmed, unconfirmed)
            self._causes[:] = [*self._causes[1 - _KEPT :], cause]
            self._alarms.restate(self._name, time, cause.message)

    def review(self) -> None:
        """A doubt may come later. Only one about the readings that raised the alarm rewords it."""
        if self._causes and not (cause := self._causes[-1]).unconfirmed:
            cause.unconfirmed = self._faulty(cause.start, min(cause.time + 1, cause.end))
            if cause.unconfirmed:
                cause.message += _UNCONFIRMED
                self._alarms.restate(self._name, cause.time, cause.message)

    def withdraw(self, end: int, time: int) -> None:
        """The alarm goes back to any period before that was over."""
        newest = self._causes[-1] if self._causes else None
        self._causes[:] = [cause for cause in self._causes if cause.end != end]
        if newest and newest.end == end:
            self._alarms.set(self._name, False, newest.time if self._causes else time, _WITHDRAWN)
            if self._causes:
                self._causes[-1].time = time
                self._alarms.set(self._name, True, time, self._causes[-1].message)

    def clear(self, time: int, message: str) -> None:
        self._causes.clear()
        self._alarms.set(self._name, False, time, message)

    def _faulty(self, start: int, stop: int) -> bool:
        """Readings near zero can only have lowered the mean."""
        return any(fault.high or fault.kind == "stuck" for fault in self._slots.faults_in(start, stop))
