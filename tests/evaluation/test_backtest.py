"""On the real sulphur recovery unit, with expected scores from pandas on the raw file."""

import json
import re
from types import SimpleNamespace

import msgspec
import numpy as np
import pandas as pd
import pytest

from softsensor.bundle.folder import load_bundle
from softsensor.config.settings import load_settings
from softsensor.domain.durations import DAY, HOUR, MINUTE, to_time
from softsensor.domain.records import Alarm
from softsensor.evaluation.backtest import Backtest, backtest
from softsensor.evaluation.limit_scores import RuleScores, limit_scores
from softsensor.evaluation.metrics import Metrics
from softsensor.evaluation.outages import plan_outages
from softsensor.evaluation.records import RecordTables
from softsensor.evaluation.verdict import verdict
from softsensor.history import open_history
from tests.commands import call
from tests.service.site import MARKER, Site, in_process
from tests.web.contract import check_page

TARGET = "=SO2</script><img src=x>"
START = pd.Timestamp("2020-01-03", tz="UTC")
UNIT = f"""
[units.sru]
topics = ["plant/#"]
step = "1m"
bundle = "bundle"
inputs = ["u1", "u2", "u3", "u4", "u5"]
tags.y1.role = "analyser"
[units.sru.targets."{TARGET}"]
source = "y2"
delay = "3m"
limits = {{ "30m" = 0.23 }}
"""


@pytest.fixture(scope="module")
def sru(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sru")
    table = pd.read_csv(shared / "data/sru/SRU.csv", nrows=4800).iloc[:, 1:]
    table.index = pd.date_range("2020-01-01", periods=len(table), freq="min", tz="UTC", name="time")
    table.assign(y2=table["y2"].shift(3)).to_csv(folder / "sru.csv")
    (folder / "plant.toml").write_text(UNIT)
    files = folder / "plant.toml", folder / "sru.csv"
    in_process("train", *files, "--until", START.isoformat(), "--network", "linear")
    summary = call("softsensor", "backtest", *files, "--out", folder / "out").stdout
    metrics = json.loads((folder / "out/metrics.json").read_text())["targets"][TARGET]

    def read(name):
        return pd.read_csv(folder / "out" / name, parse_dates=["time"])

    believed = read("residuals.csv").set_index("time")["measured"]
    np.testing.assert_allclose(believed, table["y2"][believed.index])
    truth = believed.reindex(table.index)
    return SimpleNamespace(
        folder=folder, files=files, summary=summary, metrics=metrics, read=read, truth=truth
    )


def assert_scores(found, rows, truth, last):
    rows = rows.set_index("time").assign(truth=truth, last=last).dropna(subset=["truth", "last", "value"])
    assert found["model"]["count"] == found["last_reading"]["count"] == len(rows) > 50
    assert found["model"]["mae"] == pytest.approx((rows["value"] - rows["truth"]).abs().mean())
    assert found["last_reading"]["mae"] == pytest.approx((rows["last"] - rows["truth"]).abs().mean())
    assert found["coverage"] == pytest.approx(rows["truth"].between(rows["lower"], rows["upper"]).mean())


def test_scores_stand_beside_the_last_reading_that_was_known(sru):
    estimates, forecasts, known = sru.read("estimates.csv"), sru.read("forecasts.csv"), sru.truth.ffill()
    assert_scores(sru.metrics["estimate"], estimates, sru.truth, known.shift(3))
    assert_scores(sru.metrics["forecast"]["6"], forecasts[forecasts["lead"] == 6], sru.truth, known.shift(9))
    highest = sru.truth.where(sru.truth >= sru.truth[known.shift(3).notna()].quantile(0.9))
    assert_scores(sru.metrics["highest_tenth"], estimates, highest, known.shift(3))
    assert f"{sru.metrics['estimate']['last_reading']['mae']:#.3g}" in sru.summary


def test_it_starts_where_training_ended_with_full_windows(sru):
    assert {sru.read(f"{name}.csv")["time"].min() for name in ("estimates", "averages", "outlooks")} == {
        START
    }
    assert "warming_up" not in sru.metrics["statuses"]


def test_a_hidden_analyser_scores_as_history_without_it_does(sru, monkeypatch, tmp_path):
    outage = plan_outages(to_time(START), to_time(sru.truth.index[-1]), MINUTE)[2]
    outage.length = HOUR
    monkeypatch.setattr("softsensor.evaluation.backtest.plan_outages", lambda *_: [outage])
    unit, bundle = load_settings(sru.files[0]).units["sru"], load_bundle(sru.folder / "bundle")
    begin = pd.Timestamp(outage.start, unit="ms", tz="UTC")
    table = pd.read_csv(sru.files[1], index_col=0, parse_dates=True)[: begin + pd.Timedelta("70min")]
    table.to_csv(tmp_path / "whole.csv")
    table.loc[table.index > begin, ["y1", "y2"]] = np.nan
    table.to_csv(tmp_path / "blanked.csv")
    whole = backtest(unit, open_history([tmp_path / "whole.csv"], unit), bundle, outages=True)
    blanked = backtest(unit, open_history([tmp_path / "blanked.csv"], unit), bundle).records.frame("estimate")
    estimates = blanked.set_index("time")["value"].loc[outage.start + 1 : outage.start + HOUR].to_numpy()
    truth = sru.truth[begin:][1:61]
    hidden = whole.metrics.targets[TARGET].analyser_hidden["1h"]
    assert hidden.model.mae == pytest.approx((truth - estimates).abs().mean(), rel=1e-4)
    assert hidden.last_reading.mae == pytest.approx((truth - sru.truth[:begin].iloc[-4]).abs().mean())
    assert sru.metrics["analyser_hidden"].keys() == {"1h", "8h", "24h"}


def test_hidden_outages_cost_a_fraction_of_a_long_backtest():
    outages = plan_outages(0, 365 * DAY, 30_000)
    assert sum(outage.length for outage in outages) < 0.1 * 365 * DAY
    assert len({outage.start % DAY // HOUR for outage in outages}) > 10
    assert plan_outages(0, HOUR - 1, 1000) == []


def test_the_outlook_beats_the_mean_so_far_by_a_tenth(sru):
    scores = sru.metrics["warnings"]["30m"]
    assert scores["outlook"]["mid_period_mae"] < 0.9 * scores["mean_so_far"]["mid_period_mae"]


def test_worked_warning_scores():
    """Four periods of four minutes with a limit of 10: caught, missed, falsely warned, and not valid."""
    time, start = np.arange(16) * MINUTE, np.arange(16) // 4 * 4 * MINUTE
    averages = pd.DataFrame({"time": start[::4], "value": [12.0, 11, 9, 50], "valid": [True] * 3 + [False]})
    so_far = [8, 9, 10, 12, 11, 11, 11, 11, 9, 9, 9, 9, 50, 50, 50, 50]
    outlooks = pd.DataFrame({"time": time, "period_start": start, "period_end": start + 4 * MINUTE})
    outlooks = outlooks.assign(so_far=so_far, projected=11.0, lower=10.0, upper=12.0, allowed=9.0)
    warnings = pd.DataFrame({"time": time[[1, 4, 10]], "active": [True, False, True]})
    scores = limit_scores(10, averages, outlooks, warnings)
    assert (scores.periods, scores.exceeded, scores.mid_period_coverage) == (3, 2, 2 / 3)
    assert scores.outlook == RuleScores(1, 0.5, 1, 1, 3, 1)
    assert scores.mean_so_far == RuleScores(2, 1, 1, 0, 2.5, 2 / 3)


def test_the_report_draws_every_plot_and_keeps_names_as_text(sru, browser):
    page = sru.folder / "out/report.html"
    assert "<img src=x>" not in page.read_text()
    check_page(browser, page.as_uri())
    assert len(browser.texts(".plot")) >= 7


def test_the_worst_miss_is_listed_and_in_the_plots(sru):
    rows = sru.read("estimates.csv").set_index("time").assign(truth=sru.truth)
    worst = rows.loc[(rows["value"] - rows["truth"]).abs().idxmax()]
    page = (sru.folder / "out/report.html").read_text()
    table = page.split("The worst stretches")[1].split("<tbody>")[1]
    assert re.findall(r"<td[^>]*>([^<]*)", table)[:3] == [
        f"{worst.name:%Y-%m-%d %H:%M}",
        f"{worst['truth']:#.3g}",
        f"{worst['value']:#.3g}",
    ]
    figures = dict(re.findall(r'aria-label="([^"]*)".*\n<script type="application/json">(.*)</script>', page))
    for title in ("Readings and estimates", f"Around {worst.name:%Y-%m-%d %H:%M}"):
        for line, column in zip(json.loads(figures[title])["data"][1:], ("truth", "value"), strict=True):
            drawn = line["y"][line["x"].index(f"{worst.name:%Y-%m-%d %H:%M:%S}")]
            assert drawn == pytest.approx(worst[column], rel=1e-4)


def test_every_count_of_exceedances_is_that_of_their_list(sru):
    means = sru.truth[START:].resample("30min").mean()
    listed = [own for own in sru.metrics["exceedances"] if own["valid"]]
    assert [pd.Timestamp(own["time"]) for own in listed] == means.index[means > 0.23].tolist() != []
    warned, scores = [own for own in listed if own["warned"]], sru.metrics["warnings"]["30m"]
    assert len(listed) == sru.metrics["averages"]["30m"]["over_limit"] == scores["exceeded"]
    assert len(warned) == scores["outlook"]["caught"] > 0
    raised = sru.read("alarms.csv").query("active and name.str.startswith('limit_likely')")["time"]
    assert pd.Timestamp(warned[0]["warned"]) in raised.tolist()
    assert f"in {len(listed)} valid period(s), {len(warned)} of them with a warning" in sru.summary


def test_the_page_opens_with_the_bad_news(sru, command, tmp_path):
    """The real rows, with an analyser that is made to climb, and cells that hold no number.

    The estimate follows it far beyond the levels of its training, and so still beats the last reading.
    """
    table = pd.read_csv(sru.files[1], index_col=0)[2700:3700]
    climb = np.arange(len(table)) / 300
    table = table.assign(y2=0.2 + climb + table["y2"] / 100, u1=table["u1"].astype(object))
    table.iloc[[300, 400], table.columns.get_loc("u1")] = "#VALUE!"
    table.to_csv(tmp_path / "h.csv")
    command("backtest", sru.files[0], "h.csv", "--out", "out")
    opening = (tmp_path / "out/report.html").read_text().split("<main>")[1].split("</section>")[0]
    assert opening.strip().startswith('<section class="verdict bad"><b>Needs attention: a failed agreement')
    assert all(
        words in opening for words in ("fails the agreement test", "drifted", "rejected: 2 of the tag u1")
    )


@pytest.mark.parametrize(
    ("alarms", "words"), [([], "No input's own alarm"), (["input/u1"], "See the alarms input/u1.")]
)
def test_a_losing_estimate_comes_first_and_the_verdict_points_only_to_alarms_that_were_raised(
    sru, alarms, words
):
    document = json.loads((sru.folder / "out/metrics.json").read_text())
    document["targets"][TARGET]["conditions"] = {"out_of_range": 900}
    document["targets"][TARGET]["estimate"]["model"]["mae"] = 9.0
    records = RecordTables()
    records.add(Alarm(START.to_pydatetime(), name, True, "") for name in alarms)
    result = Backtest(records, msgspec.json.decode(json.dumps(document), type=Metrics))
    found = str(verdict(result, load_settings(sru.files[0]).units["sru"]))
    assert found.startswith("Needs attention: no better than the last reading")
    assert "beyond their training range" in found and words in found


def test_without_a_bundle_real_hourly_averages_equal_pandas(shared, command, tmp_path):
    path = shared / "data/skab/anomaly-free.csv"
    (tmp_path / "p.toml").write_text(
        '[units.pump]\ntopics = "#"\nstep = "1s"\n[units.pump.targets.Temperature]'
    )
    assert "Without a bundle" in command("backtest", "p.toml", path, "--out", "out")
    averages = pd.read_csv(tmp_path / "out/averages.csv").drop_duplicates(["time", "tag"], keep="last")
    expected = pd.read_csv(path, sep=";", index_col=0, parse_dates=True).resample("h").mean()
    found = averages.pivot(index="time", columns="tag", values="value")[expected.columns]
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    assert pd.read_csv(tmp_path / "out/estimates.csv").empty
    assert pd.read_csv(tmp_path / "out/hurst.csv")["value"].notna().any()


def test_an_average_that_is_open_at_the_start_is_reported_whole(command, tmp_path):
    times = pd.date_range("2025-01-01", periods=18, freq="10min", name="time")
    pd.DataFrame({"NOx": range(18)}, times).to_csv(tmp_path / "h.csv")
    (tmp_path / "p.toml").write_text('[units.a]\ntopics = "#"\nstep = "10m"\n[units.a.targets.NOx]')
    command("backtest", "p.toml", "h.csv", "--from", "2025-01-01T01:30", "--out", "out")
    assert pd.read_csv(tmp_path / "out/averages.csv")["value"].tolist() == [8.5, 14.5]


def test_rows_that_trained_the_bundle_are_pointed_out(sru, command, tmp_path):
    (tmp_path / "early.csv").write_text("".join(sru.files[1].read_text().splitlines(True)[:40]))
    arguments = "backtest", sru.files[0], "early.csv", "--out", "out"
    assert "Give later history" in command(*arguments, refused=True)
    assert "flatter" in command(*arguments, "--from", "2020-01-01")
    assert "after the history's end" in command(*arguments, "--from", "2021-01-01", refused=True)
    assert "early.csv" in command(*arguments[:-1], "early.csv", refused=True)


def test_the_o2_correction_equals_the_plants_own(shared, command, tmp_path):
    """The real incinerator's tag 40 is its NOx, 43, corrected to 12 % by its O2, 46."""
    path = shared / "data/incinerator/ocr_results_2025-09-17.csv"
    convert = 'convert = { oxygen = "46", reference_oxygen = 12 }'
    (tmp_path / "p.toml").write_text(f'[units.a]\ntopics = "#"\nstep = "1m"\n[units.a.targets.43]\n{convert}')
    command("backtest", "p.toml", path, "--out", "out")
    averages = pd.read_csv(tmp_path / "out/averages.csv").groupby(["tag", "time"]).last()
    valid = averages.loc[43, "valid"]
    assert valid.tolist() == [not 9 <= hour <= 14 for hour in range(24)]  # the analyser sampled air
    np.testing.assert_allclose(averages.loc[43, "value"][valid], averages.loc[40, "value"][valid], rtol=0.02)


def test_an_audit_of_the_running_daemon_equals_one_of_its_export(sru, command, tmp_path):
    table = pd.read_csv(sru.files[1], index_col=0)[3000:3060]
    runs = [(table.index[row], table.index[row + 10], "y2", 0.2 + row / 1000) for row in (10, 25, 40)]
    pd.DataFrame(runs, columns=["start", "end", "target", "value"]).to_csv(tmp_path / "runs.csv")
    with Site(tmp_path) as site:
        unit = UNIT.replace('"bundle"', f'"{sru.folder / "bundle"}"').replace(
            '"plant/#"', f'"plant/#", "{MARKER}"'
        )
        site.open_broker().configure(unit)
        site.send(site.run(), [("plant/a", {"ts": ts, "values": dict(row)}) for ts, row in table.iterrows()])
        live = command("audit", site.config, "runs.csv")
        command("export", site.config, "--out", "saved")
        values = [estimate["value"] for estimate in site.client.records("softsensor/sru/estimate/#")]
    # With one reading a step, an estimate counts for the step after its time.
    expected = np.mean([values[row : row + 10] for row in (10, 25, 40)])
    assert float(re.search(r"mean estimate +([\d.]+)", live)[1]) == pytest.approx(expected, rel=1e-4)
    assert live == command("audit", site.config, "runs.csv", "--records", "saved")
