"""Compares what a daemon has published with a backtest's files."""

import json

import numpy as np
import pandas as pd

FILES = {
    "estimate": ("estimates.csv", ["target", "time"]),
    "forecast": ("forecasts.csv", ["target", "issued", "lead"]),
    "average": ("averages.csv", ["tag", "period", "time"]),
    "outlook": ("outlooks.csv", ["target", "period", "time"]),
    "hurst": ("hurst.csv", ["target", "time"]),
    "residual": ("residuals.csv", ["target", "time"]),
}


def from_mqtt(client, under):
    """A table for each kind. A record may have come twice, but only with the same bytes."""
    rows = {kind: [] for kind in FILES}
    for topic, payload in dict.fromkeys(client.messages):
        kind = topic.removeprefix(under).split("/")[0]
        if topic.startswith(under) and kind in rows:
            record = json.loads(payload)
            rows[kind] += [record | point for point in record.pop("points", [{}])]
    tables = {kind: pd.DataFrame(found) for kind, found in rows.items()}
    for kind, table in tables.items():
        identity = FILES[kind][1] + ["revision"] * (kind == "average")
        assert table.empty or not table.duplicated(identity).any(), f"{kind}: two versions of one record"
    return tables


def from_influx(influx):
    tables = {kind: pd.DataFrame(influx.query(f"SELECT * FROM {kind}")) for kind in FILES}
    for table in tables.values():
        if not table.empty:
            table["time"] = pd.to_datetime(table["time"], unit="ms").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
        if "lead" in table:
            table["lead"] = table["lead"].astype(int)
    return tables


def assert_equals_backtest(tables, results, nulls_arrive=True):
    """Every record of the backtest is there with the same fields, and no other since its start.

    Gives the number of rows and the largest difference, by kind.
    """
    metrics = json.loads((results / "metrics.json").read_text())
    start, end = pd.Timestamp(metrics["start"]), pd.Timestamp(metrics["end"])
    found = {}
    for kind, (name, key) in FILES.items():
        expected = pd.read_csv(results / name)
        if not nulls_arrive and kind == "hurst":  # a line of InfluxDB needs a field
            expected = expected.dropna(subset="value")
        expected, live = (_comparable(table, kind, start, end) for table in (expected, tables[kind]))
        if expected.empty and live.empty:
            continue
        assert live[key].to_numpy().tolist() == expected[key].to_numpy().tolist(), kind
        largest = 0.0
        for column in expected.columns.difference([*key, "revision"]):
            wanted, got = expected[column], live.get(column, pd.Series(np.nan, live.index))
            if pd.api.types.is_float_dtype(wanted) and wanted.notna().any():
                np.testing.assert_allclose(got.astype(float), wanted, 1e-4, 1e-3, err_msg=f"{kind} {column}")
                largest = max(largest, (got.astype(float) - wanted).abs().max())
            else:
                assert _plain(got) == _plain(wanted), f"{kind} {column}"
        found[kind] = len(expected), float(largest)
    return found


def _plain(column):
    return ["" if pd.isna(cell) else cell for cell in column]


def _comparable(table, kind, start, end):
    """Without the lead-in, and without the averages that are still open at the end."""
    if table.empty:
        return table
    key = FILES[kind][1]
    time = pd.to_datetime(table["issued" if kind == "forecast" else "time"])
    if kind == "average":
        table = table[
            (time >= start) & (time + pd.to_timedelta(table["period"].str.replace("m", "min")) <= end)
        ]
        table = table.sort_values("revision", kind="stable").drop_duplicates(key, keep="last")
    else:
        table = table[time >= start]
    return table.sort_values(key).reset_index(drop=True)
