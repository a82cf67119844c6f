"""A synthetic stack, as a table that pandas can work the expected values out of."""

import numpy as np
import pandas as pd

from softsensor.domain.durations import parse_time
from softsensor.domain.samples import Samples
from tests.engine.rig import of


def stack(hours, every="1min", start="2025-03-14T00:00", seed=0):
    """NOx and O2 are wet and in ppm and %, and the flow is wet too. They move together, as with load."""
    index = pd.date_range(
        start, periods=pd.Timedelta(hours=hours) // pd.Timedelta(every), freq=every, tz="UTC"
    )
    random, swing = np.random.default_rng(seed), np.sin(np.arange(len(index)) / 7)
    levels = {
        "NOx": (80, 15),
        "O2": (8, -2),
        "H2O": (14, 1),
        "CO2": (9, 1),
        "flow": (9e4, 1e4),
        "load": (50, 5),
    }
    columns = {
        tag: mean + size * (swing + random.normal(0, 0.3, len(index))) for tag, (mean, size) in levels.items()
    }
    return pd.DataFrame(columns | {"CAL": 0.0}, index)


def rows(table):
    return [
        (tag, parse_time(time.isoformat()), value)
        for time, *values in table.itertuples()
        for tag, value in zip(table, values, strict=True)
        if value == value
    ]


def run(unit, table, finish=True):
    times = table.index.as_unit("ms").asi8
    return unit.feed(Samples.from_table(tuple(table), times, table.to_numpy())) + (
        unit.finish() if finish else []
    )


def last_revisions(records, period, kind="average"):
    """NOx's records as a table by start. Each revision must follow the one before."""
    last = {}
    for record in of(records, kind, period=period, **{"tag" if kind == "average" else "target": "NOx"}):
        assert record.revision == (last[record.time].revision + 1 if record.time in last else 0)
        last[record.time] = record
    fields = next(iter(last.values())).__struct_fields__
    table = pd.DataFrame([[getattr(own, name) for name in fields] for own in last.values()], columns=fields)
    return table.set_index("time").sort_index()


def changes(records, name):
    return [(alarm.time.strftime("%m-%d %H:%M"), alarm.active) for alarm in of(records, "alarm", name=name)]


def same(found, expected):
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), rtol=1e-6, atol=1e-9)
