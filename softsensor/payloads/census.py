"""What was heard on a unit's topics, beside what the unit needs."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import near_miss
from softsensor.domain.samples import MAX_TAGS, Samples

_KEPT = 200  # samples of each tag, for its cadence


@dataclass
class Heard:
    count: int = 0
    bad: int = 0
    clashes: int = 0  # other values for the time just seen
    last: float = np.nan
    times: deque[int] = field(default_factory=lambda: deque(maxlen=_KEPT))
    stamped: bool = False  # it has times of its own

    def add(self, time: int, value: float, arrival: int) -> None:
        if self.times and time == self.times[-1] != arrival and abs(value - self.last) > 0:
            self.clashes += 1
        self.count += 1
        self.bad += value != value
        self.last = value
        self.times.append(time)
        self.stamped |= time != arrival

    @property
    def cadence(self) -> float | None:
        spacings = np.diff(np.unique(self.times))
        return float(np.median(spacings)) if len(spacings) else None


class Census:
    def __init__(self, unit: UnitSettings, inputs: Iterable[str] = ()) -> None:
        """`inputs` are the bundle's."""
        self.heard: dict[str, Heard] = {}  # under configured names
        self.uncounted = 0  # samples of tags beyond a unit's limit
        declared = unit.declared
        used = unit.expected
        self.needed = {name: declared[name].source if name in declared else [] for name in (*used, *inputs)}
        self._names = {source: name for name, tag in declared.items() for source in tag.source}

    def add(self, samples: Samples, arrival: int) -> None:
        names = [self._names.get(source, source) for source in samples.names]
        rows = zip(samples.tag.tolist(), samples.time.tolist(), samples.value.tolist(), strict=True)
        for tag, time, value in rows:
            name = names[tag]
            if name not in self.heard:
                if len(self.heard) >= MAX_TAGS and name not in self.needed:
                    self.uncounted += 1
                    continue
                self.heard[name] = Heard()
            self.heard[name].add(time, value, arrival)

    @property
    def matched(self) -> list[str]:
        return [name for name in self.needed if name in self.heard]

    @property
    def missing(self) -> list[str]:
        return [name for name in self.needed if name not in self.heard]

    @property
    def unknown(self) -> list[str]:
        return sorted(self.heard.keys() - self.needed.keys())

    def near_miss(self, name: str) -> str:
        heard = near_miss([name, *self.needed[name]], self.unknown)
        return f" Did you mean {heard!r}?" if heard else ""
