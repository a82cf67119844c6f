"""Synthetic stack tests, worked by hand. With NOISE, nine runs have a confidence coefficient of 2.306 / 3."""

import json
import re

import numpy as np
import pandas as pd
import pytest

NOISE = np.tile([1, -1, 1, -1, 0, 1, -1, 1, -1], 3)
STEADY = np.repeat([150.0, 200, 250], 9)
VARIED = STEADY + np.tile(4 * np.arange(-4, 5), 3)
NAMES = np.repeat(["low", "mid", "high"], 9)
STARTS = pd.date_range("2025-03-14", periods=27, freq="h", tz="UTC")


@pytest.fixture
def audited(command, tmp_path):
    def run(reference, estimate, levels=NAMES, uom="ppm", recorded=None, heading="value", gas="NOx", **more):
        (tmp_path / "p.toml").write_text(f'[units.a]\ntopics = "#"\nstep = "1h"\ntargets.{gas}.uom = "{uom}"')
        starts = STARTS[: len(reference)]
        ends = starts + pd.Timedelta("1h")
        runs = {"start": starts, "end": ends, "target": gas, heading: reference, "level": levels}
        pd.DataFrame(runs).to_csv(tmp_path / "runs.csv", index=False)
        estimates = {"time": ends, "target": gas, "value": estimate, "uncorrected": estimate}
        pd.DataFrame(estimates | {"bundle_id": "b1", "uom": recorded or uom}).to_csv(
            tmp_path / "estimates.csv"
        )
        return re.sub(" +", " ", command("audit", "p.toml", "runs.csv", "--records", ".", **more))

    return run


def test_a_failure_by_a_hair_shows_its_digits_and_the_runs_keep_theirs(audited, tmp_path):
    printed = audited(VARIED + 0.9, VARIED + 0.9 + NOISE + np.repeat([14.35, 0, 0], 9))
    # (14.35 + 0.769) / 150.9 = 10.019 %
    assert "FAIL: the estimates of NOx" in printed and "'low': 10.02 %, where 10 % is allowed" in printed
    page = (tmp_path / "audit.html").read_text()
    assert page.split("<main>")[1].strip().startswith('<section class="verdict bad"><b>FAIL')
    assert ">266.9<" in page and ">250.9<" in page


@pytest.mark.parametrize(
    ("levels", "low_by", "words"),
    [
        (NAMES, [5, 0, 5], "agree with the runs."),
        (NAMES, [0, 5, 0], "with a bias factor 1.026 for NOx."),  # 1 + 5 / 195
        (np.repeat(["90 MW", "120 MW", "100 MW"], 9), [0, 0, 5], "with a bias factor 1.020"),
        (np.repeat(["c", "a", "b"], 9), [0, 5, 0], "with a bias factor 1.026"),
    ],
)
def test_bias_is_tested_at_the_mid_level_and_calls_for_a_factor(audited, levels, low_by, words):
    printed = audited(VARIED, VARIED + NOISE - np.repeat(low_by, 9), levels)
    assert "Pass:" in printed and words in printed


@pytest.mark.parametrize(("high_by", "word"), [(0.15, "Pass:"), (0.25, "FAIL:")])
def test_runs_in_lb_per_mmbtu_fare_as_the_same_in_ppm(audited, high_by, word):
    reference = STEADY / 3 + NOISE / 10  # 50 to 83 ppm, so steady that the F-test needs its floor
    estimate = reference * (1 + high_by) + NOISE
    assert word in audited(reference, estimate)
    assert word in audited(reference * 0.002, estimate * 0.002, uom="lb/MMBtu")


@pytest.mark.parametrize(("off_by", "word"), [(0.9, "Pass:"), (1.1, "FAIL:")])
def test_a_diluent_may_be_off_by_one_per_cent_absolute(audited, off_by, word):
    assert word in audited(VARIED / 50, VARIED / 50 + off_by, uom="%", gas="O2")


def test_the_records_own_unit_labels_and_judges_them(audited):
    # 150 mg/Nm3 are 73 ppm, where 20 % is allowed, and 250 are 122 ppm.
    printed = audited(VARIED, VARIED + NOISE + np.repeat([22, 0, 0], 9), recorded="mg/Nm3")
    assert "NOx (mg/Nm3)" in printed and "(ppm)" not in printed
    assert "allowed 20 % 20 % 10 %" in printed and "The configuration has ppm" in printed


def test_units_that_differ_are_refused(audited):
    assert "headed 'value [ppm]'" in audited(
        VARIED, VARIED, uom="mg/Nm3", heading="value [ppm]", refused=True
    )
    assert "those runs apart" in audited(VARIED, VARIED, recorded=["ppm"] * 26 + ["mg/Nm3"], refused=True)


@pytest.mark.parametrize(
    ("bundle", "until", "words"),
    [
        ("b1", "2025-03-14T05:30Z", "No verdict"),
        ("b1", "2025-03-14T00:00Z", "Pass"),
        ("b2", "2026-01-01T00:00Z", "Pass"),
    ],
)
def test_runs_that_the_model_was_trained_on_give_no_pass(audited, tmp_path, bundle, until, words):
    (tmp_path / "metrics.json").write_text(
        json.dumps({"bundle_id": bundle, "trained_until": until[:-1] + ":00Z"})
    )
    printed = audited(VARIED, VARIED + NOISE)
    assert f"{words}:" in printed and ("5 of 27 runs lie before" in printed) == (words != "Pass")


def test_one_steady_level_does_not_fail_for_its_correlation(audited):
    printed = audited(STEADY[:9] + NOISE[:9], STEADY[:9] - NOISE[:9], NAMES[:9])
    assert "Pass: the estimates agree with the runs, on fewer runs than a full test." in printed
