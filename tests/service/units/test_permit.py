"""A synthetic stack's rates, rolling limits and cap, through a real daemon and a backtest."""

import json

import pandas as pd
import pytest
from msgspec.structs import replace

from tests.engine.compliance.stack import same, stack
from tests.engine.rig import assert_same
from tests.service.site import in_process, unit
from tests.service.units.in_process import SETTINGS, Running, between, plant, with_readings

TARGET = """uom = "ppm"
convert = { oxygen = "O2", reference_oxygen = 15, air_oxygen = 20.9, each = "mean" }
rolling_limits = { "4h" = 41 }
mass = { flow = "flow", flow_uom = "scfm", limits = { "1h" = 70 }, yearly_cap = 350 }
f_factor = { fd = 8710, limits = { "1d" = 1 } }
"""
RAISED = "limit_exceeded_4h_rolling/NOx", "limit_exceeded_year_mass/NOx"


def by_hand(table):
    means = table.resample("h").mean()
    at_15, pounds = means.NOx * 5.9 / (20.9 - means.O2), 1.194e-7 * means.NOx
    return (
        at_15.rolling(4, min_periods=1).mean(),
        pounds * means.flow * 60,
        pounds * 8710 * 20.9 / (20.9 - means.O2),
    )


def test_rates_and_rolling_limits_reach_every_output_and_follow_a_mark(site):
    table = stack(6.1, start="2025-03-03T20:00")
    span_gas = slice("2025-03-03 22:20", "2025-03-03 22:29")
    table.loc[span_gas, "NOx"] += 900
    scans = [
        ("plant/a/scan", {"ts": time.isoformat(), "values": row.to_dict()}) for time, row in table.iterrows()
    ]

    def published(topic):
        last = {record["time"]: record for record in site.client.records(f"softsensor/a/{topic}/NOx")}
        return pd.DataFrame(last.values()).sort_values("time")[:6]

    influx = site.open_influx()
    site.configure(unit() + TARGET, influx=influx)
    daemon = site.run()
    site.send(daemon, scans[:200])
    daemon.kill()
    site.send(daemon.start(), scans[200:])
    rolling, pounds, per_heat = by_hand(table[:360])
    same(published("rolling/4h_rolling").value, rolling)
    same(published("average/1h")[["mass_rate", "lb_per_mmbtu"]].T, [pounds, per_heat])
    assert "4-hour rolling limit of 41" in site.alarm(RAISED[0]) and "cap of 350 lb" in site.alarm(RAISED[1])

    stretch = "--from", span_gas.start, "--until", "2025-03-03 22:30"
    in_process("mark", site.config, "--target", "NOx", *stretch, "--as", "invalid", "--reason", "span gas")
    site.drain(daemon, ("mqtt", "influxdb"))
    table.loc[span_gas, ["NOx", "O2"]] = None
    rolling, pounds, per_heat = by_hand(table[:360])
    same(published("rolling/4h_rolling")[["value", "revision"]].T, [rolling, [0, 0, 1, 1, 1, 1]])
    same(published("rolling/year_mass").value[:1], [pounds[:4].sum()])
    same(published("rolling/1d_lb_per_mmbtu").value[:1], [per_heat[:4].mean()])
    assert [site.alarm(name) for name in RAISED] == [False, False]
    stored = influx.query("SELECT value FROM rolling WHERE period = '4h_rolling'")
    same([row["value"] for row in stored[:6]], rolling)
    same([row["mass_rate"] for row in influx.query("SELECT mass_rate FROM average")[:6]], pounds)
    in_process("export", site.config, "--out", site.folder / "out")
    exported = pd.read_csv(site.folder / "out/rolling.csv").query("period == '1h_mass_rate'")
    same(exported.groupby("time").value.last()[:6], pounds)

    stretch = "--from", "2025-03-03 20:00", "--until", "2025-03-03 20:40"
    in_process("mark", site.config, "--target", "NOx", *stretch, "--as", "invalid", "--reason", "a leak")
    site.drain(daemon, ("mqtt", "influxdb"))
    for query in ("mass_rate FROM average", "value FROM rolling WHERE period = '1h_mass_rate'"):
        same([row[query.split()[0]] for row in influx.query(f"SELECT {query}")[:5]], pounds[1:])


def test_a_later_mark_gives_the_substitutes_and_totals_that_it_would_have_given_on_time(tmp_path):
    settings = SETTINGS + 'rolling_limits = { "3h" = 140, "2d" = 135 }\n'
    settings += 'mass = { flow = "air", flow_uom = "kNm3/h", yearly_cap = 20 }\n'
    rows = with_readings(plant(1500), 700, 790, lambda reading: 3 * reading)
    for name in ("late", "timely"):
        (tmp_path / name).mkdir()
    late, timely = (Running(tmp_path / name, settings) for name in ("late", "timely"))
    timely.mark(700, 790)
    timely.feed(rows)
    late.feed(between(rows, 0, 1450))
    late.mark(700, 790)
    late.rework()
    late.kill_and_start(settings)
    late.feed(between(rows, 1450, 1500))

    def last(site):
        windows = {(own.period, own.time): own for own in site.records("rolling")}
        return [
            replace(own, revision=0, reason=None) for own in (*windows.values(), *site.averages().values())
        ]

    assert sum(own.substituted_kg for own in timely.averages().values()) > 1
    assert_same(last(late), last(timely))
    assert late.unit.alarms.active.keys() == timely.unit.alarms.active.keys()


def test_a_backtest_counts_them(tmp_path):
    table = stack(6)
    table.rename_axis("time").to_csv(tmp_path / "history.csv")
    (tmp_path / "plant.toml").write_text(unit() + TARGET)
    in_process("backtest", tmp_path / "plant.toml", tmp_path / "history.csv", "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out/metrics.json").read_text())["targets"]["NOx"]
    rolling, pounds, _ = by_hand(table)
    assert found["mass"]["measured_kg"] == pytest.approx(pounds.sum() * 0.45359237)
    assert (found["rolling"]["4h_rolling"]["valid"], found["rolling"]["4h_rolling"]["highest"]) == (
        3,
        pytest.approx(rolling[3:].max()),
    )
