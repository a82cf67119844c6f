"""Gathers what decoders find for one unit into samples."""

import re
import struct
from array import array
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from softsensor.domain.samples import MAX_MAGNITUDE, Samples
from softsensor.payloads.values import Stamps, Undecodable, to_number

MAX_NAME = 500  # characters
_NAME = re.compile(rf"[^\ud800-\udfff]{{1,{MAX_NAME}}}")  # half a surrogate pair cannot be written as UTF-8

OnDrop = Callable[[str, int, str], None]  # reason, count, example


class Batch:
    def __init__(self, stamps: Stamps, arrival: int, drop: OnDrop) -> None:
        self.arrival = arrival
        self.fresh = True  # of the message being decoded
        self.drop = drop
        self._stamps = stamps
        self._index: dict[str, int] = {}
        self._tags, self._times, self._values = array("i"), array("q"), array("d")
        self._scan_names: list[str] = []
        self._scan_tags = array("i")

    def time(self, stamp: Any) -> int:
        """The time that a payload gives; with None, its arrival time if that can be believed."""
        if type(stamp) is int and 10**11 <= stamp < 10**14:  # the usual case
            return stamp
        if stamp is not None:
            return self._stamps.read(stamp, self.arrival)
        if not self.fresh:
            raise Undecodable("stale_without_time")
        return self.arrival

    def add(self, name: str, time: int, value: Any) -> None:
        """None is bad quality. A useless name or value is counted, and costs its neighbours nothing."""
        try:
            number = value if type(value) is float and value == value else to_number(value)
            tag = self._index.get(name)
            self._tags.append(self._number(name) if tag is None else tag)
        except Undecodable as problem:
            self.drop(
                str(problem), 1, f"{name[:100]!r} = {value if type(value) is str else type(value)!r:.100}"
            )
            return
        self._times.append(time)
        self._values.append(number)

    def add_scan(self, time: int, values: Mapping[str, float | None]) -> None:
        """Many tags at one time, already known to be numbers or None. Much faster than `add`."""
        names = list(values)
        if names != self._scan_names:
            try:
                self._scan_names, self._scan_tags = names, array("i", map(self._number, names))
            except Undecodable:
                for name, value in values.items():
                    self.add(name, time, value)
                return
        self._tags += self._scan_tags
        self._times += array("q", [time]) * len(names)
        try:
            self._values.frombytes(struct.pack(f"{len(names)}d", *values.values()))
        except struct.error:  # there is a None
            self._values.extend(map(to_number, values.values()))

    def _number(self, name: str) -> int:
        if name not in self._index and not _NAME.fullmatch(name):
            raise Undecodable("bad_name")
        return self._index.setdefault(name, len(self._index))

    def samples(self) -> Samples:
        names, tag, value = tuple(self._index), np.array(self._tags, np.int32), np.array(self._values, float)
        absurd = np.flatnonzero(np.abs(value) >= MAX_MAGNITUDE)
        if len(absurd):
            self.drop("absurd_value", len(absurd), f"{names[tag[absurd[0]]]!r} = {value[absurd[0]]:g}")
            value[absurd] = np.nan
        return Samples(names, tag, np.array(self._times, np.int64), value)
