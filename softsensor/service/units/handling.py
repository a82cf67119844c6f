"""What people have done about a unit's alarms, after ISA-18.2, and which alarms they are to be told of.

An acknowledgement lasts until its alarm clears. Shelving lasts for its time, however often the alarm returns.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

import msgspec

from softsensor.domain.durations import DAY, format_time, to_datetime, to_time
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.marks import Signature
from softsensor.domain.records import Acknowledgement, Alarm
from softsensor.service import clock
from softsensor.service.logs import log
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.record_batches import pack
from softsensor.service.storage.store import Store

NOTE = "handling/"
_LONGEST_SHELVING, _LONGEST_NAME, _LONGEST_NOTE = 7 * DAY, 100, 1000


class Ack(msgspec.Struct, frozen=True):
    unit: str
    alarm: str
    made: Signature
    shelve: int | None = None  # for this long; 0 ends it
    raised: datetime | None = None  # of the alarm that the person saw
    about: datetime | None = None  # only a note, on what happened at this time

    def as_note(self) -> Acknowledgement:
        made = self.made
        return Acknowledgement(
            to_datetime(made.time), self.alarm, "noted", made.who, made.reason, self.about, None
        )


class Handled(msgspec.Struct):
    acknowledged: dict[str, Acknowledgement] = {}
    shelved: dict[str, Acknowledgement] = {}
    known: set[str] = set()  # all that have been raised

    def of(self, name: str) -> Acknowledgement | None:
        return self.shelved.get(name) or self.acknowledged.get(name)


class Handling:
    def __init__(self, unit: str, active: Mapping[str, Alarm], store: Store, outbox: Outbox) -> None:
        self._unit, self._active, self._store, self._outbox = unit, active, store, outbox
        self.state: Handled = store.note(NOTE + unit, Handled, Handled())

    def changed(self, alarm: Alarm, afterwards: bool) -> None:
        """It has been raised or cleared; `afterwards`, by a rework."""
        self.state.acknowledged.pop(alarm.name, None)
        self.state.known.add(alarm.name)
        if alarm.active and alarm.name not in self.state.shelved:
            self._outbox.notices.add(self._unit, alarm, afterwards)
        elif afterwards:
            self._outbox.notices.cancel(self._unit, alarm.name)
        self._save()

    def check(self, ack: Ack) -> None:
        name, state, alarm = ack.alarm, self.state, self._active.get(ack.alarm)
        if not 0 < len(ack.made.who) <= _LONGEST_NAME:
            raise UserError(f"Give your name, in at most {_LONGEST_NAME} characters.")
        if len(ack.made.reason) > _LONGEST_NOTE:
            raise UserError(f"The note has over {_LONGEST_NOTE} characters. Shorten it.")
        if not (ack.made.who + ack.made.reason).isprintable():
            raise UserError("The name or the note has a control character. Leave it out.")
        if (ack.shelve or 0) > _LONGEST_SHELVING:
            raise UserError(f"An alarm can be shelved for {_LONGEST_SHELVING // DAY}d at most.")
        if ack.about:
            return
        if not alarm and name not in state.known:
            hint = did_you_mean(name, state.known | self._active.keys())
            raise UserError(f"{self._unit} has never had an alarm {name!r}.{hint}")
        if ack.shelve == 0 and name not in state.shelved:
            raise UserError(f"{name} is not shelved in {self._unit}.")
        if ack.shelve is None and not alarm:
            raise UserError(
                f"{name} has cleared in {self._unit}, so it needs no acknowledgement. To explain an "
                "exceedance or an outage afterwards, give `softsensor ack` its time with --at."
            )
        if ack.shelve is None and alarm and ack.raised not in (None, alarm.time):
            raise UserError(f"{name} has been raised anew meanwhile. Read it, and acknowledge that one.")

    def apply(self, ack: Ack) -> Acknowledgement:
        """After `check`. Given twice, it counts once."""
        name, made, state = ack.alarm, ack.made, self.state
        if ack.about:
            return self._publish(ack.as_note())
        if ack.shelve == 0:
            return self._unshelve(name, made)
        place = state.shelved if ack.shelve else state.acknowledged
        if not (name in place and (to_time(place[name].time), place[name].who) == (made.time, made.who)):
            until = made.time + ack.shelve if ack.shelve else None
            place[name] = self._record(name, "shelved" if ack.shelve else "acknowledged", made, until)
            self._outbox.notices.cancel(self._unit, name)
            self._save()
        return place[name]

    def end_lapsed_shelving(self) -> None:
        for name, own in list(self.state.shelved.items()):
            if own.until and to_time(own.until) <= (now := clock.now()):
                self._unshelve(name, Signature("", now, "Its time has run out."))

    def _unshelve(self, name: str, made: Signature) -> Acknowledgement:
        """An alarm that is still active asks for attention anew."""
        del self.state.shelved[name]
        if name in self._active:
            self.changed(self._active[name], afterwards=False)
        self._save()
        return self._record(name, "unshelved", made, None)

    def _record(
        self,
        name: str,
        action: Literal["acknowledged", "shelved", "unshelved"],
        made: Signature,
        until: int | None,
    ) -> Acknowledgement:
        raised = self._active[name].time if name in self._active else None
        end = None if until is None else to_datetime(until)
        return self._publish(
            Acknowledgement(to_datetime(made.time), name, action, made.who, made.reason, raised, end)
        )

    def _publish(self, own: Acknowledgement) -> Acknowledgement:
        self._outbox.add(self._unit, pack([own]))
        span = {"until": format_time(to_time(own.until))} if own.until else {}
        log.info(own.action.capitalize(), unit=self._unit, name=own.name, who=own.who, note=own.note, **span)
        return own

    def _save(self) -> None:
        self._store.put_note(NOTE + self._unit, self.state)
