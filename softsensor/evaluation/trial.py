"""One model over the recent rows of a history, warmed up as the daemon would warm it up."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from softsensor.bundle.folder import Bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import DAY
from softsensor.domain.records import Estimate, Forecast, Residual
from softsensor.domain.samples import Samples
from softsensor.engine.handover import warm_from
from softsensor.evaluation.backtest import cut
from softsensor.evaluation.outages import Outage, OutageRunner
from softsensor.evaluation.records import RecordTables
from softsensor.history import History

_LEAD_IN = 2048  # steps that fill the windows, and show the analyser's usual behaviour
_FEWEST_OUTAGES, _MOST_OUTAGES = 10, 60


@dataclass(frozen=True)
class Trial:
    """The readings that describe [start, until] are scored."""

    unit: UnitSettings
    history: History
    start: int
    until: int

    @property
    def outage(self) -> int:
        """How long the analyser is hidden each time: a day, where the rows allow."""
        step = self.unit.step
        return max(min(DAY, (self.until - self.start) // _FEWEST_OUTAGES) // step, 1) * step

    def run(self, bundle: Bundle) -> dict[str, pd.DataFrame]:
        """By target and by time: `measured`, and the model's `estimate`, `outage`, `forecast`,
        `uncorrected`, `lower` and `upper`."""
        unit, step = self.unit, self.unit.step
        engine = engine_maker(unit, bundle, step_means=False)()
        warm = warm_from(engine.spec, unit.horizon, bundle.manifest.trained_until, self.start)
        engine.predict_from(warm)
        starts = range(-(-self.start // step) * step, self.until - self.outage + 1, self.outage)
        outages = {time: Outage(time, self.outage) for time in starts[:: len(starts) // _MOST_OUTAGES + 1]}
        records, runner, first = RecordTables(), OutageRunner(unit, bundle), warm - _LEAD_IN * step
        cuts = sorted({*outages, *range(first, self.until, _LEAD_IN * step)})
        for samples, through in cut(self._samples_from(first), cuts):
            made = engine.feed(samples) + engine.close_through(through)
            records.add(record for record in made if isinstance(record, Estimate | Forecast | Residual))
            runner.feed(samples, through)
            if through in outages:
                runner.begin(outages[through], engine.state())
        return {name: self._table(name, records, [*outages.values()]) for name in unit.targets}

    def _samples_from(self, first: int) -> Iterator[Samples]:
        """Of earlier times, only the state in which each tag that reports on change was left."""
        names, declared, states = self.history.names, self.unit.declared, dict[int, float]()
        held = np.array([name in declared and declared[name].on_change for name in names])
        for chunk in self.history.chunks():
            early = chunk[(chunk.time < first) & held[chunk.tag]]
            states |= zip(early.tag.tolist(), early.value.tolist(), strict=True)
            if len(later := chunk[chunk.time >= first]):
                yield Samples.from_rows((names[tag], first - 1, value) for tag, value in states.items())
                yield later
                states = {}

    def _table(self, name: str, records: RecordTables, outages: list[Outage]) -> pd.DataFrame:
        def by_time(tables: RecordTables, kind: str, *columns: str, lead: int | None = None) -> pd.DataFrame:
            return tables.frame(kind, name, ["time", *columns], lead).set_index("time")

        # A step may have a lab result as well as a reading.
        table = by_time(records, "residual", "measured").groupby("time").mean().loc[self.start : self.until]
        table = table.join(by_time(records, "estimate", "value", "uncorrected", "lower", "upper"))
        hidden = [by_time(outage.estimates, "estimate", "value") for outage in outages]
        return table.rename(columns={"value": "estimate"}).assign(
            outage=pd.concat(hidden)["value"] if hidden else np.nan,
            forecast=by_time(records, "forecast", "value", lead=self.unit.horizon)["value"],
        )
