"""From samples to the three files. All plants but the incinerator are synthetic."""

import json
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

from softsensor.domain.durations import to_time
from softsensor.domain.marks import Mark, Signature
from softsensor.service.units.handling import Ack
from tests.service.units.in_process import BUNDLE, SETTINGS, Running, at, plant, with_readings

UNIT = '[units.a]\ntopics = "#"\n'
TEXTS = ["=1+1", '=HYPERLINK("http://x","y")', "{=A1}", "<r><t>x</t></r>", "http://x", "007", "<b>&amp;\x07"]


def read(folder):
    return json.loads((Path(folder) / "report.json").read_text())


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def backtest(command, tmp_path, settings, history):
    (tmp_path / "plant.toml").write_text(UNIT + settings)
    history.to_csv(tmp_path / "history.csv", index_label="time")
    command("backtest", "plant.toml", "history.csv", "--out", "records")


def test_the_real_incinerator_equals_a_calculation_from_its_files(command, tmp_path, shared):
    paths = sorted(shared.glob("data/incinerator/*.csv"))
    settings = 'step = "1m"\ntimezone = "Asia/Seoul"\naverages.preset = "eu-waste"\n'
    (tmp_path / "plant.toml").write_text(UNIT + settings + "targets.43.limits = { 30m = 57, 24h = 49.5 }")
    command("backtest", "plant.toml", *paths, "--out", "records")
    command(
        "report",
        "plant.toml",
        "--records",
        "records",
        "--from",
        "2025-09-16",
        "--until",
        "2025-09-18",
        "--out",
        "r",
    )
    nox = read("r")["targets"]["43"]

    rows = pd.concat(pd.read_csv(path, index_col=0, parse_dates=True, dtype=str) for path in paths)
    rows = rows[["43", "46"]].apply(pd.to_numeric, errors="coerce").set_axis(pd.to_datetime(rows.index))
    on_air = ((rows["46"] > 19) & (rows["43"] < 5)).resample("30min").sum() > 0
    slots = rows["43"].resample("30s")
    weights = (slots.count() / 2).clip(upper=1)  # at 12 s, a slot is due two readings
    means = ((slots.mean() * weights).resample("30min").sum() / weights.resample("30min").sum())[~on_air]
    assert on_air.sum() == 12

    def local(times):
        return [f"{time:%Y-%m-%dT%H:%M:%S}+09:00" for time in times]

    [outage] = nox["outages"]
    first, last = on_air.index[on_air][[0, -1]]
    assert [outage["start"], outage["end"]] == local([first, last + pd.Timedelta("30min")])
    assert (outage["lost_hours"], outage["cause"]) == (6, "the analyser samples air")
    assert (nox["operating_hours"], nox["availability"]) == (48, approx(1 - on_air.mean()))
    measured = {own["start"]: own["value"] for own in nox["periods"]["30m"] if own["state"] == "measured"}
    assert measured == approx(dict(zip(local(means.index), means, strict=True)))
    days = means.resample("1D").mean()
    assert [own["value"] for own in nox["periods"]["24h"]] == approx(days.tolist())
    expected = [(start, "30m", True) for start in local(means.index[means > 57])]
    expected += [(start, "24h", False) for start in local(days.index[days > 49.5])]  # that day is lost
    listed = [(own["start"], own["period"], own["valid"]) for own in nox["exceedances"]]
    assert sorted(listed) == sorted(expected) and len(expected) == 4


@pytest.mark.parametrize(("month", "hours", "day", "its_hours"), [(3, 743, 30, 23), (10, 745, 26, 25)])
def test_a_month_in_which_the_clocks_change(command, tmp_path, month, hours, day, its_hours):
    times = pd.date_range(f"2025-{month - 1}-27", f"2025-{month + 1}-02", freq="1h", tz="Europe/Berlin")
    nox = pd.Series(np.random.default_rng(0).normal(100, 5, len(times)), times)
    settings = 'step = "1h"\ntimezone = "Europe/Berlin"\ntargets.NOx.limits = { 24h = 200 }\n'
    settings += 'targets.NOx.mass = { flow = "flow", flow_uom = "Nm3/h" }'
    backtest(
        command, tmp_path, settings, pd.DataFrame({"NOx": nox, "flow": 50_000 + 100 * nox}).tz_convert("UTC")
    )
    command("report", "plant.toml", "--records", "records", "--month", f"2025-{month:02}", "--out", "r")
    found, inside = read("r")["targets"]["NOx"], nox[times.month == month]
    assert (found["operating_hours"], found["unrecorded_hours"], found["availability"]) == (hours, 0, 1)
    assert [own["start"] for own in found["periods"]["1h"]] == [time.isoformat() for time in inside.index]
    assert [own["mean"] for own in found["days"]] == approx(inside.groupby(inside.index.day).mean().tolist())
    assert found["days"][day - 1]["operating_hours"] == its_hours
    assert found["mass_kg"] == approx((inside * (50_000 + 100 * inside)).sum() / 1e6)
    sheet = pd.read_excel("r/report.xlsx", "1 NOx 1h", engine="openpyxl")
    in_utc = sheet["start"] - pd.to_timedelta(sheet["utc_offset"], "h")
    assert in_utc.dt.round("s").tolist() == inside.index.tz_convert(None).tolist()
    command("report", "plant.toml", "--records", "records", "--day", f"2025-{month:02}-{day}", "--out", "r")
    assert len(read("r")["targets"]["NOx"]["periods"]["1h"]) == its_hours


def test_a_published_stack_test_holds_through_a_us_report(command, tmp_path):
    """43.2 ppm at 4.2 % O2, Fd 8991 and 5780 dscfm: 15.3 ppm at 15 % O2, 0.0580 lb/MMBtu and 1.79 lb/h."""
    settings = """
    step = "1m"
    timezone = "America/Chicago"
    running_when = "flow > 100"
    averages.preset = "us-quarter-hours"
    [units.a.targets.NOx]
    uom = "ppm"
    invalid_when = ["AIT1_CAL == 1", "local == 1"]
    convert = { oxygen = "O2", reference_oxygen = 15, air_oxygen = 20.9 }
    mass = { flow = "flow", flow_uom = "scfm", limits = { 1h = 1.78 }, yearly_cap = 100 }
    f_factor.fd = 8991
    rolling_limits = { 4h = 25 }
    """
    times = pd.date_range("2025-03-14", periods=7 * 60, freq="1min")
    history = pd.DataFrame({"NOx": 43.2, "O2": 4.2, "flow": 5780.0, "AIT1_CAL": 0, "local": 0}, times)
    history.loc[times.hour == 4, "AIT1_CAL"] = history.loc[times.hour == 5, "local"] = 1
    history.loc[times >= "2025-03-14 06:30", "flow"] = 0
    backtest(command, tmp_path, settings, history)
    printed = command("report", "plant.toml", "--records", "records", "--day", "2025-03-14", "--out", "r")
    nox = read("r")["targets"]["NOx"]
    hour = nox["periods"]["1h"][0]
    assert (round(hour["value"], 1), round(hour["lb_per_mmbtu"], 4), round(hour["mass_rate"], 2)) == (
        15.3,
        0.058,
        1.79,
    )
    pounds = 4.5 * 1.194e-7 * 43.2 * 5780 * 60
    assert (nox["operating_hours"], nox["availability"]) == (6.5, approx(4.5 / 6.5))
    assert nox["mass_kg"] == approx(pounds * 0.45359237) and "leaves out 2 operating hours" in printed
    assert {own["key"]: own["found"] for own in nox["rules"]} == {
        "4h_rolling": 0,
        "1h_mass_rate": 5,
        "year_mass": approx(pounds),
        "excess_emissions": approx(100 * 4.5 / 6.5),
        "monitor_downtime": approx(100 * 2 / 6.5),
    }
    assert [(own["category"], own["cause"], own["lost_hours"]) for own in nox["outages"]] == [
        ("quality assurance calibration", "AIT1_CAL == 1 held", 1),
        ("other known causes", "local == 1 held", 1),
    ]
    assert f">{pounds:.4g}<" in Path("r/report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """A unit that has left the configuration. Its second hour was high, and its fourth is marked."""
    folder = tmp_path_factory.mktemp("ran")
    head = ", ".join(f"{json.dumps(text)} = {json.dumps(text)}" for text in TEXTS)
    running = Running(folder / "state", f"report_head = {{ {head} }}\n{SETTINGS}label = '{TEXTS[0]}'")
    rows = with_readings(plant(310), 60, 120, lambda value: value + 30)
    half = next(index for index, row in enumerate(rows) if row[1] > at(130))
    running.feed(rows[:half])
    with running.outbox.transaction():
        running.unit.alarms.handling.apply(
            Ack("a", "limit_exceeded_1h/NOx", Signature("-B", 2**41, TEXTS[1]))
        )
    running.feed(rows[half:])
    running.apply(Mark("a", "NOx", at(180), at(240), False, Signature("@lab", 2**41, TEXTS[3])))
    running.rework()
    running.store.close()
    (folder / "plant.toml").write_text('[units.b]\ntopics = "#"\nstep = "1m"\ntargets.CO = {}\n')
    return folder / "plant.toml", "--unit", "a"


def test_the_state_and_its_export_give_the_same_report_every_time(command, ran):
    assert "1 exceedance and 1 outage in 5 operating hours" in command("report", *ran, "--out", "first")
    command("report", *ran, "--out", "again")
    assert files("first") == files("again")
    command("report", *ran, "--year", "2025", "--out", "year")
    assert read("year")["targets"]["NOx"]["exceedances"] == read("first")["targets"]["NOx"]["exceedances"]
    command("export", *ran, "--out", "exported")
    command("report", *ran, "--records", "exported", "--out", "of-export")
    assert read("first")["targets"] == read("of-export")["targets"]
    bundle = json.loads((BUNDLE / "manifest.json").read_text())["id"]
    assert [own["bundle_id"] for own in read("of-export")["models"]] == [bundle]
    nox = read("first")["targets"]["NOx"]
    [high], [outage] = nox["exceedances"], nox["outages"]
    assert at(60) < to_time(datetime.fromisoformat(high["warned"])) < at(120)
    assert (high["note"], outage["cause"]) == (f"{TEXTS[1]} (-B)", f"mark 1: {TEXTS[3]} (@lab)")
    assert (nox["availability"], nox["revisions"][0]["first_valid"]) == (0.8, True)
    issued = pd.read_csv("exported/estimates.csv", parse_dates=["time"]).set_index("time")
    issued = issued["2025-03-03 02:59Z":"2025-03-03 03:58Z"]  # what that hour's readings describe
    marked = nox["periods"]["1h"][3]
    assert marked["substitute"] == approx(132, abs=15)
    assert (
        marked["uncertainty"] > (issued["upper"] - issued["lower"]).mean() / 2 > 0
    )  # wider, without readings


def test_an_exceedance_and_an_outage_are_explained_after_their_alarms_have_cleared(command, tmp_path):
    running = Running(tmp_path / "state", SETTINGS)
    running.feed(with_readings(plant(370), 60, 180, lambda value: value + 30))
    running.apply(Mark("a", "NOx", at(240), at(300), False, Signature("lab", 2**41, "span gas")))
    running.rework()
    running.store.close()
    (tmp_path / "plant.toml").write_text("[units.a]\n" + SETTINGS.replace("[targets", "[units.a.targets"))

    def ack(alarm, *options, refused=False):
        return command("ack", "plant.toml", alarm, *options, refused=refused)

    high, note = "limit_exceeded_1h/NOx", ("--note", "control: the urea pump tripped")
    assert "with --at" in ack(high, *note, refused=True)
    assert "Give --note" in ack(high, "--at", "2025-03-03 01:00", refused=True)
    for alarm, time in [(high, "2025-03-03 00:59"), ("analyser/NOx", "2025-03-03 01:00")]:
        assert "no exceedance or outage" in ack(alarm, "--at", time, *note, refused=True)
    for time in ("0001-01-01", "2025-03-05", "9999-12-31", ""):
        assert ack(high, "--at", time, *note, refused=True)
    for _ in range(2):
        assert "of 2025-03-03 01:00 to 02:00: noted by" in ack(high, "--at", "2025-03-03 01:00", *note)
    ack("analyser/NOx", "--at", "2025-03-03 04:30", "--note", "calibration: quarterly")
    command("report", "plant.toml", "--out", "r")
    nox = read("r")["targets"]["NOx"]
    (first, second), [outage] = nox["exceedances"], nox["outages"]
    assert (first["note"].count("urea pump"), first["category"]) == (1, "control equipment problems")
    assert (second["note"], outage["category"]) == ("", "quality assurance calibration")
    command("export", "plant.toml", "--until", "2025-03-04", "--out", "exported")
    command("report", "plant.toml", "--records", "exported", "--out", "of-export")
    assert read("of-export")["targets"]["NOx"] == nox


def test_a_backtest_that_starts_within_a_day_keeps_that_days_exceedance(command, tmp_path):
    times = pd.date_range("2025-03-14", periods=30, freq="1h")
    (tmp_path / "plant.toml").write_text(UNIT + 'step = "1h"\ntargets.NOx.limits = { 24h = 90 }')
    pd.DataFrame({"NOx": 100 + np.sin(range(30))}, times).to_csv(tmp_path / "history.csv", index_label="time")
    command("backtest", "plant.toml", "history.csv", "--from", "2025-03-14 18:00", "--out", "records")
    printed = command("report", "plant.toml", "--records", "records", "--out", "r")
    assert "fails 1 rule: 24h means over 90" in printed and "no record of 18 hours" in printed


def test_text_stays_text_in_the_workbook_and_the_page(command, ran):
    command("report", *ran, "--out", ".")
    book = openpyxl.load_workbook("report.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    texts = [openpyxl.utils.escape.unescape(cell.value) for cell in cells if cell.data_type == "s"]
    assert all(texts.count(text) >= 2 for text in TEXTS) and f"{TEXTS[1]} (-B)" in texts
    assert book["Marks"]["F2"].value == TEXTS[3]
    page = Path("report.html").read_text("utf-8")
    assert "<r>" not in page and "&lt;b&gt;&amp;amp;" in page and "<script" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--month 2025-13", "is not a month. Write it as 2025-03"),
        ("--month 2025-03-01", "is not a month"),
        ("--year 9999", "is not a year"),
        ("--month 2025-03 --from 2025-03-01", "Give only one"),
        ("--from 2025-03-04 --until 2025-03-03", "is not after"),
        ("--day 2025-03-05", "There are some in 2025-03-03"),
        ("--from 2025-03-05", "There are some in 2025-03-03"),
        ("--year 2020", "no averages of NOx"),
        ("--from 0001-01-01 --until 9999-12-31", "years 1971 to"),
        ("--records .", "has no averages.csv"),
    ],
)
def test_a_mistake_gets_a_message_and_no_files(command, ran, options, message):
    assert message in command("report", *ran, *options.split(), "--out", "r", refused=True)
    assert not Path("r").exists()


def test_a_backtests_own_report_is_kept_and_its_unit_checked(command, tmp_path):
    history = pd.DataFrame({"NOx": [1, 2]}, pd.date_range("2025-03-14", periods=2, freq="1h"))
    backtest(command, tmp_path, 'step = "1h"\ntargets.NOx = {}\n', history)
    arguments = "report", "plant.toml", "--records", "records", "--out"
    assert "which is an input" in command(*arguments, "records", refused=True)
    Path("plant.toml").write_text(Path("plant.toml").read_text().replace("units.a", "units.b"))
    assert "a backtest of 'a'" in command(*arguments, "r", refused=True)
