import csv
from datetime import UTC, datetime, timedelta
from math import inf, nan

import pytest

from softsensor.domain.records import Alarm, Average, Forecast, Point, StepMeans
from softsensor.evaluation.records import RecordTables, latest_revisions

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def written(folder, name, *batches):
    tables = RecordTables()
    for batch in batches:
        tables.add(batch)
    tables.write(folder)
    with (folder / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_file_has_its_header_even_when_empty(tmp_path):
    written(tmp_path, "alarms.csv", [StepMeans(NOON, {"O2": 3.0})], [])
    headers = {path.name: path.read_text().rstrip("\n") for path in tmp_path.iterdir()}
    promised = {
        "estimates.csv": "time target value lower upper uncorrected status reading_age valid_until bundle_id",
        "forecasts.csv": "issued target status bundle_id time lead value lower upper",
        "explanations.csv": "time target since value change drift unexplained tag copies amount",
        "averages.csv": "time period tag value coverage valid revision filled estimated_share",
        "rolling.csv": "time period target value limit exceeded coverage valid revision",
        "outlooks.csv": "time period target projected lower upper limit allowed",
        "advice.csv": "time period target verdict message",
        "hurst.csv": "time target value regime",
        "residuals.csv": "time target measured estimate",
        "alarms.csv": "time name active message severity",
        "acknowledgements.csv": "time name action who note raised until",
    }
    assert headers.keys() == promised.keys()
    for name, fields in promised.items():
        assert headers[name].split(",")[: len(fields.split())] == fields.split()


def test_a_forecast_has_a_row_a_point(tmp_path):
    points = [Point(NOON + MINUTE, 1, 0.1 + 0.2, 0.0, 1.0), Point(NOON + 2 * MINUTE, 2, None, None, None)]
    first, second = Forecast(NOON, "NOx", "ok", "b", points), Forecast(NOON, "SO2", "off", "b", points[1:])
    rows = written(tmp_path, "forecasts.csv", [first, second], [first])
    assert [(row["target"], row["lead"]) for row in rows[:4]] == [
        ("NOx", "1"),
        ("NOx", "2"),
        ("SO2", "2"),
        ("NOx", "1"),
    ]
    assert (rows[0]["issued"], rows[0]["time"]) == ("2025-03-01T12:00:00Z", "2025-03-01T12:01:00Z")
    assert (float(rows[0]["value"]), rows[1]["value"]) == (0.1 + 0.2, "")


def test_a_number_that_is_not_finite_is_an_empty_cell(tmp_path):
    [row] = written(tmp_path, "averages.csv", [Average(NOON, "1h", "O2", nan, 1.0, False, 0, filled=-inf)])
    assert (row["value"], row["filled"], row["coverage"]) == ("", "", "1")


@pytest.mark.parametrize("tag", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_a_name_is_never_a_formula(tmp_path, tag):
    [row] = written(tmp_path, "averages.csv", [Average(NOON, "1h", tag, -2.5, 1.0, True, 0)])
    assert (row["tag"], row["value"]) == ("'" + tag, "-2.5")


def test_text_and_milliseconds_survive(tmp_path):
    message = 'Tag "Ü,1"\nis <stuck>'
    [row] = written(tmp_path, "alarms.csv", [Alarm(NOON + timedelta(milliseconds=250), "x", True, message)])
    assert row == {
        "time": "2025-03-01T12:00:00.250Z",
        "name": "x",
        "active": "true",
        "message": message,
        "severity": "warning",
    }


def test_the_latest_revision_stands():
    tables = RecordTables()
    tables.add(
        Average(NOON, "1h", tag, value, 1, True, n)
        for tag, value, n in [("a", 1, 0), ("b", 2, 0), ("a", 3, 1)]
    )
    assert latest_revisions(tables.frame("average", "a"))["value"].tolist() == [3]
