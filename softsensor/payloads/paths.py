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
        for key, item, scopes in _walk(_levels(self.each), None, message, (message,)):
            if key in self.time or key in self.quality:
                continue
            try:
                # "value" is what senders call a field for which they have no name.
                name = self.name(scopes, {"topic": topic} | ({} if key in (None, "value") else {"key": key}))
                stamp = _nearest(scopes, self.time)
                if stamp is None and self.timed:
                    raise Undecodable("bad_time")
                batch.add(name, batch.time(stamp), self._value(item, scopes[0]))
            except Undecodable as problem:
                batch.drop(str(problem), 1, f"{topic[:200]}: {key if key is not None else item!r:.200}")

    def name(self, scopes: Scopes, known: dict[str, str]) -> str:
        for template in self.tag:
            parts: list[Any] = list(_template(template))
            parts[1::2] = [known.get(path) or _nearest(scopes, (path,)) for path in parts[1::2]]
            if all(type(part) in (str, int) for part in parts):
                return "".join(map(str, parts))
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
            if (node := _child(node, level)) is ABSENT:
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
            yield from _walk(levels[1:], name, child, (child, *scopes) if isinstance(child, dict) else scopes)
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
def _template(text: str) -> tuple[str, ...]:
    """Text and paths in turn. Without braces, all of it is one path."""
    return tuple(_PLACEHOLDER.split(text)) if "{" in text else ("", text, "")
