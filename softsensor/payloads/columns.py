"""Samples that are laid out alike, as one sample whose values are columns, to be read in one go."""

from collections.abc import Callable, Sequence
from typing import Any

FEW = 6  # samples, which are quicker one by one


class Unlike(Exception):
    """These samples have to be read one by one."""


class Column(list[Any]):
    """What the samples have under one key, where they differ. It holds neither objects nor lists."""

    kinds: set[type]

    def __bool__(self) -> bool:
        raise Unlike  # no choice can be made for all of them


def as_one(items: Sequence[Any]) -> Any:
    """What they all are, or else a Column. Objects must have the same keys, in one order."""
    first, column = items[0], Column(items)
    column.kinds = set(map(type, items))
    if column.kinds == {dict} and len(set(map(tuple, items))) == 1:
        return merged(items)
    if dict in column.kinds or list in column.kinds:
        raise Unlike
    return first if len(column.kinds) == 1 and items[-1] == first and len(set(items)) == 1 else column


def merged(objects: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """`as_one`, where they are known to have the same keys."""
    return dict(zip(objects[0], map(as_one, zip(*map(dict.values, objects), strict=True)), strict=True))


def for_each(function: Callable[[Any], Any], item: Any) -> Any:
    """Its result, or those for a Column, whose equal values share one call."""
    if type(item) is not Column:
        if type(item) is dict and _has_column(item):
            raise Unlike
        return function(item)
    if len(item.kinds) > 1:  # true equals 1
        return as_one([*map(function, item)])
    results = {own: function(own) for own in dict.fromkeys(item)}
    return as_one([*map(results.get, item)])


def spread(item: Any, count: int) -> list[Any]:
    """A value for each sample."""
    return item.copy() if type(item) is Column else [item] * count


def _has_column(item: Any) -> bool:
    return type(item) is Column or (type(item) is dict and any(map(_has_column, item.values())))
