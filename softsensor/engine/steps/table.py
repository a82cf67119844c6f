"""Every tag's mean in each step, and the model's inputs made from them."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from softsensor.domain.durations import to_datetime
from softsensor.domain.records import StepMeans
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.state import schema
from softsensor.engine.tables.arrays import by_stretch, carry_forward, mean_of
from softsensor.engine.tables.blocks import Buckets
from softsensor.engine.tables.sample_and_hold import SampleAndHold


class StepTable(Buckets):
    def __init__(self, tags: Tags, state: schema.Steps, signals: Mapping[str, SampleAndHold]) -> None:
        super().__init__(state.means, wide=True)
        self._step, self._tags, self._signals = state.length, tags, signals

    def step_means(self, start: int, stop: int, columns: Ints | None = None) -> Floats:
        """[steps, tags] for steps [start, stop)."""
        columns = np.arange(len(self._tags)) if columns is None else columns
        means = self.means(start, stop, columns)
        for place in self._tags.on_change[columns].nonzero()[0]:
            edges = np.arange(start - 1, stop) * self._step
            means[:, place] = mean_of(*self._signals[self._tags.names[columns[place]]].integrate(edges))
        return means

    def inputs(self, names: Sequence[str], start: int, stop: int) -> Floats:
        """Step means with last values kept for `max_age`, and totalisers as their gain per step."""
        tags = self._tags
        columns = np.array([tags.column[name] for name in names], int)
        hold = np.where(tags.on_change[columns], 0, tags.max_age[columns] // self._step)
        lead_in = 2 * int(hold.max(initial=0)) + 1
        table = self.step_means(start - lead_in, stop, columns)
        for place in tags.totaliser[columns].nonzero()[0]:
            table[:, place] = _gains(table[:, place], int(hold[place]) + 1)
        return carry_forward(table, hold)[lead_in:]

    def means_at(self, steps: Ints) -> Floats:
        return by_stretch(steps, self.step_means)

    def records(self, steps: Ints, table: Floats) -> list[StepMeans]:
        """`table` has their means."""
        times, present = (steps * self._step).tolist(), (~np.isnan(table)).tolist()
        return [
            StepMeans(to_datetime(time), dict(compress(zip(self._tags.names, means, strict=True), known)))
            for time, means, known in zip(times, table.tolist(), present, strict=True)
        ]


def _gains(total: Floats, longest: int) -> Floats:
    """A fall is a reset, and says nothing about the flow."""
    rows = np.flatnonzero(~np.isnan(total))
    gain, apart = np.diff(total[rows]), np.diff(rows)
    gains = np.full(len(total), np.nan)
    gains[rows[1:]] = np.where((gain >= 0) & (apart <= longest), gain / apart, np.nan)
    return gains
