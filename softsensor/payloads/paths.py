"""Finding samples in any JSON, by paths such as `TagData.*.Values.*`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby, takewhile
from typing import Any

from softsensor.payloads.batch import Batch
from softsensor.payloads.columns import FEW, Column, Unlike, as_one, for_each, merged, spread
from softsensor.payloads.quality import not_bad
from softsensor.payloads.series import SeriesNames, series_of
from softsensor.payloads.values import Undecodable

_ABSENT: Any = object()
_NUMBER = re.compile(r"[-+.0-9eE]+")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

Levels = tuple[str, ...]  # of a path
Scopes = tuple[dict[str, Any], ...]  # the objects around a sample, innermost first
# Samples side by side: for each the last object key that a `*` stood for, they, and the objects around them.
_Group = tuple[list[Any], list[Any], Scopes]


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
        self._read_alone = {*times, *qualities, "value", ""}
        markers = shape.markers or ([shape.each] if shape.each else [*shape.value, *shape.quality])
        self._markers = {_levels(path)[0] for path in markers}

    def fits(self, message: dict[str, Any]) -> bool:
        return not message.keys().isdisjoint(self._markers)

    def read(self, message: dict[str, Any], topic: str, batch: Batch, names: SeriesNames | None) -> None:
        """A sample that is of no use is counted, and costs the others nothing."""
        for keys, items, scopes in self._runs(message):
            add = partial(self._add, scopes, topic, batch, names)
            if len(items) >= FEW:
                try:
                    add(as_one(keys), merged(items) if type(items[0]) is dict else as_one(items), len(items))
                    continue
                except (Unlike, Undecodable, RecursionError):
                    pass
            for key, item in zip(keys, items, strict=True):
                if key in self._not_samples or (key in self._not_if_text and _is_text(item)):
                    continue
                try:
                    add(key, item, 1)
                except Undecodable as problem:
                    batch.drop(str(problem), 1, f"{topic[:200]}: {key if key is not None else item!r:.200}")

    def _runs(self, message: dict[str, Any]) -> Iterator[_Group]:
        """Samples in a row that have the same keys, or none."""
        for keys, items, scopes in _walk(self._each, None, message, (message,)):
            layouts: list[Any] = [tuple(item) if type(item) is dict else None for item in items]
            if not self._read_alone.isdisjoint(keys):
                layouts = [
                    object() if k in self._read_alone else own for k, own in zip(keys, layouts, strict=True)
                ]
            stop = 0
            for _, run in groupby(layouts):
                start, stop = stop, stop + len([*run])
                yield keys[start:stop], items[start:stop], scopes

    def _add(
        self,
        scopes: Scopes,
        topic: str,
        batch: Batch,
        names: SeriesNames | None,
        key: Any,
        item: Any,
        count: int,
    ) -> None:
        """One sample, or so many `as_one`."""
        shape, is_object = self.shape, type(item) is dict
        if is_object and self._each[-1:] == ("*",):
            scopes = (item, *scopes)
        # "value" is what senders call a field for which they have no name.
        name, own = self._naming.name(scopes, None if key == "value" else key, topic), scopes[:1]
        if shape.wrappers and is_object:
            own = shape.wrappers(item)
            item, scopes = own[0], (*own, *scopes[1:])
        time = for_each(batch.own_time if shape.timed else batch.time, _find(scopes, self._time))
        value = None if shape.failed else _find((item,), self._value, _ABSENT) if is_object else item
        for scope in own:
            if (quality := _find((scope,), self._quality)) is not None:
                value = _if_good(for_each(self._is_good, quality), value)
        if value is _ABSENT:
            raise Undecodable("wrong_shape")
        if names and is_object and count > 1:  # each is a series of its own
            raise Unlike
        columns = spread(name, count), spread(time, count), spread(value, count)
        if names:
            names.add_all(series_of(scopes[0], topic), *columns, batch)
        else:
            batch.add_all(*columns)

    def _is_good(self, quality: Any) -> bool:
        return quality is None or self._good(quality)


class Naming:
    """Names a sample by the first of these templates in which every path leads to text or an integer."""

    def __init__(self, templates: Sequence[str]) -> None:
        self._templates: list[tuple[Any, list[tuple[str, list[Levels], str]]]] = []
        for text in templates:
            lead, *rest = _PLACEHOLDER.split(text) if "{" in text else ("", text, "")
            parts = [
                (path, [_levels(path)], after) for path, after in zip(rest[::2], rest[1::2], strict=True)
            ]
            self._templates.append((lead, parts))

    def name(self, scopes: Scopes, key: Any = None, topic: str = "") -> Any:
        """A Column, if that is what a path leads to."""
        for name, parts in self._templates:
            for path, levels, after in parts:
                part: Any = key if path == "key" else topic if path == "topic" else None
                if part in (None, ""):
                    part = _find(scopes, levels)
                if type(part) is Column:
                    name = _joined(name, part, after)
                elif type(part) not in (str, int):
                    break
                else:
                    name = (
                        f"{name}{part}{after}" if type(name) is str else _joined("", name, f"{part}{after}")
                    )
            else:
                return name
        raise Undecodable("bad_name")


def _joined(leads: Any, parts: Column, after: str) -> Any:
    if not parts.kinds <= {str, int}:
        raise Unlike
    if leads == after == "" and parts.kinds == {str}:
        return parts
    return as_one(
        [f"{lead}{part}{after}" for lead, part in zip(spread(leads, len(parts)), parts, strict=True)]
    )


def _if_good(good: Any, value: Any) -> Any:
    if type(good) is type(value) is Column:
        return as_one([own if is_good else None for is_good, own in zip(good, value, strict=True)])
    return value if good else None


def _is_text(item: Any) -> bool:
    return type(item) is str and not _NUMBER.fullmatch(item)


def _find(scopes: Scopes, paths: Sequence[Levels], default: Any = None) -> Any:
    """What the first path that leads somewhere leads to, in the first scope that has one."""
    for scope in scopes:
        for levels in paths:
            if levels[0] in scope and (node := reduce(_child, levels, scope)) is not _ABSENT:
                return node
    return default


def _walk(levels: Levels, key: str | None, node: Any, scopes: Scopes) -> Iterator[_Group]:
    if not levels:
        yield [key], [node], scopes
    elif levels[0] != "*":
        if (child := _child(node, levels[0])) is not _ABSENT:
            yield from _walk(levels[1:], key, child, scopes)
    elif isinstance(node, dict | list):
        keys, children = ([*node], [*node.values()]) if isinstance(node, dict) else ([key] * len(node), node)
        if len(levels) == 1:
            yield keys, children, scopes
            return
        for name, child in zip(keys, children, strict=True):
            yield from _walk(levels[1:], name, child, (child, *scopes) if type(child) is dict else scopes)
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
