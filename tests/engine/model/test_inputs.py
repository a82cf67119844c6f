"""A failed input is found, named and replaced from the others."""

import numpy as np
import pytest

from softsensor.domain.records import CONDITIONS
from tests.engine.rig import T0, engine, feed, model, of

STEP = 30_000
TWINS = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1.0]])  # b always equals a


def run(spoil, every=STEP, **settings):
    """`spoil` gives the values that are sent from step 100 to 119."""
    random, rows, truth = np.random.default_rng(0), [], []
    for step in range(200):
        a, c = random.normal(size=2)
        values = {"a": a, "b": a, "c": c, "NOx": 100 + 2 * a + c + random.normal(0, 0.1)}
        truth.append(100 + 2 * a + c)
        values |= spoil(step) if 100 <= step < 120 else {}
        rows += [(name, T0 + step * every, value) for name, value in values.items()]
    records = feed(engine(model(1, flat_limit=4, jump_limit=8, correlation=TWINS), **settings), rows)
    return of(records, "estimate"), truth, records


@pytest.mark.parametrize(
    ("word", "status", "spoil"),
    [
        ("missing", "inputs_degraded", lambda step: {"a": np.nan}),
        ("stopped moving", "inputs_degraded", lambda step: {"a": 0.5}),
        ("spiking", "inputs_degraded", lambda step: {"a": 30.0} if step % 5 == 0 else {}),
        ("far beyond", "out_of_range", lambda step: {"a": 1000.0 + step}),
    ],
)
def test_a_failed_input_is_replaced(word, status, spoil):
    estimates, truth, records = run(spoil)
    raised, cleared = of(records, "alarm", name="input/a")
    assert word in raised.message and not cleared.active
    assert estimates[110].status == status
    assert estimates[110].uncorrected == pytest.approx(truth[110], abs=0.01)
    assert estimates[-1].status == "ok"


def test_a_replaced_input_widens_the_interval():
    sound, spoilt = (
        run(spoil)[0][110] for spoil in (lambda _: {}, lambda step: {"a": 30.0} if step == 110 else {})
    )
    assert spoilt.upper - spoilt.lower > 1.5 * (sound.upper - sound.lower)


def test_a_value_outside_the_configured_range_is_missing():
    estimates, _, records = run(lambda step: {"a": 7.0 + step / 1000}, tags={"a": {"range": [-6, 6]}})
    assert estimates[110].status == "inputs_degraded"
    assert "missing" in of(records, "alarm", name="input/a")[0].message


def test_inputs_just_beyond_the_training_range_are_used_and_flagged():
    estimates, _, _ = run(lambda step: {"a": 52 + step / 1000, "b": 52 + step / 1000})
    assert estimates[110].status == "out_of_range"
    assert estimates[110].uncorrected > 200


def test_too_many_failed_inputs_give_no_number():
    estimates, _, records = run(lambda step: {"a": np.nan, "c": np.nan})
    assert (estimates[110].status, estimates[110].value, estimates[110].upper) == (
        "inputs_missing",
        None,
        None,
    )
    assert {point.value for point in of(records, "forecast")[110].points} == {None}


@pytest.mark.parametrize(
    ("spoil", "holding"),
    [
        (lambda step: {}, []),
        (lambda step: {"a": 52 + step / 1000, "b": 52 + step / 1000}, ["out_of_range"]),
        (lambda step: {"a": np.nan}, ["inputs_degraded"]),
        (lambda step: {"a": np.nan, "c": 52 + step / 1000}, ["inputs_degraded", "out_of_range"]),
        (lambda step: {"a": np.nan, "c": np.nan}, ["inputs_missing"]),
        (lambda step: {"a": 1000.0 + step, "c": 1000.0 + step}, ["inputs_missing", "out_of_range"]),
    ],
)
def test_no_condition_hides_another(spoil, holding):
    estimates, _, _ = run(lambda step: spoil(step) | {"NOx": np.nan})
    assert [each for each in CONDITIONS if getattr(estimates[110], each)] == [*holding, "analyser_down"]
    assert estimates[110].status == [*holding, "analyser_down"][0]
    assert sum(estimate.analyser_down for estimate in estimates) == 18  # it takes three missing readings
