"""Gathers what decoders find for one unit into samples."""

import re
from array import array
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from softsensor.domain.references import Reference
from softsensor.domain.samples import MAX_MAGNITUDE, Floats, Samples
from softsensor.payloads.columns import FEW
from softsensor.payloads.values import Stamps, Undecodable, to_number

_NAME = re.compile(r"[^\ud800-\udfff]{1,500}")  # half a surrogate pair cannot be written as UTF-8

OnDrop = Callable[[str, int, str], None]  # reason, count, example


class Batch:
    def __init__(self, stamps: Stamps, drop: OnDrop, states: Iterable[str] = ()) -> None:
        """`states` name the tags whose latest message holds now, however old it is."""
        self.arrival, self.fresh = 0, True  # of the message being decoded
        self.drop = drop
        self._stamps = stamps
        self._state_times = dict.fromkeys(states, 0)  # the last that each was given
        self._checked: list[str] = []  # the names of the last scan, which the next one mostly repeats
        self._empty()

    def _empty(self) -> None:
        self._index: dict[str, int] = {}
        self.references: list[Reference] = []  # lab results, which are no samples
        self._state_rows: dict[str, int] = {}
        self._checked_tags: array[int] | None = None
        self._tags, self._times, self._values = array("i"), array("q"), array("d")

    def time(self, stamp: Any) -> int | None:
        """The time that a payload gives, if any."""
        return None if stamp is None else self._stamps.read(stamp, self.arrival)

    def own_time(self, stamp: Any) -> int:
        """Where a payload must give one."""
        return self._stamps.read(stamp, self.arrival)

    def now(self) -> int:
        """The message's arrival time, if that can stand for its own."""
        if not self.fresh:
            raise Undecodable("stale_without_time")
        return self.arrival

    def add(self, name: str, time: int | None, value: Any) -> None:
        """None is bad quality. A useless name or value is counted, and costs its neighbours nothing."""
        try:
            number = to_number(value)
            if not (name in self._index or _NAME.fullmatch(name)):
                raise Undecodable("bad_name")
            if time is None and name in self._state_rows:  # only the latest state has a place in time
                self._values[self._state_rows[name]] = number
                raise Undecodable("repeated" if self.fresh else "stale_without_time")
            if time is None:
                time = self._state_time(name) if name in self._state_times else self.now()
        except Undecodable as problem:
            self.drop(
                str(problem), 1, f"{name[:100]!r} = {value if type(value) is str else type(value)!r:.100}"
            )
            return
        self._tags.append(self._index.setdefault(name, len(self._index)))
        self._times.append(time)
        self._values.append(number)

    def add_all(self, names: list[str], times: list[int | None], values: list[Any]) -> None:
        """`add` for each, but all at once where nothing is wrong with any."""
        numbers = None if len(names) < FEW or not all(times) else _numbers(values)
        if numbers is None or (tags := self._tags_of(names)) is None:
            for name, time, value in zip(names, times, values, strict=True):
                self.add(name, time, value)
        else:
            self._tags.extend(tags)
            self._times.frombytes(np.fromiter(times, np.int64, len(times)).tobytes())
            self._values.frombytes(numbers.tobytes())

    def _tags_of(self, names: list[str]) -> "array[int] | None":
        """None if one is no name."""
        index = self._index
        if names != self._checked:
            if not all(map(_NAME.fullmatch, set(names).difference(index))):
                return None
            self._checked, self._checked_tags = names, None
        if self._checked_tags is None:
            self._checked_tags = array("i", [index.setdefault(name, len(index)) for name in self._checked])
        return self._checked_tags

    def _state_time(self, name: str) -> int:
        """Later than its last, as of two samples with one stamp the first would stand."""
        self._state_times[name] = max(self.arrival, self._state_times[name] + 1)
        self._state_rows[name] = len(self._values)
        return self._state_times[name]

    def take(self) -> Samples:
        """Empties the batch."""
        tag, time = np.frombuffer(self._tags, np.int32), np.frombuffer(self._times, np.int64)
        names, value = tuple(self._index), np.frombuffer(self._values)
        self._empty()
        (absurd,) = (np.abs(value) >= MAX_MAGNITUDE).nonzero()
        if len(absurd):
            self.drop("absurd_value", len(absurd), f"{names[tag[absurd[0]]]!r} = {value[absurd[0]]:g}")
            value[absurd] = np.nan
        return Samples(names, tag, time, value)


def _numbers(values: list[Any]) -> Floats | None:
    """As `to_number` reads them, where that is as `float` does."""
    try:
        numbers = np.fromiter(values, float, len(values))
    except (TypeError, ValueError, OverflowError):  # words, or beyond a float
        return None
    missing = np.count_nonzero(np.isnan(numbers))
    return None if missing and missing != values.count(None) else numbers
