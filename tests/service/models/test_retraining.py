"""From the daemon's own history to a candidate and its verdict. The plant is synthetic."""

import shutil

import numpy as np
import pandas as pd
import pytest

from softsensor.bundle.folder import load_bundle
from softsensor.config.settings import load_settings
from softsensor.domain.durations import DAY, HOUR, format_time, to_time
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Signature
from softsensor.evaluation.differences import margin_of, score_both
from softsensor.evaluation.trial import Trial
from softsensor.service.models.orders import Order, carry_out, training_lock
from softsensor.service.models.readiness import collected, why_due
from softsensor.service.web.models import model_life
from softsensor.workflows.models import UnitModels
from tests.service.models.conftest import CONFIG, NOW, scans, truth
from tests.service.models.served import Served
from tests.service.units.in_process import BUNDLE, at
from tests.web.contract import check_page


@pytest.fixture
def trains_at_once(monkeypatch):
    """Training gives the bundle in that folder."""

    def install(bundle):
        def train(_unit, _history, path, *_, **__):
            shutil.copytree(bundle, path, dirs_exist_ok=True)

        monkeypatch.setattr("softsensor.workflows.train.train", train)

    return install


def test_the_candidate_honours_the_marks_and_is_judged_on_rows_that_it_has_not_seen(copy, retrained, browser):
    site = copy()
    manifest = load_bundle(site.folder / "out/bundle").manifest
    believed = [truth(minute) for minute in range(718) if not 298 <= minute < 418]
    assert manifest.targets[0].mean == pytest.approx(np.mean(believed), abs=0.2)  # 10 more, unmarked
    assert "steam" in manifest.inputs
    comparison = site.unit.models.register.find(retrained.new).comparison
    assert comparison.start == manifest.trained_until == at(718)
    assert comparison.verdict == "better" and "It is better in" in retrained.printed
    check_page(browser, (site.folder / "out/comparison.html").as_uri())
    assert "It is better in" in browser.text(".verdict.good")
    assert site.unit.recipe.bundle_id == retrained.old


def test_a_trial_on_the_kept_history_gives_what_the_daemon_published(tmp_path):
    shutil.copytree(BUNDLE, tmp_path / "bundle")
    (tmp_path / "plant.toml").write_text(CONFIG)
    site, settings = Served(tmp_path), load_settings(tmp_path / "plant.toml")
    site.feed(scans(0, 300))
    site.hub.finish()
    history = UnitModels(settings, "a", settings.units["a"]).history()
    table = Trial(settings.units["a"], history, at(200), at(290)).run(site.unit.recipe.bundle)["NOx"]
    published = [own.value for own in site.of_kind("estimate") if at(200) <= to_time(own.time) <= at(290)]
    assert len(published) == 91 and table["estimate"].tolist() == pytest.approx(published)


def test_train_compares_with_the_bundle_that_it_replaces(copy, retrained, monkeypatch):
    site = copy()
    site.swap(retrained.new)
    rows = [{"time": format_time(time), "CAL": 0} | values for time, values in scans(1, NOW)]
    pd.DataFrame(rows).to_csv(site.folder / "history.csv", index=False)
    monkeypatch.setattr(
        "softsensor.workflows.train.train", lambda *_: load_bundle(site.folder / "bundle").manifest
    )
    printed = site.command("train", site.folder / "history.csv")
    assert f"{retrained.new}, which it replaces" in printed and "It is worse in NOx estimates" in printed


def test_a_worse_model_needs_force(copy, retrained):
    site = copy()
    assert "serves now" in site.command("model", "promote")
    with pytest.raises(UserError, match="not promoted"):
        site.command("model", "promote", "--model", retrained.old)
    assert site.unit.recipe.bundle_id == retrained.new
    assert "It is worse in NOx" in site.command("model", "promote", "--model", retrained.old, "--force")
    assert site.unit.recipe.bundle_id == retrained.old and "(forced)" in site.command("model", "list")


def test_unattended_it_promotes_the_better_and_keeps_back_the_worse_with_an_alarm(
    copy, retrained, trains_at_once
):
    site = copy()
    site.config.write_text(
        CONFIG.replace("[units.a]", '[units.a]\nretraining = { promote = true, every = "1h" }')
    )
    assert "no retraining is due" in site.command("model", "retrain", "--if-due")
    for bundle, minute in (
        (retrained.folder / "out/bundle", NOW),
        (site.folder / "bundle", NOW + 61),
    ):
        site.feed(scans(minute, minute + 61))
        trains_at_once(bundle)
        site.command("model", "retrain", "--if-due")
        assert site.unit.recipe.bundle_id == retrained.new
    assert "not promoted. It is worse" in site.unit.alarms.active["retraining"].message
    site.command("model", "discard")
    assert "retraining" not in site.unit.alarms.active


def test_a_failed_and_a_killed_training_leave_the_incumbent_with_an_alarm(copy, retrained):
    site = copy()
    site.config.write_text(CONFIG.replace("epochs = 20", 'exclude = [["2025-01-01", "2026-01-01"]]'))
    with pytest.raises(UserError, match="Too little history"):
        site.command("model", "retrain")
    assert "failed: Too little history" in site.unit.alarms.active["retraining"].message
    with training_lock(site.folder / "state"):
        carry_out(Order("a", "begin", Signature("", 0, "")), site.unit, site.hub.store, site.hub.outbox)
        site.requests.serve(site.hub.units)
        assert "killed" not in site.unit.alarms.active["retraining"].message
    site.requests.serve(site.hub.units)
    assert "killed" in site.unit.alarms.active["retraining"].message
    assert site.unit.recipe.bundle_id == retrained.old


def test_when_a_retraining_is_due(copy, retrained):
    site = copy()
    register, settings, last = site.unit.models.register, site.unit.recipe.settings, at(NOW - 1)

    def why(days, *alarms):
        return why_due(register, settings, last + days * DAY, alarms)

    assert [why(179), why(180), why(6, "drift/NOx"), why(7, "drift/NOx")] == [
        "",
        "on schedule",
        "",
        "drift",
    ]
    site.swap(retrained.new)
    assert [why(0.6), why(0.7)] == ["", "the history has doubled"]


def test_a_unit_without_a_model_says_when_it_has_enough_and_then_gets_one(tmp_path):
    (tmp_path / "plant.toml").write_text(CONFIG.replace('bundle = "bundle"', ""))
    site = Served(tmp_path)
    site.feed(scans(0, 20))
    needed = collected(site.unit.engine.status(), site.unit.recipe.settings)[1]
    site.feed(scans(20, needed - 1))
    assert f"It needs {needed}" in site.command("model", "list")
    assert "no retraining is due" in site.command("model", "retrain", "--if-due")
    site.feed(scans(needed - 1, needed + 3))
    assert model_life(site.unit, site.unit.engine.status())["collecting"]["readings"] >= needed
    assert "That is enough" in site.command("model", "list")
    assert "serves now" in site.command("model", "retrain", "--if-due")
    site.feed(scans(needed + 3, needed + 5))
    estimate = site.of_kind("estimate")[0]
    assert estimate.value == pytest.approx(truth(needed + 3), abs=1.5)


def test_a_flag_that_last_changed_before_the_kept_history_is_still_known(tmp_path):
    (tmp_path / "plant.toml").write_text(
        'store.keep_history = "1h"\n' + CONFIG.replace('bundle = "bundle"', "")
    )
    site = Served(tmp_path)
    site.feed(scans(0, 2400), batch=300)
    settings = load_settings(site.config)
    history = UnitModels(settings, "a", settings.units["a"]).history()
    assert history.first > at(0) + 8 * HOUR and "CAL" in history.names


def test_the_margin_holds_where_errors_come_in_runs():
    """AR(1) with 0.95, for which the interval of independent rows holds a quarter of the time."""
    noise = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 400))).ewm(alpha=0.05, adjust=False).mean()
    )
    held = [abs(own.mean()) <= margin_of(own) for own in noise.to_numpy()[200:].T]
    assert 0.9 < np.mean(held) < 0.98


def test_verdicts():
    measured = np.random.default_rng(0).normal(size=400)

    def model(error, width=2.0, rows=400):
        value = measured + error * np.random.default_rng(1).normal(size=400)
        value[rows:] = np.nan
        table = dict.fromkeys(("estimate", "outage", "forecast", "uncorrected"), value)
        return pd.DataFrame(table | {"measured": measured, "lower": value - width, "upper": value + width})

    def verdicts(candidate, incumbent=None):
        scores = score_both("NOx", model(1) if incumbent is None else incumbent, candidate)
        return scores[0].verdict, scores[-1].verdict

    def of_network(uncorrected):
        return score_both("NOx", model(1), model(1).assign(uncorrected=uncorrected))[3].verdict

    assert (of_network(model(1)["estimate"] + 50), of_network(-measured)) == ("alike", "worse")
    assert verdicts(model(1.03)) == ("alike", "alike")
    assert verdicts(model(1.1, 2.2)) == ("worse", "alike")
    assert verdicts(model(0.9, 0.5)) == ("better", "worse")
    assert verdicts(model(0.5, rows=100)) == ("worse", "worse")
    assert verdicts(model(9, rows=19), model(1, rows=19)) == ("unknown", "unknown")
