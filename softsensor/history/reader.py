"""A unit's history files as samples in time order."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_time
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.samples import Samples


class History:
    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table
        self.names = tuple(table.columns)
        self.first, self.last = int(table.index[0]), int(table.index[-1])
        self.cadences = {name: int(np.median(np.diff(table[name].dropna().index))) for name in self.names}
        self.rejected: dict[str, int] = {}
        self.notes: list[str] = []

    def chunks(self) -> Iterator[Samples]:
        for start in range(0, len(self._table), 4096):
            rows = self._table.iloc[start : start + 4096]
            yield Samples.from_table(self.names, rows.index.to_numpy(), rows.to_numpy(float))


def open_history(paths: Sequence[Path], unit: UnitSettings) -> History:
    table = pd.concat([pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig") for path in paths])
    if unit.history.start and unit.history.interval:
        time = parse_time(unit.history.start, unit.timezone) + unit.history.interval * np.arange(len(table))
        table = table.drop(columns="time", errors="ignore")
    else:
        time = pd.DatetimeIndex(pd.to_datetime(table.pop(table.columns[0]), utc=True)).as_unit("ms").asi8
    table = table.apply(pd.to_numeric, errors="coerce").set_axis(time).groupby(level=0).first()
    table = table.rename(columns={s: name for name, tag in unit.declared.items() for s in tag.source})
    for name in unit.declared:
        if name not in table:
            raise UserError(f"No history file has the tag {name!r}.{did_you_mean(name, table.columns)}")
    return History(table)
