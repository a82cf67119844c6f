"""A stack's flow, at the times that a target's readings describe."""

import numpy as np

from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Floats, Samples
from softsensor.engine.compliance.slots import slot_length, weigh
from softsensor.engine.spec import CELL, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.tables.arrays import mean_of
from softsensor.engine.tables.blocks import Buckets
from softsensor.engine.validity.screening import Screening


class Flow:
    def __init__(
        self, spec: UnitSpec, name: str, delay: int, cells: schema.Cells, screening: Screening
    ) -> None:
        self._name, self._tag, self._delay, self._screening = name, spec.tag(name), delay, screening
        self._cells = Buckets(cells)
        self.cadence = CELL if self._tag.on_change else self._tag.cadence

    def add(self, samples: Samples) -> None:
        time = samples.time - (self._tag.stamp == "end")
        self._cells.add(time // CELL, np.zeros_like(time), samples.value)

    def read(self, start: int, stop: int, length: int, period: int | None) -> tuple[Floats, Floats]:
        """Each slot's mean while the unit ran, and the share of the slot for which that is known."""
        whole = period or length
        lead = -(-self._delay // whole) * whole
        first, last = (start - lead) // CELL, stop // CELL
        running = self._screening.running.in_cells(first, last)
        if self._tag.on_change:
            signal = self._screening.signals[self._name]
            level = mean_of(*self._screening.presence.integrate(signal, np.arange(first, last + 1) * CELL))
        else:
            own = max(slot_length(period or HOUR, self.cadence), length)
            sums, counts = self._cells.read(first, last)
            mean, weight = weigh(sums[:, 0] * running, counts[:, 0] * running, own, self.cadence, period)
            level = np.where(weight > 0, mean, np.nan).repeat(own // CELL)
        described = np.where(running, level, np.nan)[(lead - self._delay) // CELL :][: (stop - start) // CELL]
        cells = described.reshape(-1, length // CELL)
        known = (~np.isnan(cells)).sum(axis=1)
        return (np.nansum(cells, axis=1) / np.maximum(known, 1)).clip(0), known * CELL / length
