"""Gathers what decoders find for one unit into samples."""

import math
import re
import struct
from array import array
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from softsensor.domain.samples import MAX_MAGNITUDE, MAX_TAGS, Samples
from softsensor.payloads.values import Stamps, Undecodable, to_number

_NAME = re.compile(r"[^\ud800-\udfff]{1,500}")  # half a surrogate pair cannot be written as UTF-8

OnDrop = Callable[[str, int, str], None]  # reason, count, example


@lru_cache(MAX_TAGS)
def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Undecodable("bad_name")
    return name


class Layout:
    """A scan's names, checked and numbered once for all the scans that have them."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.index = dict(zip(map(_checked, names), count()))
        self.tags = array("i", [*range(len(names))])
        self.pack = struct.Struct(f"{len(names)}d").pack


class Batch:
    def __init__(self, stamps: Stamps, drop: OnDrop) -> None:
        self.arrival, self.fresh = 0, True  # of the message being decoded
        self.drop = drop
        self._stamps = stamps
        self._last_names: tuple[str, ...] = ()
        self._empty()

    def _empty(self) -> None:
        self._index: dict[str, int] = {}
        self._scan_tags: dict[Layout, array[int]] = {}
        self._tags, self._times, self._values = array("i"), array("q"), array("d")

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
            if tag is None:
                tag = self._index[_checked(name)] = len(self._index)
        except Undecodable as problem:
            self.drop(
                str(problem), 1, f"{name[:100]!r} = {value if type(value) is str else type(value)!r:.100}"
            )
            return
        self._tags.append(tag)
        self._times.append(time)
        self._values.append(number)

    def add_scan(self, layout: Layout, time: int, values: Collection[float | None]) -> None:
        """Many tags at one time, already known to be numbers or None. Much faster than `add`."""
        try:
            packed = layout.pack(*values)
        except struct.error:
            packed = layout.pack(*[math.nan if value is None else value for value in values])
        tags = self._scan_tags.get(layout) or self._number(layout)
        self._tags += tags
        self._times += array("q", [time]) * len(tags)
        self._values.frombytes(packed)

    def take(self) -> Samples:
        """Empties the batch. While the names stay the same, so does the tuple that holds them."""
        if (names := tuple(self._index)) == self._last_names:
            names = self._last_names
        tag, time = np.frombuffer(self._tags, np.int32), np.frombuffer(self._times, np.int64)
        value = np.frombuffer(self._values)
        self._last_names = names
        self._empty()
        (absurd,) = (np.abs(value) >= MAX_MAGNITUDE).nonzero()
        if len(absurd):
            self.drop("absurd_value", len(absurd), f"{names[tag[absurd[0]]]!r} = {value[absurd[0]]:g}")
            value[absurd] = np.nan
        return Samples(names, tag, time, value)

    def _number(self, layout: Layout) -> "array[int]":
        if index := self._index:
            tags = array("i", [index.setdefault(name, len(index)) for name in layout.names])
        else:
            self._index, tags = layout.index.copy(), layout.tags
        self._scan_tags[layout] = tags
        return tags
