"""Gathers what decoders find for one unit into samples."""

import re
from array import array
from collections.abc import Callable, Iterable
from math import fsum, isfinite
from typing import Any

import numpy as np

from softsensor.domain.references import Reference
from softsensor.domain.samples import MAX_MAGNITUDE, Samples
from softsensor.payloads.values import Stamps, Undecodable, to_number

_NAME = re.compile(r"[^\ud800-\udfff]{1,500}")  # half a surrogate pair cannot be written as UTF-8
_FEW = 3  # values, which are quicker one by one

OnDrop = Callable[[str, int, str], None]  # reason, count, example


class Batch:
    def __init__(self, stamps: Stamps, drop: OnDrop, states: Iterable[str] = ()) -> None:
        """`states` name the tags whose latest message holds now, however old it is."""
        self.arrival, self.fresh = 0, True  # of the message being decoded
        self.drop = drop
        self._stamps = stamps
        self._state_times = dict.fromkeys(states, 0)  # the last that each was given
        self._empty()

    def _empty(self) -> None:
        self._index: dict[str, int] = {}
        self.references: list[Reference] = []  # lab results, which are no samples
        self._state_rows: dict[str, int] = {}
        self._tags, self._times, self._values = array("i"), array("q"), array("d")

    def time(self, stamp: Any) -> int | None:
        """The time that a payload gives, if any."""
        return None if stamp is None else self._stamps.read(stamp, self.arrival)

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

    def add_scan(self, time: int | None, values: dict[str, Any]) -> None:
        """`add` for each, but all at once where nothing is wrong with any."""
        index = self._index
        if time is None or len(values) < _FEW or not _all_sound(values, index):
            for name, value in values.items():
                self.add(name, time, value)
        else:
            self._tags.fromlist([index.setdefault(name, len(index)) for name in values])
            self._times.extend(array("q", [time]) * len(values))
            self._values.fromlist([*values.values()])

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


def _all_sound(values: dict[str, Any], checked: dict[str, int]) -> bool:
    try:
        return isfinite(fsum(values.values())) and all(map(_NAME.fullmatch, values.keys() - checked.keys()))
    except (TypeError, ValueError, OverflowError):  # null, text, or beyond a float
        return False
