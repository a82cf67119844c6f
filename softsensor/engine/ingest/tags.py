"""A unit's tags, each with a column number that never changes."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from softsensor.domain.samples import MAX_MAGNITUDE, MAX_TAGS, Floats, Ints
from softsensor.engine.spec import TagSpec, UnitSpec

UNKNOWN = -1
IGNORED = -2


class Tags:
    def __init__(self, spec: UnitSpec, names: Iterable[str] = ()) -> None:
        """`names` are those of a saved state, whose columns must stay where they are."""
        self._spec = spec
        self.names: list[str] = []
        self.specs: list[TagSpec] = []
        self.column: dict[str, int] = {}
        self.cadence, self.max_age = np.zeros((2, 0), np.int64)
        self.on_change, self.totaliser, self.stamped_at_end = np.zeros((3, 0), bool)
        self._low, self._high = np.zeros((2, 0))
        self._by_source: dict[str, int] = {}
        self._add([*dict.fromkeys([*names, *spec.targets, *spec.tags])])
        for name, tag in spec.tags.items():
            column = IGNORED if tag.role == "ignore" else self.column[name]
            self._by_source |= dict.fromkeys((name, *tag.sources), column)

    def __len__(self) -> int:
        return len(self.names)

    def resolve(self, sources: Sequence[str]) -> Ints:
        """Their columns."""
        return np.fromiter(map(self._by_source.get, sources, repeat(UNKNOWN)), np.intp, len(sources))

    def take_on(self, name: str) -> bool:
        """False when the unit has no room for another tag."""
        if len(self) >= MAX_TAGS:
            return False
        self._add([name])
        return True

    def bounded(self, tag: Ints, value: Floats) -> Floats:
        """The values, with those outside their tag's range missing."""
        return np.where((value < self._low.take(tag)) | (value > self._high.take(tag)), np.nan, value)

    def _add(self, names: list[str]) -> None:
        columns = {name: len(self) + offset for offset, name in enumerate(names)}
        self.column |= columns
        self._by_source |= columns
        self.names += names
        self.specs += (specs := [self._spec.tag(name) for name in names])
        self.cadence = np.append(self.cadence, [tag.cadence for tag in specs])
        self.max_age = np.append(self.max_age, [tag.max_age for tag in specs])
        self.on_change = np.append(self.on_change, [tag.on_change for tag in specs])
        self.totaliser = np.append(self.totaliser, [tag.role == "totaliser" for tag in specs])
        self.stamped_at_end = np.append(self.stamped_at_end, [tag.stamp == "end" for tag in specs])
        low, high = np.transpose([tag.range or (-MAX_MAGNITUDE, MAX_MAGNITUDE) for tag in specs])
        self._low, self._high = np.append(self._low, low), np.append(self._high, high)
