"""Every tag's mean in each step, and the model's inputs made from them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.buckets import Buckets, by_stretch, mean_of
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts
from softsensor.engine.tags import Tags


def step_of(time: Ints, step: int) -> Ints:
    return -(-time // step)


def last_where(mask: Bools) -> Ints:
    """Along the first axis, the latest row so far in which the mask is true; -1 before the first."""
    rows = np.arange(len(mask)).reshape(-1, *[1] * (mask.ndim - 1))
    return np.maximum.accumulate(np.where(mask, rows, -1))


def carry_forward(table: Floats, limit: Ints | int) -> Floats:
    """Fills each column's holes with its last value, for up to `limit` rows."""
    present = ~np.isnan(table)
    if present.all():
        return table
    source = last_where(present)
    fresh = (source >= 0) & (np.arange(len(table))[:, None] - source <= limit)
    return np.where(fresh, np.take_along_axis(table, source, axis=0), np.nan)


class StepTable(Buckets):
    def __init__(self, spec: UnitSpec, tags: Tags, held: Parts) -> None:
        super().__init__(wide=True)
        self._running: dict[bytes, Bools] = {}  # several parts ask about the same steps
        self._spec, self._tags, self._held = spec, tags, held

    def forget(self, before: int) -> None:
        """Called before any sample is added, which may change what was known."""
        super().forget(before)
        self._running.clear()

    def step_means(self, start: int, stop: int) -> Floats:
        """[steps, tags] for steps [start, stop)."""
        means = self.means(start, stop, len(self._tags))
        for column in np.flatnonzero(self._tags.on_change):
            edges = np.arange(start - 1, stop) * self._spec.step
            means[:, column] = mean_of(*self._held[self._tags.names[column]].integrate(edges))
        return means

    def inputs(self, names: Sequence[str], start: int, stop: int) -> Floats:
        """Step means with last values kept for `max_age`, and totalisers as their gain per step."""
        columns = [self._tags.column[name] for name in names]
        hold = np.where(self._tags.on_change, 0, self._tags.max_age // self._spec.step)[columns]
        lead_in = 2 * int(hold.max(initial=0)) + 1
        table = self.step_means(start - lead_in, stop)[:, columns]
        for place, column in enumerate(columns):
            if self._tags.specs[column].role == "totaliser":
                table[:, place] = _gains(table[:, place], int(hold[place]) + 1)
        return carry_forward(table, hold)[lead_in:]

    def running_at(self, steps: Ints) -> Bools:
        """A unit that does not say otherwise is running."""
        condition = self._spec.running_when
        if condition is None:
            return np.ones(len(steps), bool)
        key = steps.tobytes()
        if key not in self._running:
            level = by_stretch(steps, partial(self.inputs, [condition.tag]))[:, 0]
            self._running[key] = condition.holds(level) | np.isnan(level)
        return self._running[key]


def _gains(total: Floats, longest: int) -> Floats:
    """A fall is a reset, and says nothing about the flow."""
    rows = np.flatnonzero(~np.isnan(total))
    gain, apart = np.diff(total[rows]), np.diff(rows)
    gains = np.full(len(total), np.nan)
    gains[rows[1:]] = np.where((gain >= 0) & (apart <= longest), gain / apart, np.nan)
    return gains
