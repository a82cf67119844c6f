"""The Python interface gives what the commands and the daemon give."""

import json
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import tomlkit
from pandas.testing import assert_frame_equal

import softsensor
from softsensor import UserError
from tests.api.conftest import QUICK
from tests.servers import Client, Daemon, Mosquitto, connections
from tests.service.site import in_process
from tests.tools import ROOT


def configure(folder, model, head=""):
    model.save(folder / "bundle")
    unit = model.settings | {"topics": ["plant/#"], "bundle": "bundle"}
    (folder / "plant.toml").write_text(head + tomlkit.dumps({"units": {"line1": unit}}))
    return folder / "plant.toml"


def assert_as_in_file(frame, path):
    times = [name for name in frame if frame[name].dtype.kind == "M"]
    written = pd.read_csv(path, parse_dates=times)
    assert list(frame) == list(written) and len(written)
    filled = written.columns[written.notna().any()]
    assert frame.drop(columns=filled).isna().all(axis=None)
    assert_frame_equal(frame[filled], written[filled], check_dtype=False)


def test_the_estimates_follow_the_plant_from_where_training_ended(model, history, estimates):
    assert model.trained_until == history.index[479] == estimates["time"].iloc[0]
    truth = (20 + 0.5 * history["load"] + 8 * history["air"])[estimates["time"]].to_numpy()
    assert abs(estimates["value"] - truth).mean() < 1.5 < truth.std() / 5
    assert estimates["analyser_down"].any() and set(estimates["uom"]) == {"mg/Nm3"}


def test_records_and_scores_are_those_of_the_command(model, history, estimates, tmp_path):
    history.to_csv(tmp_path / "history.csv")
    in_process("backtest", configure(tmp_path, model), tmp_path / "history.csv", "--out", tmp_path / "cli")
    assert_as_in_file(estimates, tmp_path / "cli/estimates.csv")
    assert_as_in_file(model.forecast(tmp_path / "history.csv"), tmp_path / "cli/forecasts.csv")
    result = model.backtest(softsensor.read_history(tmp_path / "history.csv"))
    for name in ("averages", "outlooks", "residuals", "alarms"):
        assert_as_in_file(getattr(result, name), tmp_path / f"cli/{name}.csv")
    result.save(tmp_path / "python")
    for file in (tmp_path / "cli").iterdir():
        assert file.suffix == ".html" or (tmp_path / "python" / file.name).read_bytes() == file.read_bytes()
    assert {"unit": "line1"} | result.metrics == json.loads((tmp_path / "cli/metrics.json").read_text())
    assert result.verdict.splitlines()[0] in (tmp_path / "python/report.html").read_text()

    readings = history["NOx"].where(history["CAL"] == 0).shift(-2)
    errors = (estimates.set_index("time")["value"] - readings).dropna()[2:]  # with a last reading
    scores = result.scores.loc["NOx"]
    assert scores.loc["estimate", ["steps", "mae"]].tolist() == pytest.approx(
        [len(errors), errors.abs().mean()]
    )
    assert {"forecast 3", "analyser hidden 1h"} <= set(scores.index)


def test_the_daemon_publishes_the_same(model, history, estimates, tmp_path):
    forecasts = model.forecast(history)
    with Mosquitto(tmp_path) as broker, Client(broker, "replay/softsensor/line1/#") as client:
        with Daemon(configure(tmp_path, model, connections(broker)), "--replay") as daemon:
            client.publish_all(
                ("replay/plant/scan", {"ts": time.isoformat(), "values": row.to_dict()})
                for time, row in history.iterrows()
            )
            daemon.wait_until(lambda: len(client.records("+/+/+/forecast/#")) >= len(estimates))
        live = pd.DataFrame(client.records("+/+/+/estimate/#"))
        points = pd.DataFrame(
            point for each in client.records("+/+/+/forecast/#") for point in each["points"]
        )
    for published, ours in ((live, estimates), (points, forecasts)):
        assert pd.to_datetime(published["time"]).tolist() == ours["time"].tolist()
        np.testing.assert_allclose(*(each[["value", "lower", "upper"]] for each in (published, ours)), 1e-5)
    assert live["status"].tolist() == estimates["status"].tolist()


@pytest.mark.parametrize("form", ["series", "dict", "field", "frame"])
def test_a_stream_gives_the_same_row_by_row(model, history, estimates, form):
    stream, rest = model.stream(), history[470:] if form == "series" else history[470:490]
    assert stream.push(history[:470]).estimates.empty
    push = {
        "series": lambda time, row: stream.push(row),
        "dict": lambda time, row: stream.push(row.to_dict(), time.to_pydatetime()),
        "field": lambda time, row: stream.push({"timestamp": time.isoformat(), **row.astype(str)}),
        "frame": lambda time, row: stream.push(history.loc[[time]]),
    }[form]
    records = [push(*row) for row in rest.iterrows()]
    assert [len(each.forecasts) for each in records[8:11]] == [0, 3, 3]
    pushed = pd.concat([each.estimates for each in records], ignore_index=True)
    assert_frame_equal(pushed, estimates[estimates["time"] <= rest.index[-1]], rtol=1e-5)


def test_a_stream_says_what_it_cannot_use(model, history):
    stream = model.stream()
    stream.push(history[:50])
    with pytest.warns(UserWarning, match="1 sample.* too old"):
        stream.push({"load": 200}, "2025-01-01")
    with pytest.raises(UserError, match="no date and time"):
        stream.push({"load": 200})
    with pytest.raises(UserError, match="Series or a dict"):
        stream.push([200, 10], "2025-03-04")


def test_a_stream_finds_its_columns_as_predict_does(model, history, estimates):
    pushed = model.stream().push(history.rename(columns=str.swapcase)).estimates
    assert_frame_equal(pushed, estimates, rtol=1e-5)
    with pytest.warns(UserWarning, match="needs 'load', which no row has had. Did you mean 'lod'"):
        model.stream().push(history.rename(columns={"load": "lod"}))


def test_a_target_given_as_its_values_is_refused(history):
    with pytest.raises(UserError, match="target is a name"):
        softsensor.fit(history.drop(columns="NOx"), history["NOx"])


def test_a_row_rests_on_nothing_later(model, history, estimates):
    assert_frame_equal(model.predict(history[:520]), estimates[:41], rtol=1e-5)


def test_a_saved_model_keeps_its_settings_and_needs_no_torch(model, history, estimates, tmp_path):
    model.save(str(tmp_path / "new/bundle"))
    loaded = softsensor.load(tmp_path / "new/bundle")
    assert (repr(loaded), loaded.settings) == (repr(model), model.settings)
    assert_frame_equal(loaded.predict(history), estimates)
    history.to_parquet(tmp_path / "history.parquet")
    program = """
import sys, softsensor
assert not {"numpy", "pandas", "pydantic"} & sys.modules.keys()
sys.modules["torch"] = None
history = softsensor.read_history("history.parquet")
print(softsensor.load("new/bundle").predict(history)["value"].sum())
softsensor.fit(history, "NOx")
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert float(done.stdout) == pytest.approx(estimates["value"].sum())
    assert 'pip install ".[train]"' in done.stderr


def test_fit_is_init_and_train(history, tmp_path, monkeypatch):
    """With nothing given, the step and the delay are found, and the analyser's other channel is no input."""
    table = history.drop(columns="CAL")[:530].rename(columns={"NOx": "Stack NOx (ppm)"})
    table["CO"] = table["air"] * 3
    monkeypatch.chdir(tmp_path)
    table.to_csv("history.csv")
    in_process("init", "history.csv", "--target", "NOx")
    training = {key: value for key, value in QUICK.items() if key != "horizon"}
    with (tmp_path / "plant.toml").open("a") as file:
        file.write("\n[units.line1.training]\n" + tomlkit.dumps(training))
    in_process("train", "plant.toml", "history.csv")
    fitted, trained = softsensor.fit(table, "NOx", **training), softsensor.load("bundles/line1")
    assert fitted.settings == trained.settings and fitted.settings["targets"]["NOx"]["delay"] == "2m"
    assert sorted(fitted.inputs) == ["air", "load"]
    assert_frame_equal(fitted.predict(table), trained.predict("history.csv"))


def test_settings_change_at_load_or_come_from_a_configuration(model, history, tmp_path):
    config = configure(tmp_path, model)
    changed = softsensor.load(tmp_path / "bundle", limits={timedelta(hours=1): np.float64(150)}, horizon=1)
    assert set(changed.backtest(history).outlooks["limit"]) == {150}
    assert set(changed.forecast(history)["lead"]) == {1}
    config.write_text(config.read_text().replace("205", "190"))
    assert (
        softsensor.load(tmp_path / "bundle", config=config).settings["targets"]["NOx"]["limits"]["1h"] == 190
    )
    with pytest.raises(UserError, match=r"delay = 5m, but the bundle was trained with 2m.* fit again"):
        softsensor.load(tmp_path / "bundle", delay="5m")


def test_a_bundle_of_the_first_release_loads_with_a_warning():
    with pytest.warns(UserWarning, match="give its configuration as config"):
        settings = softsensor.load(ROOT / "tests/formats/bundle-1").settings
    assert settings["targets"] == {"NOx": {"delay": "2m"}}
    assert settings["tags"] == {"fuel_total": {"role": "totaliser"}}


def test_start_and_a_history_within_the_training(model, history):
    assert model.predict(history, start=history.index[100])["time"].iloc[0] == history.index[100]
    with pytest.warns(UserWarning, match="flatter") as caught:
        assert len(model.predict(history[:100])) == 100
    assert caught[0].filename == __file__
    with pytest.raises(UserError, match=r"an earlier until=, or give start=\.$"):
        model.backtest(history[:100])
    with pytest.raises(UserError, match=r"^start: .* is after the history's end"):
        model.predict(history, start="2026-01-01")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "SO2"}, "no samples of the tag 'SO2'"),
        ({"target": []}, "target is empty"),
        ({"step": 60}, "^step: '60' is not a duration"),
        ({"delay": "soon"}, "delay: 'soon' is not a duration"),
        ({"until": "March"}, "^until: 'March' is not a time"),
        ({"until": "2025-03-03T00:10"}, "Too little history.* a later until="),
        ({"timezone": "Europe/Berln"}, "^timezone: .*Europe/Berlin"),
        ({"horizont": 3}, "no setting 'horizont'. Did you mean 'horizon'"),
        ({"inputs": ["load", "fuel"]}, "no samples of the tag 'fuel'"),
        ({"training": "quick"}, "training is a dict"),
        ({"network": "lstmm"}, "lstm"),
    ],
)
def test_a_wrong_argument_is_named(history, arguments, message):
    with pytest.raises(UserError, match=message):
        softsensor.fit(history, **{"target": "NOx"} | arguments)
