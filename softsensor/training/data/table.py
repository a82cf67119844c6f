"""The steps that a model is trained on, made by the same code that makes them live."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.ingest.release import Ingest, Release
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.steps.closing import Steps
from softsensor.engine.steps.readings import Readings
from softsensor.engine.tables.arrays import step_of
from softsensor.engine.validity.screening import Screening

MAX_CELLS = 50_000_000  # steps times tags; of a longer history, the newest part is kept


@dataclass(frozen=True)
class Table:
    """Rows are consecutive steps, except that a long gap is cut short. NaN is missing."""

    steps: Ints
    names: list[str]
    inputs: Floats  # [rows, names]
    target_names: list[str]
    targets: Floats  # [rows, targets]: believable readings, in the rows that they describe
    uncertainty: Floats  # of those; 0 where none is stated
    active: Bools  # the unit was running and not silent, and the period is not excluded

    def __len__(self) -> int:
        return len(self.steps)

    def columns(self, names: Sequence[str]) -> "Table":
        return replace(self, names=list(names), inputs=self.inputs[:, [self.names.index(n) for n in names]])

    def readings(self, spec: UnitSpec, rows: Ints) -> dict[str, Readings]:
        """Those from the first of these rows to the last, as they would come live."""
        span, found = slice(rows[0], rows[-1] + 1), {}
        for name, values, stated in zip(
            self.target_names, self.targets[span].T, self.uncertainty[span].T, strict=True
        ):
            read = ~np.isnan(values)
            steps, teaches = self.steps[span][read], read[read]
            at, none = steps + spec.lag(name), teaches[:0]
            found[name] = Readings(at, steps, values[read], stated[read], teaches, (), none, none)
        return found


def build_table(
    spec: UnitSpec,
    names: Sequence[str],
    chunks: Iterable[Samples],
    until: int,
    horizon: int,
    exclude: Sequence[tuple[int, int]],
) -> Table:
    """`names` must be among the spec's tags. Only samples stamped before `until` are looked at."""
    collector = _Collector(spec, names, horizon)
    for chunk in chunks:
        wanted = chunk[: int(np.searchsorted(chunk.time, until))]
        if len(wanted):
            collector.take(collector.ingest.feed(wanted))
            collector.take(collector.ingest.close_through(int(wanted.time[-1])))
        if len(wanted) < len(chunk):
            break
    table = collector.table()
    for start, stop in exclude:
        table.active[(table.steps * spec.step >= start) & ((table.steps - 1) * spec.step < stop - 1)] = False
    table.targets[~table.active] = np.nan
    return table


class _Collector:
    def __init__(self, spec: UnitSpec, names: Sequence[str], horizon: int) -> None:
        self._spec, self._names = spec, list(names)
        # Enough empty rows that no input is carried, and no label is found, across a gap.
        hold = max(spec.tag(name).max_age for name in names) // spec.step
        self._gap = hold + horizon + max(map(spec.lag, spec.targets)) + 2
        state, tags, alarms = schema.Unit(schema.Steps(spec.step)), Tags(spec), Alarms({})
        self.ingest = Ingest(spec, tags, (), state.ingest, alarms)
        self._screening = Screening(spec, tags, state.validity, self._gap)
        self._steps = Steps(spec, tags, self._screening, state.steps, alarms, names, self._gap)
        self._parts: list[tuple[Ints, Floats, Bools]] = []
        self._readings: dict[str, list[Readings]] = {name: [] for name in spec.targets}

    def take(self, releases: Iterable[Release]) -> None:
        for release in releases:
            self._steps.add(self._screening.judge(release))
            for closed in self._steps.close(release.closed, release.through):
                for name, came in closed.readings.items():
                    self._readings[name].append(came)
                if not len(closed.steps):
                    continue
                start = (
                    max(int(self._parts[-1][0][-1]) + 1, closed.origin) if self._parts else closed.steps[0]
                )
                steps = np.arange(start, closed.steps[-1] + 1)
                active = np.zeros(len(steps), bool)
                active[closed.steps - start] = closed.ran(closed.steps)
                self._parts.append((steps, closed.inputs[start - closed.origin :].copy(), active))
        while len(self._parts) > 1 and sum(part[1].size for part in self._parts) > MAX_CELLS:
            del self._parts[0]

    def table(self) -> Table:
        none = (np.zeros(0, np.int64), np.zeros((0, len(self._names))), np.zeros(0, bool))
        steps, inputs, active = map(np.concatenate, zip(none, *self._parts, strict=True))
        targets = np.full((len(steps), len(self._readings)), np.nan)
        uncertainty = np.zeros(targets.shape)
        for column, stated, (name, readings) in zip(
            targets.T, uncertainty.T, self._readings.items(), strict=True
        ):
            for came in readings:
                rows = np.searchsorted(steps, came.step).clip(max=len(steps) - 1)
                kept = came.teaches & (steps[rows] == came.step) if len(steps) else np.zeros(len(rows), bool)
                kept[list(came.results)] = False
                column[rows[kept]] = came.value[kept]
                for fault in came.faults:  # a stuck analyser is recognised only after a while
                    described = step_of(
                        np.array([fault.first, fault.last]) - self._spec.targets[name].delay, self._spec.step
                    )
                    column[slice(*np.searchsorted(steps, described + np.array([0, 1])))] = np.nan
            for came in readings:
                for place, first in came.results.items():
                    span = np.arange(*steps.searchsorted([first, came.step[place] + 1]))
                    if len(span := span[active[span]]):
                        row = span[_most_typical(inputs[span])]
                        column[row], stated[row] = came.value[place], came.uncertainty[place]
            # The model is to suit the analyser as it now reads, since its output gets the present factor.
            factors = self._spec.factors(name, steps)
            column *= factors / factors[-1:]
            stated *= factors / factors[-1:]
        return Table(steps, self._names, inputs, list(self._readings), targets, uncertainty, active)


def _most_typical(inputs: Floats) -> int:
    """The row that stands best for their mean, and so for a sample that was drawn over all of them."""
    values = np.ma.masked_invalid(inputs)
    return int((((values - values.mean(axis=0)) / values.std(axis=0)) ** 2).mean(axis=1).argmin())
