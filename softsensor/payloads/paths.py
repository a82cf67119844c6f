"""Finding samples in any JSON, by paths such as `TagData.*.Values.*`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile
from typing import Any

from softsensor.payloads.batch import Batch
from softsensor.payloads.quality import not_bad
from softsensor.payloads.series import SeriesNames, series_of
from softsensor.payloads.values import Undecodable

_ABSENT: Any = object()
_NUMBER = re.compile(r"[-+.0-9eE]+")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

Levels = tuple[str, ...]  # of a path
Scopes = tuple[dict[str, Any], ...]  # the objects around a sample, innermost first


@dataclass(frozen=True)
class Shape:
    """One way of laying samples out. Of several paths, the first that leads somewhere counts."""

    each: str = ""  # leads to the samples; `*` is every item of a list or object; "" is the message itself
    value: Sequence[str] = ("value",)  # within a sample that is an object
    quality: Sequence[str] = ()  # within the innermost object
    time: Sequence[str] = ()  # within the innermost object, else those around it
    tag: Sequence[str] = ("{key}", "{topic}")  # text in which each {path} is looked up like `time`
    good: Callable[[Any], bool] = bool  # judges the quality, where there is one
    remark: Sequence[str] = ("quality", "Quality")  # without `quality`: where a sender may yet call it bad
    wrappers: Callable[[dict[str, Any]], Scopes] | None = None  # the objects around the value in a sample
    failed: bool = False  # it lists tags that could not be read
    timed: bool = False  # a sample without its time is refused, and never given that of its arrival
    markers: Sequence[str] = ()  # keys that tell this shape; default: where its paths start


class Reader:
    """Reads one shape. Its paths are split here, and not for each sample."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._each, self._naming = _levels(shape.each), Naming(shape.tag)
        self._value, self._quality, self._time = (
            [_levels(path) for path in paths]
            for paths in (shape.value, shape.quality or shape.remark, shape.time)
        )
        self._good = shape.good if shape.quality else not_bad
        # Samples may stand among the keys that describe them. A number under a remark's key is a sample.
        among = tuple(takewhile(lambda level: level != "*", self._each[-2::-1]))[::-1]
        times, qualities = (
            {p[-1] for p in paths if p[:-1] == among} for paths in (self._time, self._quality)
        )
        self._not_samples = times | qualities if shape.quality and not among else times
        self._not_if_text = qualities
        markers = shape.markers or ([shape.each] if shape.each else [*shape.value, *shape.quality])
        self._markers = {_levels(path)[0] for path in markers}

    def fits(self, message: dict[str, Any]) -> bool:
        return not message.keys().isdisjoint(self._markers)

    def read(self, message: dict[str, Any], topic: str, batch: Batch, names: SeriesNames | None) -> None:
        """A sample that is of no use is counted, and costs the others nothing."""
        shape, around, time, bad = self.shape, None, None, False
        for key, item, scopes in _walk(self._each, None, message, (message,)):
            if key in self._not_samples or (key in self._not_if_text and _is_text(item)):
                continue
            try:
                # "value" is what senders call a field for which they have no name.
                name = self._naming.name(scopes, None if key == "value" else key, topic)
                own = scopes[:1]
                if shape.wrappers and type(item) is dict:
                    own = shape.wrappers(item)
                    item, scopes = own[0], (*own, *scopes[1:])
                if scopes is not around:  # plain values in one object share their time and quality
                    if (stamp := _find(scopes, self._time)) is None and shape.timed:
                        raise Undecodable("bad_time")
                    time, around = batch.time(stamp), scopes
                    qualities = [_find((scope,), self._quality) for scope in own]
                    series = series_of(scopes[0], topic) if names else ()
                    bad = shape.failed or not all(each is None or self._good(each) for each in qualities)
                value = None if bad else item
                if type(value) is dict and (value := _find((item,), self._value, _ABSENT)) is _ABSENT:
                    raise Undecodable("wrong_shape")
                if names:
                    names.add(name, series, time, value, batch)
                else:
                    batch.add(name, time, value)
            except Undecodable as problem:
                batch.drop(str(problem), 1, f"{topic[:200]}: {key if key is not None else item!r:.200}")


class Naming:
    """Names a sample by the first of these templates in which every path leads to text or an integer."""

    def __init__(self, templates: Sequence[str]) -> None:
        self._templates = []
        for text in templates:
            lead, *rest = _PLACEHOLDER.split(text) if "{" in text else ("", text, "")
            parts = [
                (path, [_levels(path)], after) for path, after in zip(rest[::2], rest[1::2], strict=True)
            ]
            self._templates.append((lead, parts))

    def name(self, scopes: Scopes, key: str | None = None, topic: str = "") -> str:
        for name, parts in self._templates:
            for path, levels, after in parts:
                part = (path == "key" and key) or (path == "topic" and topic) or _find(scopes, levels)
                if type(part) not in (str, int):
                    break
                name += f"{part}{after}"
            else:
                return name
        raise Undecodable("bad_name")


def _is_text(item: Any) -> bool:
    return type(item) is str and not _NUMBER.fullmatch(item)


def _find(scopes: Scopes, paths: Sequence[Levels], default: Any = None) -> Any:
    """What the first path that leads somewhere leads to, in the first scope that has one."""
    for scope in scopes:
        for levels in paths:
            if levels[0] in scope and (node := reduce(_child, levels, scope)) is not _ABSENT:
                return node
    return default


def _walk(
    levels: Levels, key: str | None, node: Any, scopes: Scopes
) -> Iterator[tuple[str | None, Any, Scopes]]:
    """Each sample, with the last object key that a `*` stood for."""
    if not levels:
        yield key, node, scopes
    elif levels[0] != "*":
        if (child := _child(node, levels[0])) is not _ABSENT:
            yield from _walk(levels[1:], key, child, scopes)
    elif isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else ((key, item) for item in node):
            inner = (child, *scopes) if type(child) is dict else scopes
            yield from _walk(levels[1:], name, child, inner)
    elif node is not None:
        raise Undecodable("wrong_shape")


def _child(node: Any, level: str) -> Any:
    if type(node) is dict:
        return node.get(level, _ABSENT)
    listed = type(node) is list and level.isdecimal() and int(level) < len(node)
    return node[int(level)] if listed else _ABSENT


def _levels(path: str) -> Levels:
    """A dot that belongs to a key is written after a backslash."""
    return tuple(level.replace("\\.", ".") for level in re.split(r"(?<!\\)\.", path)) if path else ()
