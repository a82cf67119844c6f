"""Hourly averages of the tags that are not targets."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from softsensor.domain.durations import HOUR, format_duration, to_datetime
from softsensor.domain.records import Average
from softsensor.domain.samples import Floats, Ints, Samples
from softsensor.engine.buckets import Buckets, mean_of
from softsensor.engine.periods import runs_of
from softsensor.engine.running import CELL
from softsensor.engine.slots import slot_length, weigh
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Parts, Stateful
from softsensor.engine.tags import Tags
from softsensor.engine.validity import by_share

_TAG_HOURS_AT_ONCE = 2048


class TagAverages(Stateful):
    SAVED = ("cells", "due", "revisions")

    def __init__(self, spec: UnitSpec, tags: Tags, held: Parts) -> None:
        self._spec, self._tags, self._held = spec, tags, held
        self.cells = Buckets(wide=True)
        self.due: dict[int, list[int]] = {}  # by hour: the columns with something new to report
        self.revisions: dict[int, dict[int, int]] = {}  # by hour and column: the last one sent

    def add(self, samples: Samples, cells: Ints, hours: list[int]) -> None:
        """`samples` are in the order of time, and lie in these cells and hours."""
        self.cells.add(cells, samples.tag, samples.value, len(self._tags))
        rows = pairwise([*np.searchsorted(samples.time, hours).tolist(), len(samples)])
        for hour, (first, stop) in zip(hours, rows, strict=True):
            columns = np.bincount(samples.tag[first:stop]).nonzero()[0]
            self._mark(hour, columns.tolist())
            for column in columns[self._tags.on_change[columns]].tolist():
                # A late value may be held into hours that are already out.
                for later in range(hour + HOUR, hour + HOUR + self._tags.specs[column].max_age, HOUR):
                    if later in self.revisions:
                        self._mark(later, [column])

    def report(self, until: int, fixed: Mapping[str, int]) -> Iterator[tuple[int, Average]]:
        """Those that end by `until`, and are new or have changed, each with its end. A tag's hours before
        its `fixed` time stay as they are."""
        tags, period, needed = self._tags, format_duration(HOUR), self._spec.averages.min_coverage
        due = sorted(hour for hour in self.due if hour + HOUR <= until)
        for hours in runs_of(due, HOUR, max(_TAG_HOURS_AT_ONCE // len(tags), 1)):
            held = set(np.flatnonzero(tags.on_change).tolist())
            for hour, means, shares in zip(
                hours, *(table.tolist() for table in self._means(hours)), strict=True
            ):
                revisions, moment = self.revisions.setdefault(hour, {}), to_datetime(hour)
                for column in sorted({*self.due.pop(hour), *(held - revisions.keys())}):
                    name, share = tags.names[column], shares[column]
                    if share and name not in self._spec.targets and hour >= fixed.get(name, hour):
                        revision = revisions[column] = revisions.get(column, -1) + 1
                        reason, uom = by_share(share, needed), tags.specs[column].uom
                        yield (
                            hour + HOUR,
                            Average(
                                moment,
                                period,
                                name,
                                means[column],
                                share,
                                not reason,
                                revision,
                                reason=reason,
                                uom=uom,
                            ),
                        )

    def compact(self, closed: int) -> None:
        """Only a revision reads the hours that are out."""
        self.cells.compact((closed - HOUR) // CELL)

    def forget(self, before: int) -> None:
        self.cells.forget(before // CELL)
        self.revisions = {hour: sent for hour, sent in self.revisions.items() if hour >= before}

    def _mark(self, hour: int, columns: list[int]) -> None:
        self.due[hour] = sorted({*self.due[hour], *columns}) if hour in self.due else columns

    def _means(self, hours: range) -> tuple[Floats, Floats]:
        """Means and coverages, [hours, tags]."""
        tags = self._tags
        sums, counts = self.cells.read(hours.start // CELL, hours.stop // CELL, len(tags))
        value, coverage = np.zeros((2, len(hours), len(tags)))
        for cadence in set(tags.cadence.tolist()):
            own = tags.cadence == cadence
            slots = weigh(sums[:, own], counts[:, own], slot_length(HOUR, cadence), cadence, HOUR)
            means, weights = (table.reshape(len(hours), -1, table.shape[1]) for table in slots)
            value[:, own], coverage[:, own] = (
                mean_of((means * weights).sum(axis=1), weights.sum(axis=1)),
                weights.mean(axis=1),
            )
        for column in np.flatnonzero(tags.on_change):
            integral, held = self._held[tags.names[column]].integrate(np.array([*hours, hours.stop]))
            value[:, column], coverage[:, column] = mean_of(integral, held), held / HOUR
        return value, coverage
