"""Every tag's mean in each step, and the model's inputs made from them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from softsensor.domain.conditions import Condition
from softsensor.domain.samples import Bools, Floats, Ints, Samples
from softsensor.engine.buckets import Buckets, by_stretch, mean_of
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts
from softsensor.engine.tags import Tags


def step_of(time: Ints, step: int) -> Ints:
    steps = time + (step - 1)
    steps //= step
    return steps


def last_where(mask: Bools) -> Ints:
    """Along the first axis, the latest row so far in which the mask is true; -1 before the first."""
    rows = np.arange(len(mask)).reshape(-1, *[1] * (mask.ndim - 1))
    return np.maximum.accumulate(np.where(mask, rows, -1))


def carry_forward(table: Floats, limit: Ints | int) -> Floats:
    """Fills each column's holes with its last value, for up to `limit` rows."""
    missing = np.isnan(table)
    if not missing.any():
        return table
    source = last_where(~missing)
    fresh = (source >= 0) & (np.arange(len(table))[:, None] - source <= limit)
    return np.where(fresh, np.take_along_axis(table, source, axis=0), np.nan)


class _Inputs(NamedTuple):
    columns: Ints
    hold: Ints  # steps
    totalisers: list[int]  # their places
    lead_in: int  # the steps before a row on which it may depend


class StepTable(Buckets):
    def __init__(self, spec: UnitSpec, tags: Tags, held: Parts) -> None:
        super().__init__(wide=True)
        self._spec, self._tags, self._held = spec, tags, held
        self._inputs: dict[tuple[str, ...], _Inputs] = {}
        # Several parts ask whether the unit ran, about the same steps and those that their readings describe.
        self._running_from, self._running = 0, np.zeros(0, bool)
        self._lag = max(map(spec.lag, spec.targets))

    def take(self, steps: Ints, samples: Samples) -> None:
        self.add(steps, samples.tag, samples.value, len(self._tags))
        self._running = self._running[:0]

    def step_means(self, start: int, stop: int, columns: Ints | None = None) -> Floats:
        """[steps, tags] for steps [start, stop)."""
        columns = np.arange(len(self._tags)) if columns is None else columns
        sums, counts = self.read(start, stop, len(self._tags))
        means = mean_of(sums.take(columns, axis=1), counts.take(columns, axis=1))
        for place in self._tags.on_change[columns].nonzero()[0]:
            edges = np.arange(start - 1, stop) * self._spec.step
            means[:, place] = mean_of(*self._held[self._tags.names[columns[place]]].integrate(edges))
        return means

    def inputs(self, names: Sequence[str], start: int, stop: int) -> Floats:
        """Step means with last values kept for `max_age`, and totalisers as their gain per step."""
        if (key := tuple(names)) not in self._inputs:
            self._inputs[key] = self._describe(names)
        columns, hold, totalisers, lead_in = self._inputs[key]
        table = self.step_means(start - lead_in, stop, columns)
        for place in totalisers:
            table[:, place] = _gains(table[:, place], int(hold[place]) + 1)
        return carry_forward(table, hold)[lead_in:]

    def running_at(self, steps: Ints) -> Bools:
        """A unit that does not say otherwise is running."""
        condition = self._spec.running_when
        return by_stretch(steps, partial(self._ran, condition)) if condition else np.ones(len(steps), bool)

    def _ran(self, condition: Condition, start: int, stop: int) -> Bools:
        if start < stop and not self._running_from <= start < stop <= self._running_from + len(self._running):
            self._running_from = start - self._lag - 1
            level = self.inputs([condition.tag], self._running_from, stop)[:, 0]
            self._running = condition.holds(level) | np.isnan(level)
        return self._running[start - self._running_from : stop - self._running_from]

    def _describe(self, names: Sequence[str]) -> _Inputs:
        tags = self._tags
        columns = np.array([tags.column[name] for name in names], int)
        hold = np.where(tags.on_change, 0, tags.max_age // self._spec.step)[columns]
        totalisers = [place for place, column in enumerate(columns) if tags.specs[column].role == "totaliser"]
        return _Inputs(columns, hold, totalisers, 2 * int(hold.max(initial=0)) + 1)


def _gains(total: Floats, longest: int) -> Floats:
    """A fall is a reset, and says nothing about the flow."""
    rows = np.flatnonzero(~np.isnan(total))
    gain, apart = np.diff(total[rows]), np.diff(rows)
    gains = np.full(len(total), np.nan)
    gains[rows[1:]] = np.where((gain >= 0) & (apart <= longest), gain / apart, np.nan)
    return gains
