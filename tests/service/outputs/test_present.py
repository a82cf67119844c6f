"""Which number an output gives, and when it gives none. The plant is synthetic."""

import numpy as np
import pytest

from softsensor.config.outputs import OutputSettings
from softsensor.service.outputs.present import Source
from tests.service.units.in_process import Running, at, between, plant

ROWS = plant(200)


def source(running, now=0, **keys):
    made = Source(OutputSettings(target="NOx", topic="x", **keys), running.unit)
    made.recall(running.outbox, now)
    running.unit.followers.append(made.follow)
    return made


def run(folder, rows):
    running = Running(folder)
    running.feed(rows)
    return running


def hour_mean(first):
    return np.mean([value for tag, _, value in between(ROWS, first, first + 60) if tag == "NOx"])


def test_each_value_is_that_of_the_newest_record_also_after_a_kill(tmp_path):
    running = run(tmp_path, between(ROWS, 0, 151))
    running.kill_and_start()
    estimate, forecast = running.records("estimate")[-1], running.records("forecast")[-1]
    outlook = [each for each in running.records("outlook") if each.period == "1h"][-1]
    for keys, expected in [
        ({}, estimate.value),
        ({"value": "upper"}, estimate.upper),
        ({"value": "forecast", "lead": 2}, forecast.points[1].value),
        ({"value": "allowed", "period": "1h"}, outlook.allowed),
        ({"value": "projected", "period": "1h"}, outlook.projected),
        ({"value": "average", "period": "1h"}, pytest.approx(hour_mean(60), abs=0.2)),
    ]:
        assert expected is not None
        assert source(running, at(151), **keys).present(at(151), False).value == expected


def test_only_the_present_is_given(tmp_path):
    running = run(tmp_path, between(ROWS, 0, 151))
    output = source(running, at(151))
    assert output.present(at(152), False).value
    assert output.present(at(153), False).reason == "stale"
    assert output.present(at(149), False).reason == "clock"
    assert output.present(at(151), True).reason == "backlog"
    running.wait(200)  # a host's clock that stands still or steps back must not hide a silence
    assert output.present(at(151), False).reason == "silence"


def test_an_average_is_never_that_of_an_open_or_an_older_period(tmp_path):
    running = run(tmp_path, between(ROWS, 0, 151))
    output = source(running, at(151), value="average", period="1h")
    last = output.present(at(151), False)
    running.wait(200)  # publishes the open hour as it stands
    running.feed(between(ROWS, 154, 160))
    running.mark(10, 15)  # revises the first hour
    running.rework()
    assert output.present(at(160), False) == last and last.time == at(60)
    running.mark(70, 110)
    running.rework()
    assert output.present(at(160), False).reason == "not_valid"


@pytest.mark.parametrize(
    ("lost", "keys", "reason"),
    [
        ({"NOx"}, {}, ""),
        ({"NOx"}, {"bad_when": "analyser_down"}, "analyser_down"),
        ({"NOx"}, {"value": "forecast", "lead": 1, "bad_when": "analyser_down"}, "analyser_down"),
        ({"load", "air"}, {}, "no_number"),
    ],
)
def test_the_quality_follows_the_estimates_conditions(tmp_path, lost, keys, reason):
    running = run(tmp_path, between(ROWS, 0, 130))
    for minute in range(130, 151):
        running.feed([row for row in between(ROWS, minute, minute + 1) if row[0] not in lost])
        running.wait(60)
    assert source(running, at(151), **keys).present(at(151), False).reason == reason


def test_an_old_reading_makes_an_output_bad_only_on_request(tmp_path):
    running = run(tmp_path, between(ROWS, 0, 60))
    running.feed([row for row in between(ROWS, 60, 131) if row[0] != "NOx"])
    running.wait(60)
    for keys, reason in (({}, ""), ({"bad_when": "reading_old"}, "reading_old")):
        assert source(running, at(131), **keys).present(at(131), False).reason == reason
