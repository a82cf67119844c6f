"""Why an estimate changed, on a synthetic plant. NOx = 100 + a + b - 4 c. The network has +1 for c."""

from datetime import timedelta

import numpy as np
import pytest

from softsensor.domain.durations import to_time
from softsensor.service.influx.lines import record_lines
from tests.engine.rig import INPUTS, T0, assert_same, engine, feed, model, of

STEP, STEPS, RESTING = 30_000, 600, 140
TWINS = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1.0]])


def plant(moves=(0, 0, 0), level=lambda ago: 0, twins=False, seed=0):
    """It wanders, rests, and makes its `moves` over three minutes, a quarter of an hour before the end."""
    random, inputs = np.random.default_rng(seed), np.zeros((STEPS, 3))
    for step in range(1, STEPS):
        inputs[step] = (
            0.9 * inputs[step - 1] + random.normal(0, 0.45, 3)
            if step < STEPS - RESTING
            else random.normal(0, 0.01, 3)
        )
    ago = STEPS - 1 - np.arange(STEPS)
    inputs += np.clip((30 - ago[:, None]) / 6, 0, 1) * moves
    inputs[:, 1] = inputs[:, 0 if twins else 1]
    table = np.column_stack([inputs, 100 + inputs @ [1, 1, -4] + level(ago) + random.normal(0, 0.1, STEPS)])
    return [
        (name, T0 + step * STEP, value)
        for step, row in enumerate(table.tolist())
        for name, value in zip([*INPUTS, "NOx"], row, strict=True)
    ]


def last_hour(rows, correlation=None):
    unit = engine(model(1, correlation=correlation))
    moments = unit.watch_moments()
    feed(unit, rows)
    (found,) = unit.explain(moments[-121], moments[-1])
    return found, {each.tag: each.amount for each in found.contributions}


@pytest.mark.parametrize("seed", range(2))
def test_a_move_that_the_analyser_confirms_is_named_even_if_only_the_correction_knows_its_effect(seed):
    found, shares = last_hour(plant((1, 0, 2), seed=seed))
    assert shares == pytest.approx({"a": 1, "b": 0, "c": -8}, abs=0.6)
    assert (found.drift, found.unexplained) == pytest.approx((0, 0), abs=0.6)
    largest = found.contributions[0]
    assert (largest.tag, largest.before, largest.after) == (
        "c",
        *(pytest.approx(x, abs=0.05) for x in (0, 2)),
    )


def test_copies_count_as_one():
    found, shares = last_hour(plant((1.5, 0, 0), twins=True), TWINS)
    assert shares == pytest.approx({"a": 3, "c": 0}, abs=0.4)
    assert found.contributions[0].copies == "b"


@pytest.mark.parametrize(
    ("level", "drift"),
    [(lambda ago: 6 * np.clip((120 - ago) / 60, 0, 1), 6), (lambda ago: 100.0 * (ago < 70), 100)],
    ids=["slow", "a level shift"],
)
def test_a_lasting_change_at_the_same_inputs_is_drift(level, drift):
    found, shares = last_hour(plant(level=level))
    assert found.drift == pytest.approx(drift, rel=0.1)
    assert [*shares.values(), found.unexplained] == pytest.approx([0] * 4, abs=0.6)


def test_what_only_the_latest_readings_show_is_unexplained():
    found, shares = last_hour(plant(level=lambda ago: 3 * np.sin((4 - ago) * np.pi / 8)))
    assert (found.change, found.unexplained, found.drift) == pytest.approx((6, 6, 0), abs=0.6)
    assert [*shares.values()] == pytest.approx([0] * 3, abs=0.2)


def test_each_estimate_is_explained_by_shares_that_add_up_to_its_published_change():
    rows, unit = plant((1, 0, 2))[-4 * 200 :], engine(model(), explain=True)
    records = feed(unit, rows)
    estimates = {each.time: each for each in of(records, "estimate")}
    explanations = of(records, "explanation")
    assert [each.time for each in explanations] == [*estimates]
    for each in explanations:
        shares = sum(own.amount for own in each.contributions) + each.drift + each.unexplained
        change = estimates[each.time].value - estimates[each.since].value
        assert (shares, each.change) == pytest.approx((change, change), abs=1e-9)
    assert {timedelta(hours=1) <= e.time - e.since < timedelta(minutes=65) for e in explanations[120:]} == {
        True
    }
    last = explanations[-1]
    drivers = [driver.split(" ") for driver in estimates[last.time].drivers.split("; ")]
    assert [(tag, float(amount)) for tag, amount in drivers] == [
        (own.tag, pytest.approx(own.amount, rel=0.01)) for own in last.contributions
    ]
    whole, first, *_ = record_lines("u", last)
    assert whole.startswith("explanation,unit=u,target=NOx ") and f",drift={last.drift}," in whole
    assert first.startswith("contribution,unit=u,target=NOx,tag=c ") and first.endswith(
        f" {to_time(last.time)}"
    )

    parts, unit = [], engine(model(), explain=True)
    for start in range(0, len(rows), 70):
        parts += feed(unit, rows[start : start + 70])
        state, unit = unit.state(), engine(model(), explain=True)
        unit.restore(state)
    assert_same(parts, records)

    plain = feed(engine(model()), rows)
    assert not of(plain, "explanation")
    assert [(e.value, e.drivers) for e in of(plain, "estimate")] == [
        (e.value, None) for e in estimates.values()
    ]
