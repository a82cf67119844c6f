"""A synthetic plant in which each unit of urea, set by hand, takes 0.4 off the NOx."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import softsensor
from softsensor import UserError
from tests.advice.rig import drift, lagged, steps
from tests.api.conftest import QUICK
from tests.api.test_model import configure
from tests.service.site import in_process

CONTROLS = {
    "urea": {"range": [0, 400], "max_move": 50, "moved_by": "urea"},
    "tilt": {"range": [-9, 9], "max_move": 1},
}


@pytest.fixture(scope="module")
def dosed():
    random, count = np.random.default_rng(1), 1520
    load, urea = 200 + 10 * drift(random, count, 60), 200 + 50 * steps(random, count, 30)
    nox = 100 + 0.5 * load - 0.4 * lagged(urea - 200, 2) + random.normal(0, 0.5, count)
    columns = {"load": load, "urea": urea, "tilt": drift(random, count, 20), "NOx": nox}
    return pd.DataFrame(columns, pd.date_range("2025-03-03", periods=count, freq="min", name="time")).round(3)


@pytest.fixture(scope="module")
def folder(dosed, tmp_path_factory):
    keys = {"delay": "0s", "controls": CONTROLS, "limits": {"1h": 300}, "inputs": ["load", "urea"]}
    configure(folder := tmp_path_factory.mktemp("urea"), softsensor.fit(dosed, "NOx", **keys, **QUICK))
    return folder


def test_a_what_if_has_the_true_effect_and_rests_on_the_responses_of_the_command(dosed, folder):
    model, now = softsensor.load(folder / "bundle"), dosed["urea"].iloc[-1]
    move = 20 if now < 200 else -20
    responses = model.advise(dosed)
    effects, forecasts, outlooks = answer = model.what_if(dosed, {"urea": now + move})
    assert effects.loc[0, ["verdict", "direction"]].tolist() == ["measured", -np.sign(move)]
    assert effects["change"].item() == pytest.approx(-0.4 * move, rel=0.1)
    assert forecasts["before"].tolist() == pytest.approx(model.forecast(dosed)["value"][-3:].tolist())
    assert (forecasts["value"] - forecasts["before"]).iloc[-1] == pytest.approx(-0.33 * move, rel=0.2)
    assert (outlooks["projected"] - outlooks["before"]).item() == pytest.approx(-0.4 * move * 0.65, rel=0.15)

    dosed.to_csv(folder / "history.csv")
    in_process("advise", folder / "plant.toml", folder / "history.csv", "--out", folder / "advice")
    assert_frame_equal(responses, pd.read_csv(folder / "advice/responses.csv"), check_dtype=False, rtol=1e-4)
    stream = softsensor.load(folder / "bundle", responses=folder / "advice/responses.json").stream()
    with pytest.raises(UserError, match="no step has closed"):
        stream.what_if({"urea": 200})
    stream.push(dosed)
    for ours, theirs in zip(stream.what_if({"urea": now + move}), answer, strict=True):
        assert_frame_equal(ours, theirs)

    unknown = stream.what_if({"tilt": 0})
    assert unknown.effects["verdict"].item() == "unknown" and unknown.effects["change"].isna().all()
    assert unknown.forecasts.empty and unknown.outlooks.empty
    for name, value, message in [("urea", 390, "only from"), ("uria", 1, "'urea'"), ("urea", "x", "number")]:
        with pytest.raises(UserError, match=message):
            stream.what_if({name: value})
    for settings, message in [({}, "No control is set"), (240, "a dict of controls")]:
        with pytest.raises(UserError, match=message):
            stream.what_if(settings)


def test_it_says_what_it_lacks(dosed, folder, model):
    with pytest.raises(UserError, match=r"advise\(history\) first"):
        softsensor.load(folder / "bundle").what_if(dosed, {"urea": 200})
    with pytest.raises(UserError, match="has no controls"):
        model.advise(dosed)


def test_a_control_in_another_unit_or_with_false_values_earns_a_warning(dosed, folder):
    spiky = dosed.assign(urea=dosed["urea"].mask(np.arange(len(dosed)) % 500 == 7, 1500))
    for history in (spiky, dosed.assign(urea=1000 * dosed["urea"])):
        with pytest.warns(UserWarning, match="far outside its range of 0 to 400"):
            softsensor.load(folder / "bundle").advise(history)
    bounded = softsensor.load(folder / "bundle", tags={"urea": {"range": [0, 600]}})
    assert bounded.advise(spiky)["gain"][0] == pytest.approx(-0.4, rel=0.05)
