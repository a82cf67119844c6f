"""A board of named alarms that reports only changes."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from softsensor.domain.durations import to_datetime
from softsensor.domain.records import Alarm


class Alarms:
    def __init__(self, active: dict[str, str]) -> None:
        self.active = active
        self._changes: list[Alarm] = []

    def set(self, name: str, active: bool, time: int, message: str) -> None:
        if active == (name in self.active):
            return
        if active:
            self.active[name] = message
        else:
            del self.active[name]
        self._changes.append(Alarm(to_datetime(time), name, bool(active), message))

    def restate(self, name: str, time: int, message: str) -> None:
        """Raises it, even if it is active. With the time that it has, this only rewords it."""
        self.active.pop(name, None)
        self.set(name, True, time, message)

    @property
    def changes(self) -> Sequence[Alarm]:
        """Those that have not been drained."""
        return self._changes

    def drain(self) -> list[Alarm]:
        changes, self._changes = self._changes, []
        return changes


def spans_of(changes: Mapping[datetime, Alarm]) -> Iterator[tuple[Alarm, Alarm | None]]:
    """Each time that one alarm was raised, with how it cleared or, if it is a limit's, was raised anew."""
    raised = None
    for alarm in (changes[time] for time in sorted(changes)):
        if raised and (not alarm.active or alarm.name.startswith("limit_")):
            yield raised, alarm
            raised = None
        raised = raised or alarm if alarm.active else None
    if raised:
        yield raised, None
