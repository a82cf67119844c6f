"""One `--fault`: reading it, and injecting it into a stream of scans."""

import heapq
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import count
from random import Random

from simulator.faults.kinds import KINDS, Kind, Strike
from simulator.scans import Scan
from softsensor.domain.durations import parse_duration, parse_time
from softsensor.domain.errors import UserError, did_you_mean

MAX_COUNT = 200_000_000  # MQTT carries no larger payload


@dataclass(frozen=True)
class Fault:
    kind: Kind
    tags: frozenset[str]
    start: int
    length: int | None
    every: int | None
    timezone: str

    def inject(self, scans: Iterable[Scan], random: Random) -> Iterator[Scan]:
        """The scans as this fault leaves them, still in the order in which they are due."""
        delayed: list[tuple[int, int, Scan]] = []
        serial = count()
        struck = None
        for scan in scans:
            while delayed and delayed[0][0] <= scan.due:
                yield heapq.heappop(delayed)[2]
            stretch = self._stretch(scan.due)
            hit = {} if stretch is None else {tag: v for tag, v in scan.values.items() if tag in self.tags}
            spent = self.kind.count is not None and stretch == struck
            if not hit or spent or random.random() >= self.kind.share:
                yield scan
                continue
            if stretch != struck:
                struck = stretch
                strike = Strike(random, self.timezone, self.kind.by or 0, self.kind.count or 0)
            if len(hit) < len(scan.values):
                yield replace(scan, values={tag: v for tag, v in scan.values.items() if tag not in hit})
            for sent in self.kind.act(replace(scan, values=hit), strike):
                if sent.due > scan.due:
                    heapq.heappush(delayed, (sent.due, next(serial), sent))
                else:
                    yield sent
        yield from (scan for _, _, scan in sorted(delayed))

    def _stretch(self, time: int) -> int | None:
        """Which of the fault's repeats covers `time`, if any."""
        repeat, into = divmod(time - self.start, self.every) if self.every else (0, time - self.start)
        return repeat if time >= self.start and (self.length is None or into < self.length) else None


def parse_fault(text: str, names: Sequence[str], first: int, timezone: str, shift: int = 0) -> Fault:
    """`first` is the time of the first sample replayed; `shift` is what the replay adds to every time."""
    try:
        name, *pairs = shlex.split(text) or [""]
        if name not in KINDS:
            hint = did_you_mean(name, KINDS) or f" The faults are {', '.join(KINDS)}."
            raise ValueError(f"{name!r} is not a fault.{hint}")
        given = _keys(pairs, KINDS[name])
        length, every = (parse_duration(given[key]) if key in given else None for key in ("for", "every"))
        if every is not None and every <= (length or 0):
            raise ValueError("every= must be longer than for=")
        tags = _matching(given["tags"], names) if "tags" in given else frozenset(names)
        start = _start(given.get("at", "0s"), first, timezone) + shift
        return Fault(_sized(name, given), tags, start, length, every, timezone)
    except ValueError as error:
        message = str(error)
        raise UserError(f"--fault {text!r}: {message}{'' if message[-1] in '.?' else '.'}") from None


def _keys(pairs: Sequence[str], kind: Kind) -> dict[str, str]:
    own = [key for key in ("by", "count") if getattr(kind, key) is not None]
    known = ["tags", "at", "for", "every", "share", *own]
    given = dict(pair.partition("=")[::2] for pair in pairs)
    for key, value in given.items():
        if key not in known or not value:
            raise ValueError(f"{key!r} is not KEY=VALUE with one of the keys {', '.join(known)}")
    return given


def _sized(name: str, given: dict[str, str]) -> Kind:
    kind = KINDS[name]
    if "by" in given:
        backwards = given["by"].startswith("-") and name in ("clock", "jump")
        kind = replace(
            kind, by=-parse_duration(given["by"][1:]) if backwards else parse_duration(given["by"])
        )
    if "share" in given:
        kind = replace(kind, share=_number("share", given["share"], 1))
    if "count" in given:
        kind = replace(kind, count=int(_number("count", given["count"], MAX_COUNT)))
    return kind


def _number(key: str, text: str, most: int) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) <= most):
        raise ValueError(f"{key}={text} must be a number above 0 and at most {most}")
    return float(text)


def _start(text: str, first: int, timezone: str) -> int:
    try:
        return first + parse_duration(text)
    except ValueError:
        return parse_time(text, timezone)


def _matching(patterns: str, names: Sequence[str]) -> frozenset[str]:
    tags: set[str] = set()
    for pattern in [patterns] if patterns in names else patterns.split(","):
        matched = {name for name in names if name == pattern or fnmatchcase(name, pattern)}
        if not matched:
            raise ValueError(f"the history has no tag {pattern!r}.{did_you_mean(pattern, names)}")
        tags |= matched
    return frozenset(tags)
