"""A unit's history on its grid, with what its settings say of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softsensor.advice.moves import Moves, find_moves
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Bools, Floats, Ints

_LONGEST_RESPONSE = 12 * HOUR


@dataclass(frozen=True)
class Study:
    """Rows are consecutive steps, except that a long gap may be cut short. NaN is missing."""

    unit: UnitSettings
    time: Ints
    tags: Mapping[str, Floats]  # the process tags
    gases: Mapping[str, Floats]  # believed readings of a running unit, in the rows that they describe
    running: Bools

    @property
    def reach(self) -> int:
        """How many steps a response may last."""
        return max(min(len(self.time) // 10, max(_LONGEST_RESPONSE // self.unit.step, 48)), 4)

    @property
    def brief_reach(self) -> int:
        """For what a loop or an operator does about a change."""
        return max(self.reach // 8, 4)

    @property
    def settings(self) -> list[str]:
        """The controls, and what they are moved by."""
        named = (each for name, control in self.unit.controls.items() for each in (name, control.moved_by))
        return [*dict.fromkeys(filter(None, named))]

    @property
    def in_loops(self) -> list[str]:
        """The controls that people change through another tag. Their own values are only a result."""
        return [
            name
            for name, moves in self.moves.items()
            if moves.count and self.unit.controls[name].moved_by != name
        ]

    @cached_property
    def moves(self) -> dict[str, Moves]:
        """By control, those of its `moved_by`."""
        controls = self.unit.controls.items()
        return {name: find_moves(self.tags[each.moved_by]) for name, each in controls if each.moved_by}

    @property
    def doubts(self) -> list[str]:
        """A wrong unit misplaces a step test, and a few false values shrink a gain."""
        found = []
        for name, control in self.unit.controls.items():
            (low, high), values = control.range, self.while_running(name)
            if len(values) and max(low - values.min(), values.max() - high) > high - low:
                found.append(
                    f"{self.unit.label(name)} went from {values.min():g} to {values.max():g}, far outside "
                    f"its range of {low:g} to {high:g}. Check its unit, or keep false values out with the "
                    "tag's own range."
                )
        return found

    def while_running(self, name: str) -> Floats:
        values = self.tags[name][self.running]
        return values[~np.isnan(values)]

    def covered(self, name: str) -> tuple[float, float] | None:
        """The values that the tag had, without the odd spike."""
        values = self.while_running(name)
        if not len(values):
            return None
        low, high = np.quantile(values, [0.001, 0.999])
        return float(f"{low:.5g}"), float(f"{high:.5g}")
