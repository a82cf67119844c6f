"""What compare and tune say of made-up scores."""

from pathlib import Path

import optuna
import pandas as pd
import pytest

from softsensor.config.unit import UnitSettings
from softsensor.workflows import compare_report
from softsensor.workflows.compare import Comparison
from softsensor.workflows.tune import Tuned
from softsensor.workflows.tune_report import outcome
from tests.web.contract import check_page

UNIT = UnitSettings.model_validate({"topics": "#", "step": "1m", "targets": {"NOx": {"uom": "ppm"}}})
OTHERS = [
    "r2",
    "rmse",
    "mse",
    "mape",
    "rmae",
    "rrmse",
    "uncorrected_mae",
    "inputs",
    "training_seconds",
    "count",
]


def comparison(errors):
    rows = [
        {"model": model, "selection": "", "seed": seed, "lead": lead, "mae": mae + lead}
        for model, seeds in errors.items()
        for seed, mae in enumerate(seeds)
        for lead in (0, 1, 2)
    ]
    return Comparison(
        0, 1, pd.DataFrame(rows).assign(target="NOx", cut_short=False, **dict.fromkeys(OTHERS, 1))
    )


def test_a_narrow_win_and_a_winning_baseline_are_said():
    def said(last, mlp):
        return compare_report.verdict(comparison({"last reading": [last], "gru": [3, 4], "mlp": mlp}), UNIT)

    assert "mlp, with an MAE of 1.50 ppm against the last reading's 9.00.\n" in str(said(9, [1, 2]))
    assert "lead over gru is within the spread" in str(said(9, [1, 3.5]))
    assert said(0.5, [1, 2]).findings[0] == "NOx: no network gives a better estimate than last reading."


def test_the_span_is_on_the_units_clock():
    said = compare_report.headline(comparison({"mlp": [1]}), "Asia/Seoul")
    assert said.startswith("Trained before 1970-01-01 09:00,") and said.endswith("(Asia/Seoul)")


def test_many_models_share_no_colour(browser, tmp_path):
    errors = {"last reading": [20]} | {
        f"network {number}, mutual_information": [number] for number in range(12)
    }
    compare_report.write_comparison(comparison(errors), "a", UNIT, tmp_path)
    check_page(browser, (tmp_path / "compare.html").as_uri())
    lines = dict(browser.each(".plot", "node.data.map(line => [line.name, line.line?.color])")[1])
    bars = browser.each(".plot", "[node.data[0].y, node.data[0].marker.color]")[0]
    assert len(set(lines.values())) == len(lines) == 7
    assert lines.items() <= dict(zip(*bars, strict=True)).items()


@pytest.mark.parametrize(
    ("other", "words"),
    [(0.3, "Nothing beat the present settings in 1"), (0.19996, "RRMSE 0.19996 against 0.20000")],
)
def test_tune_says_whether_anything_beat_the_present_settings(other, words):
    search = optuna.create_study()
    for value, params in ((0.2, {}), (other, {"epochs": 1})):
        space = dict.fromkeys(params, optuna.distributions.IntDistribution(1, 2))
        search.add_trial(
            optuna.create_trial(
                value=value, params=params, distributions=space, user_attrs={"last_reading": 0.1}
            )
        )
    said = outcome(Tuned(search.trials, search.best_trial), Path("out.toml"), "the present settings")
    assert words in said and said.endswith("The last reading is better than every trial.")
