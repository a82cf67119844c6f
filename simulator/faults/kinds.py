"""The faults. Each turns the part of a scan that it hits into what is sent instead."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Raw

from simulator.scans import Scan
from softsensor.domain.durations import DAY, HOUR, MINUTE, SECOND, to_datetime

_TEN_YEARS = 3650 * DAY
_JUNK = (Raw(b"NaN"), Raw(b"Infinity"), 1e30, -1e30, "I/O Timeout", [1, 2], {"a": 1})
_GARBAGE = (
    b"connection lost",
    b"\xff\xfe\x00\x80",
    b'{"ts": 1780000000000, "values": {"O2": 6.',
    b'{"ts": "yesterday", "values": {"O2": 6.1}}',
    b'{"ts": 1780000000000, "values": 7}',
    b"[" * 2000 + b"]" * 2000,
)
_TAGS_IN_A_MESSAGE = 1000


@dataclass
class Strike:
    """One stretch of time in which a fault is active."""

    random: Random
    timezone: str
    by: int = 0
    count: int = 0
    last_values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Kind:
    act: Callable[[Scan, Strike], Iterable[Scan]]
    share: float = 1  # of the scans that it hits
    by: int | None = None
    count: int | None = None  # a kind that has one strikes once, at the start of its stretch
    json_only: bool = False


def _restamped(scan: Scan, by: int) -> Scan:
    return replace(scan, stamp=scan.stamp + by) if isinstance(scan.stamp, int) else scan


def _local_time(scan: Scan, strike: Strike) -> Iterator[Scan]:
    if isinstance(scan.stamp, int):
        moment = to_datetime(scan.stamp).astimezone(ZoneInfo(strike.timezone))
        scan = replace(scan, stamp=moment.replace(tzinfo=None).isoformat())
    yield scan


def _on_change(scan: Scan, strike: Strike) -> Iterator[Scan]:
    changed = {tag: value for tag, value in scan.values.items() if strike.last_values.get(tag) != value}
    strike.last_values |= changed
    if changed:
        yield replace(scan, values=changed)


def _stuck(scan: Scan, strike: Strike) -> Iterator[Scan]:
    yield replace(scan, values={tag: strike.last_values.setdefault(tag, v) for tag, v in scan.values.items()})


def _junk(scan: Scan, strike: Strike) -> Iterator[Scan]:
    tag = strike.random.choice(list(scan.values))
    yield replace(scan, values=scan.values | {tag: strike.random.choice(_JUNK)})


def _garbage(scan: Scan, strike: Strike) -> Iterator[Scan]:
    yield from (Scan(scan.due, None, {}, raw=raw) for raw in islice(cycle(_GARBAGE), strike.count))
    yield scan


def _unknown_tags(scan: Scan, strike: Strike) -> Iterator[Scan]:
    yield scan
    for first in range(0, strike.count, _TAGS_IN_A_MESSAGE):
        numbers = range(first, min(first + _TAGS_IN_A_MESSAGE, strike.count))
        yield replace(scan, values={f"unknown_{number}": 1.0 for number in numbers})


KINDS = {
    "duplicate": Kind(lambda scan, _: (scan, scan), share=0.1),
    "shuffle": Kind(lambda scan, s: [replace(scan, due=scan.due + s.random.randint(0, s.by))], by=MINUTE),
    "late": Kind(lambda scan, s: [replace(scan, due=scan.due + s.by)], by=2 * HOUR),
    "clock": Kind(lambda scan, s: [_restamped(scan, s.by)], by=2 * HOUR),
    "jump": Kind(lambda scan, s: [_restamped(scan, s.by)], by=_TEN_YEARS),
    "future": Kind(
        lambda scan, _: (scan, replace(scan, stamp=int(time.time()) * SECOND + _TEN_YEARS)), share=0.01
    ),
    "1970": Kind(lambda scan, s: (scan, replace(scan, stamp=s.random.randrange(DAY))), share=0.01),
    "local-time": Kind(_local_time, json_only=True),
    "untimed": Kind(lambda scan, _: [replace(scan, stamp=None)], json_only=True),
    "retain": Kind(lambda scan, _: [replace(scan, retain=True)]),
    "silence": Kind(lambda scan, _: ()),
    "on-change": Kind(_on_change),
    "stuck": Kind(_stuck),
    "bad": Kind(lambda scan, _: [replace(scan, values=dict.fromkeys(scan.values, math.nan))]),
    "junk": Kind(_junk, share=0.01, json_only=True),
    "garbage": Kind(_garbage, count=100_000),
    "huge": Kind(lambda scan, s: (Scan(scan.due, None, {}, raw=b"9" * s.count), scan), count=5_000_000),
    "unknown-tags": Kind(_unknown_tags, count=1_000_000),
}
