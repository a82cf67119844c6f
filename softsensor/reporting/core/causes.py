"""What people and alarms have said of a time, and the causes that 40 CFR 60.7(d) sorts it by."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from softsensor.domain.records import Acknowledgement, Alarm, moment_of
from softsensor.engine.alarms import spans_of
from softsensor.reporting.core.local import LocalTime

START_UP, CALIBRATION = "start-up or shutdown", "quality assurance calibration"
MONITOR, NOT_MONITOR = "monitor malfunction", "non-monitor malfunction"
OTHER, UNKNOWN = "other known causes", "unknown causes"
# By the word that a note or a mark's reason begins with.
OF_EXCESS = {"start-up": START_UP, "startup": START_UP, "shutdown": START_UP}
OF_EXCESS |= {"control": "control equipment problems", "process": "process problems"}
OF_DOWNTIME = {"monitor": MONITOR, "non-monitor": NOT_MONITOR, "calibration": CALIBRATION}
OF_EXCESS, OF_DOWNTIME = (words | {"other": OTHER, "unknown": UNKNOWN} for words in (OF_EXCESS, OF_DOWNTIME))


def named_in(texts: Iterable[str], categories: Mapping[str, str]) -> str | None:
    """Only "word: ..." counts, since "control room called" names no cause."""
    words = (text.partition(":")[0].strip().casefold() for text in texts)
    return next((categories[word] for word in words if word in categories), None)


class Episode(NamedTuple):
    """An alarm, from when it was raised to when it cleared."""

    raised: datetime
    cleared: datetime | None
    message: str
    notes: list[Acknowledgement]


class AlarmLog:
    def __init__(self, alarms: Iterable[Alarm], notes: Iterable[Acknowledgement], local: LocalTime) -> None:
        changes: defaultdict[str, dict[datetime, Alarm]] = defaultdict(dict)
        for alarm in alarms:  # a withdrawal bears the time of what it withdraws
            changes[alarm.name][alarm.time] = alarm
        said = defaultdict(list)
        self._afterwards: list[Acknowledgement] = []
        for note in notes:
            if note.action == "noted":
                self._afterwards.append(note)
            elif note.note and note.who:
                said[note.name, note.raised].append(note)
        self._episodes = {
            name: [
                Episode(
                    local.of(up.time), local.of(down.time) if down else None, up.message, said[name, up.time]
                )
                for up, down in spans_of(own)
            ]
            for name, own in changes.items()
        }

    def during(self, name: str, start: datetime, end: datetime) -> list[Episode]:
        """Those that were active at some time in (start, end]."""
        episodes = self._episodes.get(name, [])
        found = []
        for index in reversed(range(bisect_right(episodes, end, key=attrgetter("raised")))):
            if (cleared := episodes[index].cleared) and cleared <= start:
                break
            found.append(episodes[index])
        return found[::-1]

    def first_after(self, name: str, time: datetime) -> Episode | None:
        episodes = self._episodes.get(name, [])
        index = bisect_right(episodes, time, key=attrgetter("raised"))
        return episodes[index] if index < len(episodes) else None

    def notes(
        self, episodes: Iterable[Episode], names: Container[str], start: datetime, end: datetime
    ) -> list[str]:
        """Those of the episodes, and those given afterwards under `names` for a time in [start, end)."""
        found = [note for episode in episodes for note in episode.notes]
        found += [own for own in self._afterwards if own.name in names and start <= moment_of(own) < end]
        return [*dict.fromkeys(f"{note.note} ({note.who})" for note in found)]
