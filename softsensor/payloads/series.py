"""Keeps Telegraf's series apart where they have the same fields.

A field names its tag until two series are seen to send it side by side. One that only follows another, as
after a new host name or batch number, is the same tag.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from softsensor.domain.durations import HOUR
from softsensor.domain.samples import MAX_TAGS
from softsensor.payloads.batch import Batch
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.values import Undecodable, to_number

Series = frozenset[tuple[str, str]]  # its tags, with its measurement and topic

_MEASUREMENT, _TOPIC = "\nmeasurement", "\ntopic"
_LAST_CHOICES = {_MEASUREMENT: 1, _TOPIC: 2, "host": 3}  # to name a series by: a container's host changes
_MOST_SERIES = 64  # that are followed for one name
_MOST_RULES = 8  # for one name


@dataclass(slots=True)
class _Run:
    """What one series has sent under one name."""

    first: int
    last: int
    value: Any
    spacing: int = 0

    def is_beside(self, own: "_Run | None", time: int, value: Any) -> bool:
        """Whether a sample of another series, which had sent `own`, shows that both run at once."""
        if time == self.last:
            return bool(value != self.value)  # or a redundant pair
        if time < self.last:
            return time > self.first
        return own is not None and own.last < self.last and time - own.last <= 1.5 * own.spacing


class SeriesNames:
    def __init__(self, keeper: Decoder) -> None:
        """By name, the memory of `keeper` has the series that has long had it alone, and the keys that tell
        series apart, each with the value under which the name stays as it is."""
        self._keeper = keeper
        self._runs: dict[str, dict[Series, _Run]] = {}

    def add_all(
        self, series: Series, names: list[str], times: list[int | None], values: list[Any], batch: Batch
    ) -> None:
        memory, clashes = self._keeper.memory, []
        for place, name in enumerate(names):
            rules = memory[name][1] if name in memory else ()
            while rules:
                labels = ((dict(series).get(key, "none"), kept) for key, kept in rules)
                if (label := next((own for own, kept in labels if own != kept), None)) is None:
                    break
                name = names[place] = f"{label}/{name}"
                rules = memory[name][1] if name in memory else ()
            time = times[place] or batch.arrival
            if len(rules) < _MOST_RULES and (rival := self._rival(name, series, time, values[place])):
                key = self._part(name, series, rival)
                labels_of = " and ".join(repr(dict(own).get(key, "none")[:50]) for own in (rival, series))
                batch.drop("same_fields", 1, f"{name[:100]!r} of {key.strip()[:50]} {labels_of}")
                clashes.append(place)
        for place in reversed(clashes):
            del names[place], times[place], values[place]
        batch.add_all(names, times, values)

    def _rival(self, name: str, series: Series, time: int, value: Any) -> Series | None:
        if (runs := self._runs.get(name)) is None:
            if len(self._runs) >= 2 * MAX_TAGS or len(name) > 500:
                return None
            runs = self._runs[name] = {}
        own = runs.get(series)
        if own and time <= own.last:  # repeated, or late
            return None
        if len(runs) > (own is not None) and _is_number(value):
            for other, run in runs.items():
                if run is not own and run.is_beside(own, time, value):
                    return other
        if not own:
            if len(runs) == _MOST_SERIES:
                del runs[min(runs, key=lambda each: runs[each].last)]
            runs[series] = _Run(time, time, value)
            return None
        if own.last - own.first < HOUR <= time - own.first:
            self._remember(name, series, self._keeper.memory.get(name, (None, []))[1])
        own.spacing, own.last, own.value = time - own.last, time, value
        return None

    def _part(self, name: str, *both: Series) -> str:
        """Gives the key that tells them apart. Of two that began together, neither keeps the name."""
        one, other = map(dict, both)
        keys = [key for key in one | other if one.get(key) != other.get(key)]
        key = min(keys, key=lambda key: (_LAST_CHOICES.get(key, 0), key))
        owner, rules = self._keeper.memory.get(name, (None, []))
        labels = [own.get(key, "none") for own in (one, other)]
        kept = owner and dict(owner).get(key, "none")
        self._remember(name, owner, [*rules, (key, kept if kept in labels else None)])
        del self._runs[name]
        return key

    def _remember(self, name: str, owner: Series | None, rules: list[tuple[str, str | None]]) -> None:
        self._keeper.memory[name], self._keeper.memory_changed = (owner, rules), True


def series_of(metric: dict[str, Any], topic: str) -> Series:
    tags = metric["tags"] if type(metric.get("tags")) is dict else {}
    own = sorted((key[:100], str(text)[:100]) for key, text in tags.items() if key.lower() != "quality")
    return _interned(((_MEASUREMENT, str(metric.get("name"))[:100]), (_TOPIC, topic[:100]), *own[:20]))


@lru_cache(maxsize=256)
def _interned(pairs: tuple[tuple[str, str], ...]) -> Series:
    """A series is looked up for each of its fields, which is quickest where it is the very same object."""
    return frozenset(pairs)


def _is_number(value: Any) -> bool:
    try:
        to_number(value)
    except Undecodable:
        return False
    return True
