"""What a history holds, tag by tag."""

from dataclasses import dataclass

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.history.reader import History

GAP_CADENCES = 3  # a longer wait for a sample is a gap
FLAT_SAMPLES = 30  # this many equal samples in a row are a flat stretch


@dataclass
class Summary:
    """Over good samples. Times and durations are milliseconds."""

    cadence: int
    count: int = 0
    total: float = 0
    min: float = np.inf
    max: float = -np.inf
    first: int = 0
    last: int = 0
    gaps: int = 0
    longest_gap: int = 0
    flat_stretches: int = 0
    longest_flat: int = 0
    # The run of equal values that the last sample is part of.
    _run_value: float = np.nan
    _run_start: int = 0
    _run_samples: int = 0

    def add(self, time: Ints, value: Floats) -> None:
        if not self.count:
            self.first = self.last = int(time[0])
        times = np.append(self.last, time)
        waits = np.diff(times)
        gaps = waits[waits > GAP_CADENCES * self.cadence]
        self.gaps += len(gaps)
        self.longest_gap = int(gaps.max(initial=self.longest_gap))
        self._add_runs(times, value)
        self.count += len(value)
        self.total += float(value.sum())
        self.min, self.max = float(value.min(initial=self.min)), float(value.max(initial=self.max))
        self.last = int(time[-1])

    def _add_runs(self, times: Ints, value: Floats) -> None:
        """`times` starts one sample before `value`."""
        changes = np.flatnonzero(value != np.append(self._run_value, value[:-1]))
        ends = np.append(changes, len(value))
        samples = ends - np.append(-self._run_samples, changes)
        starts = np.append(self._run_start, times[changes + 1])
        flat = samples >= FLAT_SAMPLES
        self.flat_stretches += int(flat.sum()) - (self._run_samples >= FLAT_SAMPLES)
        self.longest_flat = int((times[ends] - starts)[flat].max(initial=self.longest_flat))
        self._run_value, self._run_start, self._run_samples = value[-1], int(starts[-1]), int(samples[-1])


def summarise(history: History) -> dict[str, Summary]:
    summaries = {name: Summary(history.cadences[name]) for name in history.names}
    for chunk in history.chunks():
        order = np.argsort(chunk.tag.astype(np.int16), kind="stable")
        rows_by_tag = np.split(order, np.cumsum(np.bincount(chunk.tag)))
        for summary, rows in zip(summaries.values(), rows_by_tag, strict=False):
            if len(rows):
                summary.add(chunk.time[rows], chunk.value[rows])
    return summaries
