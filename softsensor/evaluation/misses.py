"""The stretches of a backtest in which the estimate was furthest off."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from softsensor.domain.durations import to_datetime
from softsensor.evaluation.summary import local
from softsensor.evaluation.tables import Table

WORST = 5


def worst_stretches(rows: pd.DataFrame) -> pd.DataFrame:
    """Runs of readings that are missed by over twice the mean error: the worst, and the longest.

    `rows` are estimates with `measured`. Each stretch is its worst row, with `first`, `last` and `readings`.
    """
    rows = rows.assign(miss=(rows["value"] - rows["measured"]).abs()).dropna(subset="miss")
    far = rows["miss"] > 2 * rows["miss"].mean()
    runs = rows[far].groupby((~far).cumsum()[far])
    found = rows.loc[runs["miss"].idxmax()].assign(
        first=runs["time"].min().to_numpy(),
        last=runs["time"].max().to_numpy(),
        readings=runs.size().to_numpy(),
    )
    found = found.sort_values("miss", ascending=False, kind="stable")
    longest = found["readings"].argmax() if len(found) else 0
    return found[(np.arange(len(found)) < WORST) | (np.arange(len(found)) == longest)]


def stretch_table(stretches: pd.DataFrame, timezone: str) -> Table:
    def cells() -> Iterator[list]:
        for own in stretches.itertuples():
            times = (local(to_datetime(time), timezone) for time in (own.time, own.first, own.last))
            yield [next(times), own.measured, own.value, own.status, own.readings, *times]

    columns = ["worst at", "reading", "estimate", "status", "readings", "from", "until"]
    note = "Runs of readings that were missed by over twice the mean error: the worst, and the longest."
    return Table("The worst stretches", columns, list(cells()), note)
