"""Finding samples in any JSON, by paths such as `TagData.*.Values.*`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from softsensor.payloads.batch import Batch
from softsensor.payloads.values import Undecodable

ABSENT: Any = object()
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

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
    failed: bool = False  # it lists tags that could not be read
    timed: bool = False  # a sample without its time is refused, and never given that of its arrival
    markers: Sequence[str] = ()  # keys that tell this shape; default: where its paths start

    def fits(self, message: dict[str, Any]) -> bool:
        paths = self.markers or ([self.each] if self.each else [*self.value, *self.quality])
        return any(_levels(path)[0] in message for path in paths)

    def read(self, message: dict[str, Any], topic: str, batch: Batch) -> None:
        """A sample that is of no use is counted, and costs the others nothing."""
        around, stamp = None, None
        for key, item, scopes in _walk(_levels(self.each), None, message, (message,)):
            if key in self.time or key in self.quality:
                continue
            try:
                # "value" is what senders call a field for which they have no name.
                name = self._name(scopes, topic, None if key == "value" else key)
                if scopes is not around:  # plain values in one object share their time
                    around, stamp = scopes, _nearest(scopes, self.time)
                if stamp is None and self.timed:
                    raise Undecodable("bad_time")
                batch.add(name, batch.time(stamp), self._value(item, scopes[0]))
            except Undecodable as problem:
                batch.drop(str(problem), 1, f"{topic[:200]}: {key if key is not None else item!r:.200}")

    def _name(self, scopes: Scopes, topic: str, key: str | None) -> str:
        if key and self.tag[0] == "{key}":  # the usual case
            return key
        return self.name(scopes, {"topic": topic, "key": key or ""})

    def name(self, scopes: Scopes, known: dict[str, str]) -> str:
        for template in self.tag:
            name, parts = _template(template)
            for path, text in parts:
                part = known.get(path) or _nearest(scopes, (path,))
                if type(part) not in (str, int):
                    break
                name += f"{part}{text}"
            else:
                return name
        raise Undecodable("bad_name")

    def _value(self, item: Any, innermost: dict[str, Any]) -> Any:
        quality = find(innermost, self.quality)
        if self.failed or (quality is not ABSENT and quality is not None and not self.good(quality)):
            return None
        value = find(item, self.value) if isinstance(item, dict) else item
        if value is ABSENT:
            raise Undecodable("wrong_shape")
        return value


def find(root: Any, paths: Sequence[str]) -> Any:
    for path in paths:
        node = root
        for level in _levels(path):
            if (node := node.get(level, ABSENT) if type(node) is dict else _child(node, level)) is ABSENT:
                break
        else:
            return node
    return ABSENT


def _nearest(scopes: Scopes, paths: Sequence[str]) -> Any:
    for scope in scopes:
        if (found := find(scope, paths)) is not ABSENT:
            return found
    return None


def _walk(
    levels: Sequence[str], key: str | None, node: Any, scopes: Scopes
) -> Iterator[tuple[str | None, Any, Scopes]]:
    """Each sample, with the last object key that a `*` stood for."""
    if not levels:
        yield key, node, scopes
    elif levels[0] != "*":
        if (child := _child(node, levels[0])) is not ABSENT:
            yield from _walk(levels[1:], key, child, scopes)
    elif isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else ((key, item) for item in node):
            inner = (child, *scopes) if isinstance(child, dict) else scopes
            if len(levels) == 1:  # spares a generator for each sample
                yield name, child, inner
            else:
                yield from _walk(levels[1:], name, child, inner)
    elif node is not None:
        raise Undecodable("wrong_shape")


def _child(node: Any, level: str) -> Any:
    if isinstance(node, dict):
        return node.get(level, ABSENT)
    listed = isinstance(node, list) and level.isdecimal() and int(level) < len(node)
    return node[int(level)] if listed else ABSENT


@cache
def _levels(path: str) -> tuple[str, ...]:
    """A dot that belongs to a key is written after a backslash."""
    return tuple(level.replace("\\.", ".") for level in re.split(r"(?<!\\)\.", path)) if path else ()


@cache
def _template(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The leading text, and each path with the text after it. Without braces, all of it is one path."""
    lead, *rest = _PLACEHOLDER.split(text) if "{" in text else ("", text, "")
    return lead, list(zip(rest[::2], rest[1::2], strict=True))
