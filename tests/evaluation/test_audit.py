"""A synthetic stack test: nine runs of 20 minutes at each of three levels."""

import re

import pandas as pd
import pytest

from softsensor.config.settings import load_settings
from softsensor.domain.durations import MINUTE, parse_time
from softsensor.evaluation.audit import audit
from softsensor.evaluation.runs import read_runs
from tests.web.contract import check_page

UNIT = (
    '[units.a]\ntopics = "#"\nstep = "10m"\ntimezone = "Europe/Berlin"\n[units.a.targets.NOx]\nuom = "ppm"\n'
)
HEADER = "start,end,target,value,load level\n"
OF_RUNS = {"target": "NOx", "stated_in": ""}
OF_ESTIMATES = {"target": "NOx", "bundle_id": "b1", "uom": None}
NOISE = [1, -1, 1, -1, 0, 1, -1, 1, -1]


@pytest.fixture
def unit(tmp_path):
    (tmp_path / "p.toml").write_text(UNIT)
    return load_settings(tmp_path / "p.toml").units["a"]


@pytest.fixture
def stack_test(unit, tmp_path):
    """The corrected estimate is off by the noise alone; the uncorrected one reads 30 low besides."""
    runs, estimates = [], []
    for number in range(27):
        start = pd.Timestamp("2025-03-14T08:00", tz="Europe/Berlin") + number * pd.Timedelta("30min")
        times = pd.date_range(start, periods=3, freq="10min")
        reference, level = (
            150 + 50 * (number // 9) + 4 * (number % 9 - 4),
            ["low", "mid", "high"][number // 9],
        )
        runs.append(f"{times[0]:%Y-%m-%d %H:%M},{times[2]:%Y-%m-%d %H:%M},NOx,{reference},{level}\n")
        value = reference + NOISE[number % 9]
        estimates += [
            (time.isoformat(), "NOx", v, v - 30)
            for time, v in zip(times, [999, value - 5, value + 5], strict=True)
        ]
    (tmp_path / "runs.csv").write_text(HEADER + "".join(runs))
    pd.DataFrame(estimates, columns=["time", "target", "value", "uncorrected"]).assign(bundle_id="b1").to_csv(
        tmp_path / "estimates.csv"
    )


def test_worked_audit(stack_test, command, tmp_path, browser):
    printed = command("audit", "p.toml", "runs.csv", "--records", ".")
    # The confidence coefficient is 2.306 / 3 = 0.769, and the levels are 150, 200 and 250.
    for line in (
        "relative accuracy, at every level pass FAIL",
        "bias, at the level 'mid' none factor 1.176",
        "Pass: the estimates agree with the runs.",
        "the network would fail: relative accuracy.",
        "F-test, at every level pass pass",
        "relative accuracy 0.512 % 0.384 % 0.307 %",
        "relative accuracy 20.5 % 15.4 % 12.3 %",
        "bias factor – 1.176 –",
        "indicative",
        "from the bundle b1",
    ):
        assert line in re.sub(" +", " ", printed)
    page = (tmp_path / "audit.html").read_text()
    assert all(words in page for words in ("20.5 %", "2025-03-14 08:20", "not a certification"))
    check_page(browser, (tmp_path / "audit.html").as_uri())


def test_steps_count_by_their_overlap_and_a_thinly_covered_run_is_left_out(unit):
    runs = pd.DataFrame(
        {"start": [5 * MINUTE, 10 * MINUTE], "end": [20 * MINUTE, 30 * MINUTE], "value": 1.0, "level": "a"}
    )
    estimates = pd.DataFrame({"time": [10 * MINUTE, 20 * MINUTE], "value": [30.0, 60], "uncorrected": 0.0})
    (result,) = audit(unit, runs.assign(**OF_RUNS), estimates.assign(**OF_ESTIMATES))
    assert (result.paired["corrected"].tolist(), result.runs["coverage"].tolist()) == ([50], [1, 0.5])


@pytest.mark.parametrize(
    ("keys", "expected"), [("", 60), ('cadence = "10m"', 30), ('cadence = "10m"\nstamp = "end"', 60)]
)
def test_a_reading_a_step_counts_for_the_same_time_as_in_an_average(tmp_path, keys, expected):
    (tmp_path / "p.toml").write_text(UNIT + keys)
    runs = pd.DataFrame({"start": [10 * MINUTE], "end": 20 * MINUTE, "value": 1.0, "level": "a"})
    estimates = pd.DataFrame({"time": [10 * MINUTE, 20 * MINUTE], "value": [30.0, 60], "uncorrected": 0.0})
    unit = load_settings(tmp_path / "p.toml").units["a"]
    (result,) = audit(unit, runs.assign(**OF_RUNS), estimates.assign(**OF_ESTIMATES))
    assert result.paired["corrected"].tolist() == [expected]


def test_a_level_that_cannot_be_judged_leaves_the_verdict_open(stack_test, command, tmp_path):
    runs = pd.read_csv(tmp_path / "runs.csv")
    runs.loc[0, "load level"] = "448.7"
    runs.to_csv(tmp_path / "runs.csv", index=False)
    printed = re.sub(" +", " ", command("audit", "p.toml", "runs.csv", "--records", "."))
    assert re.search(r"relative accuracy, at every level \W FAIL", printed) and "'448.7'" in printed


def test_runs_on_a_sheet_for_each_level(stack_test, unit, tmp_path):
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        for level, rows in pd.read_csv(tmp_path / "runs.csv").groupby("load level", sort=False):
            rows.assign(load=450).to_excel(book, sheet_name=level, index=False)
    runs = read_runs(tmp_path / "runs.csv", unit)
    assert read_runs(tmp_path / "runs.xlsx", unit).equals(runs.assign(sheet=runs["level"]))


def test_times_of_day_beside_a_date(unit, tmp_path):
    text = "Date,Start,End,Gas,Value\n14.03.2025,23:00,23:21,NOx,1\n,23:50,00:11,NOx,2\n"
    (tmp_path / "runs.csv").write_text(text)
    minutes = (
        read_runs(tmp_path / "runs.csv", unit)[["start", "end"]] - parse_time("2025-03-14T22:00Z")
    ) // MINUTE
    assert minutes.values.tolist() == [[0, 21], [50, 71]]


def test_runs_as_a_german_spreadsheet_saves_them(unit, tmp_path):
    text = "Prüfbericht;;;\r\n\r\nStart;End;Gas;Value (ppm)\r\n"
    text += "14.03.2025 09:00;14.03.2025 09:21;nox;1.204,5\r\n;;;\r\n"
    (tmp_path / "runs.csv").write_bytes(text.encode("cp1252"))
    start = parse_time("2025-03-14T08:00Z")
    assert read_runs(tmp_path / "runs.csv", unit).values.tolist() == [
        [start, start + 21 * MINUTE, "NOx", 1204.5, "all", "", "Value (ppm)"]
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no row names the columns"),
        (HEADER, "it has no runs"),
        (HEADER + "2025-03-14 09:00,2025-03-14 09:20,NO_x,5,low", "Did you mean 'NOx'"),
        (HEADER + "2025-03-14 09:00,2025-03-14 09:20,NOx,<5,low", "run 1 has value '<5'"),
        (HEADER + "2025-03-14 09:00,soon,NOx,5,low", "run 1 has end 'soon'"),
        (HEADER + "2025-03-14 09:00,2025-03-14 08:20,NOx,5,low", "not after its start"),
        (HEADER + "03/04/2025 09:00,03/04/2025 09:20,NOx,5,low", "day or the month could come first"),
        (HEADER + "2025-03-14 09:00,2025-03-14 09:20,NOx,5,low\n" * 2, "run 2 has start"),
        (HEADER + "2024-03-14 09:00,2024-03-14 09:20,NOx,5,low", "no estimates for the runs"),
    ],
)
def test_a_mistake_in_the_runs_gets_one_message(stack_test, command, tmp_path, text, words):
    (tmp_path / "runs.csv").write_text(text)
    assert words in command("audit", "p.toml", "runs.csv", "--records", ".", refused=True)


def test_without_a_daemons_state_the_remedy_is_named(stack_test, command):
    assert "--records DIR" in command("audit", "p.toml", "runs.csv", refused=True)
    assert "nowhere" in command("audit", "p.toml", "runs.csv", "--records", "nowhere", refused=True)


def test_a_bias_of_the_corrected_estimates_points_to_the_factor(stack_test, command, tmp_path):
    assert "softsensor reference" not in command("audit", "p.toml", "runs.csv", "--records", ".")
    table = pd.read_csv(tmp_path / "estimates.csv")
    table.assign(value=table["value"] * 1.15).to_csv(tmp_path / "estimates.csv")
    assert "softsensor reference" in command("audit", "p.toml", "runs.csv", "--records", ".")
