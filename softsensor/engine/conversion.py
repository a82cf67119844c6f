"""Readings as a permit states them: by mass, dry, and at a reference O2.

Readings are converted as they enter, so networks learn the converted value. Estimates then need no O2 or
water reading, which an analyser outage takes away too, and every result and limit has the same unit.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from softsensor.domain.samples import Floats

MAX_WATER = 60.0  # % by volume; no flue gas is wetter, and the factor diverges at 100


@dataclass(frozen=True)
class Oxygen:
    tag: str
    reference: float
    air: float = 21.0
    wet: bool = False
    ceiling: float = 19.0
    capped: bool = False  # above the ceiling: use the ceiling, instead of voiding the reading


@dataclass(frozen=True)
class Conversion:
    factor: float = 1.0
    water: str | float | None = None  # a tag, or a constant
    wet: bool = False
    oxygen: Oxygen | None = None

    @property
    def tags(self) -> list[str]:
        needed = (self.water, self.oxygen and self.oxygen.tag)
        return [name for name in needed if isinstance(name, str)]

    def apply(self, readings: Floats, beside: Mapping[str, Floats]) -> Floats:
        """`beside` has each of `tags` at the readings' times. NaN where a reading cannot be converted."""
        water = np.asarray(beside[self.water] if isinstance(self.water, str) else self.water or 0.0)
        drying = 100 / (100 - np.where((water >= 0) & (water <= MAX_WATER), water, np.nan))
        converted = readings * self.factor * (drying if self.wet else 1.0)
        if oxygen := self.oxygen:
            level = np.maximum(beside[oxygen.tag], 0) * (drying if oxygen.wet else 1.0)
            level = np.where(level > oxygen.ceiling, oxygen.ceiling if oxygen.capped else np.nan, level)
            converted = converted * (oxygen.air - oxygen.reference) / (oxygen.air - level)
        return converted
