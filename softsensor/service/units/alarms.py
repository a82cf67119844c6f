"""A unit's active alarms, the engine's and the daemon's own alike."""

from collections.abc import Collection, Iterable, Mapping
from math import isinf
from pathlib import Path
from time import monotonic

from softsensor.domain.durations import to_datetime
from softsensor.domain.records import Alarm, Record
from softsensor.engine.compliance.exceedances import period_named
from softsensor.service import clock
from softsensor.service.logs import log
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.record_batches import pack
from softsensor.service.storage.store import Store, read_note, reading
from softsensor.service.units import handling

# The daemon's own alarms. Each clears this many seconds after its cause was last seen, if not told sooner.
_HOLDS = {
    "broker": float("inf"),
    "bundle": float("inf"),
    "clock": float("inf"),
    "disconnected": float("inf"),
    "failure": 600,
    "influxdb": 7200,
    "instance": float("inf"),
    "notification": float("inf"),
    "outbox": 600,
    "output": 60,
    "payload": 600,
    "reference": float("inf"),
    "rejected": 600,
    "reload": float("inf"),
    "retraining": float("inf"),
    "samples_lost": 3600,
    "state": 86_400,
    "subscription": float("inf"),
}
_NOTE = "alarms/"


def read_alarms(
    state_dir: Path, units: Iterable[str]
) -> dict[str, tuple[dict[str, Alarm], handling.Handled]]:
    """Each unit's active ones, and what was done about them. Whether or not a daemon runs."""
    with reading(state_dir) as db:
        return {
            unit: (
                read_note(db, _NOTE + unit, dict[str, Alarm], {}),
                read_note(db, handling.NOTE + unit, handling.Handled, handling.Handled()),
            )
            for unit in units
        }


def clear_alarms_of_others(units: Collection[str], store: Store, outbox: Outbox) -> None:
    """Those of a unit that has been removed would stay retained at the broker for ever."""
    for unit in store.note_keys(_NOTE):
        if unit not in units:
            AlarmBoard(unit, store, outbox).clear_all()


class AlarmBoard:
    def __init__(self, unit: str, store: Store, outbox: Outbox) -> None:
        self._unit, self._store, self._outbox = unit, store, outbox
        self.active: dict[str, Alarm] = store.note(_NOTE + unit, dict[str, Alarm], {})
        self._ends = {name: monotonic() + _HOLDS[name] for name in self.active if name in _HOLDS}
        self.handling = handling.Handling(unit, self.active, store, outbox)

    def follow(self, records: Iterable[Record], reworked: bool = False) -> None:
        """A rework's records are of the past, so only what they change in the end is news."""
        alarms = [record for record in records if type(record) is Alarm]
        for alarm in {alarm.name: alarm for alarm in alarms}.values() if reworked else ():
            if self._is_news(alarm, reworked):
                self.handling.changed(alarm, afterwards=True)
            elif not alarm.active:
                self._outbox.notices.cancel(self._unit, alarm.name, alarm.time)
        for alarm in alarms:
            if not reworked and self._is_news(alarm, reworked):
                self.handling.changed(alarm, afterwards=False)
            if alarm.active:
                log.warning("Alarm", unit=self._unit, name=alarm.name, message=alarm.message)
                self.active[alarm.name] = alarm
            else:
                log.info("Alarm cleared", unit=self._unit, name=alarm.name)
                self.active.pop(alarm.name, None)
        if alarms:
            self._store.put_note(_NOTE + self._unit, self.active)

    def set(self, name: str, message: str) -> None:
        self._ends[name] = monotonic() + _HOLDS[name]
        if name not in self.active or (isinf(_HOLDS[name]) and message != self.active[name].message):
            self._publish(name, True, message)

    def clear(self, name: str) -> None:
        self._ends.pop(name, None)
        if name in self.active:
            self._publish(name, False, "Cleared.")

    def agree_with(self, engine_alarms: Mapping[str, str]) -> None:
        """An engine that was rebuilt under other settings may have other alarms than were published."""
        for name in sorted(self.active.keys() - engine_alarms.keys() - _HOLDS.keys()):
            self.clear(name)
        for name in sorted(engine_alarms.keys() - self.active.keys()):
            self._publish(name, True, engine_alarms[name])

    def clear_all(self) -> None:
        for name in sorted(self.active):
            self.clear(name)

    def clear_lapsed(self) -> None:
        self.handling.end_lapsed_shelving()
        for name, end in list(self._ends.items()):
            if monotonic() >= end:
                self.clear(name)

    def _is_news(self, alarm: Alarm, reworked: bool) -> bool:
        """An exceedance in another period is a new one, unless a rework only goes back to it."""
        if not (alarm.active and (standing := self.active.get(alarm.name))):
            return alarm.active != (alarm.name in self.active)
        period, before = period_named(alarm.message), period_named(standing.message)
        return period > before if reworked else period != before

    def _publish(self, name: str, active: bool, message: str) -> None:
        records = [Alarm(to_datetime(clock.now()), name, active, message)]
        self._outbox.add(self._unit, pack(records))
        self.follow(records)
