"""Reading a lab's results, and the factor that they give an analyser."""

import openpyxl
import pytest

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import DAY, parse_time
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Signature
from softsensor.domain.references import Reference
from softsensor.evaluation.factors import newest_test
from softsensor.evaluation.runs import read_results, read_runs

UNIT = UnitSettings(topics="plant/#", step="1m", targets={"NOx": {}}, timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("heading", "cell", "standard"),
    [
        ("uncertainty", "7,5", 3.75),
        ("Uncertainty", "± 5 %", 5.0),
        ("Expanded uncertainty (%, k=2)", "5", 5.0),
        ("uncertainty (k=1)", "3", 3.0),
        ("Standard uncertainty", "3", 3.0),
        ("uncertainty", "", 0.0),
        ("remark", "3", 0.0),
    ],
)
def test_a_spot_sample_and_its_uncertainty(tmp_path, heading, cell, standard):
    (tmp_path / "lab.csv").write_text(
        f"Sampled;Gas;Result;{heading}\n14.03.2025 09:00;nox;200,0;{cell}\n", "utf-8"
    )
    [row] = read_results(tmp_path / "lab.csv", UNIT).to_dict("records")
    assert row["start"] == row["end"] == parse_time("2025-03-14T08:00Z")
    assert (row["target"], row["value"], row["uncertainty"]) == ("NOx", 200, standard)
    with pytest.raises(UserError, match="not after its start"):
        read_runs(tmp_path / "lab.csv", UNIT)


@pytest.mark.parametrize(
    ("cell", "words"), [(0.05, "formatted as a percentage"), (-1, "like 3.5"), ("some", "like 3.5")]
)
def test_an_unclear_uncertainty_is_refused(tmp_path, cell, words):
    book = openpyxl.Workbook()
    book.active.append(["time", "target", "value", "uncertainty"])
    book.active.append(["2025-03-14 09:00", "NOx", 200, cell])
    book.save(tmp_path / "lab.xlsx")
    with pytest.raises(UserError, match=words):
        read_results(tmp_path / "lab.xlsx", UNIT)


def compared(*runs):
    """Each is its day, its value and its standard uncertainty. The analyser reads 100."""
    made = Signature("tester", 0, "")
    results = [Reference("a", "NOx", d * DAY, d * DAY, v, u, made, n) for n, (d, v, u) in enumerate(runs)]
    return newest_test(results, dict.fromkeys(range(len(runs)), 100.0))


def test_the_factor_is_of_the_newest_test_with_students_interval():
    test = compared((1, 300, 0), (90, 113, 0), (91, 115, 0), (91, 117, 0))
    assert (test.runs, test.start, test.factor) == (3, 90 * DAY, pytest.approx(1.15))
    assert test.half_width == pytest.approx(4.303 * 2 / 3**0.5 / 100, rel=1e-3)
    assert test.differs_from(1) and not test.differs_from(1.11)


def test_each_run_is_weighed_by_its_uncertainty():
    assert compared((1, 110, 1), (1, 160, 7)).factor == pytest.approx((49 * 110 + 160) / 5000)
    assert not compared((1, 115, 10)).differs_from(1) and compared((1, 115, 5)).differs_from(1)
    assert compared((1, 115, 0)).half_width is None and compared() is None
