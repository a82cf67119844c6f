"""select, compare, tune and hurst on a small synthetic plant whose equation is known."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

from softsensor.cli.main import app
from softsensor.config.settings import load_settings
from softsensor.domain.errors import UserError
from softsensor.training.arima import arima_forecasts
from softsensor.workflows.tune_files import open_storage, write_tuned
from tests.commands import call, refusal
from tests.web.contract import check_page

ROWS, DELAY = 1500, 2
CONFIG = """\
# Line 1, as commissioned
[units.line1]
topics = "plant/#"
step = "1m"
horizon = 2
bundle = "bundle"

[units.line1.targets.NOx]
delay = "2m"
uom = "ppm"

[units.line1.training]
lookback = 4  # the air acts late
forecast_lookback = 4
epochs = 4
"""


def smooth(memory, rows=ROWS, seed=0):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], np.random.default_rng(seed).standard_normal(rows))


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fuel, air, idle, error = (smooth(0.6, seed=seed) for seed in range(4))
    nox = 100 + 10 * np.abs(fuel) + 4 * np.roll(air, 3) + 0.5 * error
    columns = {
        "NOx": np.roll(nox, DELAY),
        "fuel": fuel,
        "<b>air": air,
        "idle": idle,
        "total": np.cumsum(5 + fuel),
    }
    table = pd.DataFrame(columns, pd.date_range("2025-01-01", periods=ROWS, freq="min", name="time")).round(4)
    table.to_csv("history.csv")
    (tmp_path / "plant.toml").write_text(CONFIG)
    return table


def run(command, *options, config="plant.toml"):
    """In this process, which has torch loaded already."""
    arguments = [command, *[config] * (command != "hurst"), "history.csv", *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False, env={"COLUMNS": "200"})
    assert result.exit_code == 0, result.output
    return result.stdout


def row(output, label):
    return next(line for line in output.splitlines() if line.startswith(label)).removeprefix(label).split()


def test_select_shows_the_drivers_their_lag_and_a_heat_map(history, tmp_path, browser):
    output = run("select", "--cumulative", "0.95")
    assert 'inputs = ["fuel", "<b>air"]' in output
    assert row(output, "<b>air")[::2] == ["yes", "3m"]
    assert "totaliser" in " ".join(row(output, "total"))
    page = (tmp_path / "selection.html").read_text()
    assert '"type":"heatmap"' in page and "<b>air" not in page
    check_page(browser, (tmp_path / "selection.html").as_uri())


def test_select_and_tune_never_look_at_the_test_rows(history):
    def results():
        tuned = run(
            "tune", "--network", "linear", "--trials", "1", "--storage", f"{len(history)}-{history.NOx.sum()}"
        )
        return run("select"), tuned

    before = results()
    history.iloc[1210:] *= 3
    history.to_csv("history.csv")
    assert results() == before


def test_compare_scores_every_entry_on_the_same_later_rows(history, tmp_path, browser):
    output = run("compare", "--network", "mlp,arima", "--selection", "forest,none", "--seeds", "2")
    scores = pd.read_csv("comparison/compare.csv").fillna({"selection": ""})
    assert len(scores) == (3 + 2 * 2) * 3
    assert (scores.groupby("lead")["count"].nunique() == 1).all()
    assert scores[["r2", "rmse", "mae", "mse", "mape", "rmae", "rrmse"]].notna().all(axis=None)
    assert scores.query("model == 'mlp'")["training_seconds"].min() > 0

    last = scores.query("model == 'last reading'").set_index("lead")
    for lead in (0, 1, 2):
        expected = history.NOx.diff(DELAY + lead).abs().tail(last.loc[lead, "count"]).mean()
        assert last.loc[lead, "mae"] == pytest.approx(expected, rel=1e-4)
    assert 280 < last["count"].min() <= 300
    mae = scores.query("lead == 0").groupby("model")["mae"].mean()
    assert mae["mlp"] < 0.5 * min(mae["correction alone"], mae["arima"])
    assert max(mae["correction alone"], mae["arima"]) < mae["last reading"]
    assert scores.query("model == 'mlp' and lead == 0 and selection == 'forest'")["mae"].nunique() == 2

    assert "±" in row(output, "mlp, forest") and row(output, "last reading")
    assert "RRMSE" in (tmp_path / "comparison/compare.html").read_text()
    check_page(browser, (tmp_path / "comparison/compare.html").as_uri())
    means = scores.query("lead == 0").groupby(["model", "selection"])["mae"].mean().sort_values()
    ranked = [", ".join(filter(None, names)) for names in means.index]
    assert browser.text(".verdict b") == f"Best estimate: {ranked[0]} for NOx."
    assert [name.removesuffix(" (cut short)") for name in browser.texts("td.word")[:5]] == ranked
    assert browser.texts(".xtitle")[0] == "MAE (ppm)"
    assert not (tmp_path / "bundle").exists()


def test_compare_says_when_the_budget_cut_training_short(history):
    Path("plant.toml").write_text(CONFIG.replace("epochs = 4", "epochs = 2000"))
    output = run("compare", "--network", "mlp", "--seeds", "1", "--budget", "1ms")
    assert "mlp (cut short)" in output and "mlp. A larger --budget" in output


def test_arima_forecasts_an_autoregression_from_earlier_readings_only():
    series = 50 + smooth(0.7, 1500)
    steps = np.arange(1500) + 10**9 * (np.arange(1500) >= 1400)
    forecasts = arima_forecasts(steps, series, 1000, [1, 3])
    for distance in (1, 3):
        best = 50 + 0.7**distance * (series[1000 - distance : 1400 - distance] - 50)
        assert np.abs(forecasts[distance][1000:1400] - best).mean() < 0.15
    series[1200:] += 9
    np.testing.assert_array_equal(arima_forecasts(steps, series, 1000, [1, 3])[3][:1203], forecasts[3][:1203])


def trials(storage):
    (name,) = optuna.get_all_study_names(storage)
    return optuna.load_study(study_name=name, storage=storage).trials


def test_tune_resumes_and_ends_with_a_configuration_that_trains(history, tmp_path):
    (tmp_path / "plant.toml").write_text(CONFIG + 'budget = "4s"\n')
    assert "Nothing beat the mlp's defaults" in run("tune", "--network", "mlp", "--trials", "1")
    output = run("tune", "--network", "mlp", "--trials", "2")
    done = trials(open_storage("plant.trials"))
    assert [len(trial.params) for trial in done] == [0, 7, 7]
    best = min(done, key=lambda trial: trial.value)
    assert (f"Trial {best.number} beat" if best.params else "in 2 other trial(s)") in output
    assert best.value < float(row(output, "last reading")[-1])

    assert "lookback = 4  # the air acts late" in (tmp_path / "plant.tuned.toml").read_text()
    training = load_settings(tmp_path / "plant.tuned.toml").units["line1"].training
    assert (training.network, training.sizes.get("width")) == ("mlp", best.params.get("width"))
    run("train", config="plant.tuned.toml")
    manifest = json.loads((tmp_path / "bundle/manifest.json").read_text())
    assert len(manifest["input_profiles"]) == best.user_attrs["inputs"]


def test_another_process_joins_a_search_and_stops_at_its_budget(history):
    Path("plant.toml").write_text(CONFIG.replace("\nlookback = 4", "\n"))
    options = ["--network", "linear", "--storage", "shared.trials"]
    run("tune", *options, "--trials", "1")
    Path("elsewhere").mkdir()
    copy = shutil.copy("plant.toml", "elsewhere")
    call("softsensor", "tune", copy, "history.csv", *options, "--budget", "1s")
    assert "lookback" in trials(open_storage("shared.trials"))[1].params
    assert load_settings(Path("elsewhere/plant.tuned.toml")).units["line1"].training.network == "linear"


def test_tune_prunes_a_trial_that_is_worse_than_the_others(history):
    run("tune", "--network", "linear", "--trials", "1", "--storage", "sqlite:///trials.db")
    storage = open_storage("sqlite:///trials.db")
    search = optuna.load_study(study_name=None, storage=storage)
    for _ in range(3):  # as if other machines had found far better settings
        better = optuna.trial.create_trial(
            value=1.0,
            intermediate_values=dict.fromkeys(range(1, 9), 0.0),
            user_attrs=search.trials[0].user_attrs,
        )
        search.add_trial(better)
    run("tune", "--network", "linear", "--trials", "1", "--storage", "sqlite:///trials.db")
    assert trials(storage)[-1].state == optuna.trial.TrialState.PRUNED


@pytest.mark.parametrize(
    "text",
    [
        CONFIG + "sizes = { width = 8, heads = 2 }\n[mqtt]\n[units.line1.selection.threshold]\nNOx = 0.5\n",
        'units.line1 = { topics = "#", step = "1m", targets = { NOx = {} } }\n',
        '[units.line1]\ntopics = "#"\nstep = "1m"\ntargets.NOx = {}\ntraining.epochs = 9\n',
    ],
    ids=["tables apart", "inline", "dotted"],
)
def test_tuned_keys_go_into_any_layout_and_change_nothing_else(text, tmp_path):
    config, out = tmp_path / "in.toml", tmp_path / "out.toml"
    config.write_text(text)
    config.chmod(0o600)
    changes = {"training": {"sizes": {"width": 16}, "epochs": 100}, "selection": {"threshold": {"NOx": 0.1}}}
    write_tuned(config, "line1", changes, out)
    expected = tomllib.loads(text)
    for section, keys in changes.items():
        expected["units"]["line1"].setdefault(section, {}).update(keys)
    assert tomllib.loads(out.read_text()) == expected
    assert out.stat().st_mode & 0o777 == 0o600


def test_hurst_tells_a_smooth_tag_from_noise(history, tmp_path, browser):
    history.assign(idle=smooth(0.0), fuel=smooth(0.95)).to_csv("history.csv")
    noise, smoothed = run("hurst", "--tag", "idle"), run("hurst", "--tag", "FUEL")
    for method in ("corrected R/S", "DFA"):
        assert (row(noise, method)[0], row(smoothed, method)[0]) == ("random", "persistent")
    assert float(row(noise, "prefix R/S")[1]) < float(row(smoothed, "prefix R/S")[1])
    assert "301 values, 5m apart" in run("hurst", "--tag", "fuel", "--step", "5m", "--window", "64")
    assert "Rolling DFA" in (tmp_path / "hurst.html").read_text()
    check_page(browser, (tmp_path / "hurst.html").as_uri())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hurst --tag fuel --step 1h", "has 26 values.*shorter --step"),
        ("hurst --tag fuel --step soon", "--step: 'soon' is not a duration"),
        ("compare --network msgnt", "Did you mean 'msgnet'"),
        ("compare --selection person", "Did you mean 'pearson'"),
        ("compare --until 2030-01-01", "Leave later rows"),
        ("tune --network arima", "no network 'arima'"),
        ("tune --storage history.csv", "which is an input"),
        ("tune --storage nothing://here", "cannot be opened"),
        ("tune --out absent/tuned.toml", "existing folder"),
        ("select --until 2025-01-01T00:20", "Too little history"),
    ],
)
def test_mistakes_are_explained(history, arguments, message):
    with pytest.raises(UserError, match=message):
        run(*arguments.split())


def test_a_flat_tag_has_no_exponent(history):
    history.assign(idle=7).to_csv("history.csv")
    with pytest.raises(UserError, match="'idle' is 7 throughout"):
        run("hurst", "--tag", "idle")


def test_a_misspelt_tag_gets_one_message(history):
    assert "Did you mean 'fuel'" in refusal("softsensor", "hurst", "history.csv", "--tag", "fule")


def test_a_file_of_another_kind_is_no_storage(history):
    Path("notes.txt").write_text("Ask the test house about March.\n")
    with pytest.raises(UserError, match="something other than trials"):
        run("tune", "--storage", "notes.txt")
