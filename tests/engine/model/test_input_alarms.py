"""One cause gives one alarm. The plant is synthetic: a scan a minute of inputs trained from -50 to 50."""

from dataclasses import replace

import numpy as np
import pytest

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import MINUTE
from softsensor.engine.model.input_health import InputProfile
from softsensor.engine.unit import Engine
from tests.engine import rig
from tests.engine.rig import T0, feed, label, model, of

TAGS = list("abcdefghijkl")


def engine(id="m1", tags=TAGS, reach=50, bundle="b"):
    ones = np.ones(len(tags))
    profile = InputProfile(
        tags, 0 * ones, ones, -reach * ones, reach * ones, 70 * ones, 20 * ones, np.eye(len(tags))
    )
    settings = UnitSettings(topics="x", step="1m", targets={"NOx": {}}, inputs=TAGS, bundle=bundle)
    return Engine(settings.spec(), id and replace(model(id=id), inputs=profile))


def rows(first, stop, faults):
    """A fault is tags, its first and its stop minute, and a level or a function of the minute."""
    found = []
    for minute in range(first, stop):
        noise = np.random.default_rng(minute).normal(size=len(TAGS) + 1)
        values = dict(zip([*TAGS, "NOx"], noise + ([0] * len(TAGS) + [100]), strict=True))
        for tags, start, end, level in faults:
            for tag in tags if start <= minute < end else ():
                values[tag] = level(minute) if callable(level) else level + values[tag] / 10
        found += [(tag, T0 + minute * MINUTE, value) for tag, value in values.items()]
    return found


def told(records):
    """Each change as its minute, and its name after a sign."""
    alarms = [each for each in of(records, "alarm") if each.name.startswith(("input", "training"))]
    return [((label(each) - T0) // MINUTE, "-+"[each.active] + each.name) for each in alarms]


def ramp(minute):
    return 2.0 * (minute - 50)


# An input is missing once its last value is over three minutes old.
CASES = {
    "a dead sensor": ([("a", 50, 80, np.nan)], [(53, "+input/a"), (94, "-input/a")]),
    "one glitch": ([("a", 50, 52, 500)], []),
    "a wild sensor": ([("a", 50, 80, 500)], [(54, "+input/a"), (96, "-input/a")]),
    "a loose wire": (
        [("a", start, start + 10, np.nan) for start in range(50, 200, 40)],
        [(53, "+input/a"), (74, "-input/a"), (93, "+input/a"), (659, "-input/a")],
    ),
    "a stuck sensor that twitches": (
        [("a", 50, 100, lambda _: 1.0), ("a", 100, 150, lambda _: 1.1)],
        [(70, "+input/a"), (629, "-input/a")],
    ),
    "a gateway": ([("abcdef", 50, 80, np.nan)], [(53, "+inputs"), (94, "-inputs")]),
    "a gateway that leaves one dead": (
        [("abcdef", 50, 80, np.nan), ("c", 80, 700, np.nan)],
        [(53, "+inputs"), (84, "+input/c"), (94, "-inputs")],
    ),
    "a sensor while a gateway is down": (
        [("abcdef", 50, 700, np.nan), ("k", 90, 700, np.nan)],
        [(53, "+inputs"), (93, "+input/k")],
    ),
    "new operation, on and off": (
        [("abc", 50, 80, 55), ("cd", 150, 180, 55)],
        [(65, "+training_range"), (659, "-training_range")],
    ),
    "operation far from the history": ([("ab", 50, 700, ramp)], [(91, "+training_range")]),
    "a sensor that drifts off alone": (
        [("a", 50, 200, ramp), ("a", 200, 700, 300)],
        [(91, "+training_range"), (130, "+input/a"), (605, "-training_range")],
    ),
    "a sensor that fails in new operation": (
        [("abc", 50, 700, 55), ("a", 100, 700, 500)],
        [(65, "+training_range"), (104, "+input/a")],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_one_cause_gives_one_alarm_however_it_is_fed(case):
    faults, expected = CASES[case]
    assert told(feed(engine(), rows(0, 700, faults))) == expected
    unit, records = engine(), []
    for first in range(0, 700, 35):
        records += feed(unit, rows(first, first + 35, faults))
        state, unit = unit.state(), engine()
        unit.restore(state)
    assert told(records) == expected


def test_the_status_names_the_inputs_behind_a_shared_alarm():
    unit = engine()
    feed(unit, rows(0, 80, [("abcd", 50, 80, np.nan), ("k", 50, 80, 55)]))
    assert unit.status().flawed_inputs == set("abcdk")


@pytest.mark.parametrize(
    ("engines", "expected"),
    [
        ([{"id": "m2"}], []),
        ([{"id": None}, {"id": "m2"}], []),  # a restart reads its journal without the bundle that has gone
        ([{"id": "m2", "reach": 60}], [(114, "-training_range")]),
        ([{"id": "m2", "tags": TAGS[1:]}], [(99, "-input/a")]),
        ([{"id": None, "bundle": None}], [(99, "-input/a"), (99, "-training_range")]),
    ],
)
def test_another_model_clears_only_what_is_over(engines, expected):
    faults, unit = [("a", 50, 200, np.nan), ("b", 50, 200, 55)], engine()
    assert told(feed(unit, rows(0, 100, faults))) == [(53, "+input/a"), (65, "+training_range")]
    for keys in engines:
        state, unit = unit.state(), engine(**keys)
        unit.restore(state)
    assert told(feed(unit, rows(100, 200, faults))) == expected


@pytest.mark.parametrize("behind", [8, 60])
def test_a_source_that_is_behind_on_a_new_unit_raises_no_alarm_for_the_others(behind):
    unit, records = rig.engine(model()), []
    records += (
        feed(unit, [("NOx", T0 - behind * 60_000 - 30_000, 103.0)]) + unit.tick(11_000) + unit.tick(11_000)
    )
    for name, time, value in rig.scans(60):
        records += feed(unit, [(name, time - behind * 60_000 * (name == "NOx"), value)]) + unit.tick(7500)
    assert of(records, "estimate")[0].status == "inputs_missing"
    assert not [alarm for alarm in of(records, "alarm") if alarm.name.startswith("input")]
