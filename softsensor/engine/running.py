"""Whether the unit ran, cell by cell, for as long as a late sample can ask."""

from typing import Any

import numpy as np

from softsensor.domain.durations import SECOND
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.buckets import Buckets, by_stretch, mean_of
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.steps import carry_forward

CELL = 30 * SECOND  # the finest slot of an average


class Running(Stateful):
    SAVED = ("tag", "cells")

    def __init__(self, spec: UnitSpec, held: Parts) -> None:
        self._spec, self._held = spec, held
        self.tag = spec.running_when.tag if spec.running_when else None
        self.cells = Buckets()

    def load(self, saved: dict[str, Any]) -> None:
        if saved["tag"] == self.tag:
            super().load(saved)

    def add(self, time: Ints, value: Floats) -> None:
        """`time` is in order. A mean that is stamped at its end has been moved back into its time."""
        self.cells.add(time // CELL, np.zeros_like(time), value)

    def in_cells(self, first: int, stop: int) -> Bools:
        """Unknown is running."""
        condition = self._spec.running_when
        if condition is None:
            return np.ones(stop - first, bool)
        tag = self._spec.tag(condition.tag)
        hold = tag.max_age // CELL
        if tag.on_change:
            level = mean_of(*self._held[condition.tag].integrate(np.arange(first, stop + 1) * CELL))
        elif tag.stamp == "end":
            level = carry_forward(self.cells.means(first, stop)[::-1], hold)[::-1, 0]
        else:
            level = carry_forward(self.cells.means(first - hold, stop), hold)[hold:, 0]
        return condition.holds(level) | np.isnan(level)

    def throughout(self, steps: Ints) -> Bools:
        """For steps that are too old for the table of steps."""
        ends = steps * self._spec.step
        began, ended = (
            by_stretch(time // CELL, self.in_cells) for time in (ends - self._spec.step + 1, ends)
        )
        return began & ended
