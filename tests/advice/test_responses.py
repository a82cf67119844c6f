"""Gains and verdicts against known truth. benchmarks/advice has the long version."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.advice.plants import responses_of, study_of, true_gains, untested
from benchmarks.advice.real import CASES, real_study
from simulator.plants.reactor import TICK, Design
from simulator.plants.scr import Scr
from simulator.plants.signals import Signals
from softsensor.advice.step_test import MOVES, plan_tests
from softsensor.domain.durations import HOUR
from tests.advice.rig import drift, lagged, steps, study

COUNT = 6000


def only(studied):
    (response,) = responses_of(studied).values()
    return response


def test_the_simulators_true_gains_are_true():
    design = Design().by_hand()

    def settled(*more):
        scr = Scr(design, Signals(0, TICK, 2 * HOUR))
        scr.reactor.advance(240, *more)
        return np.array(scr.reactor.log[-1][:2])

    for control, more in (("urea", (1, 0)), ("overfire_air", (0, 1))):
        expected = [true_gains(design)[control, gas] for gas in ("NOx", "NH3")]
        assert settled(*more) - settled(0, 0) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", [3, 1, 2], ids=["bias", "set-point", "by hand"])
def test_deliberate_moves_give_the_gains_of_a_plant_under_feedback(seed):
    design = Design.drawn(seed)
    found = responses_of(study_of(design, 4, seed))
    for pair, truth in true_gains(design).items():
        if pair[0] == "urea" or pair == ("overfire_air", "NOx"):
            assert found[pair].verdict == "measured", found[pair]
            assert found[pair].gain == pytest.approx(truth, rel=0.25)
            assert found[pair].lower < truth < found[pair].upper
        assert found[pair].sign in (0, np.sign(truth))


@pytest.mark.parametrize(
    "kind", ["feedback alone", "unlogged feed-forward and feedback", "unlogged feed-forward alone"]
)
def test_ordinary_history_gives_no_gain_and_no_wrong_direction(kind):
    for seed in range(3, 7):
        design = untested(seed, kind)
        for pair, response in responses_of(study_of(design, 5, seed)).items():
            assert response.verdict != "measured"
            assert response.sign in (0, np.sign(true_gains(design)[pair])), response


def test_a_loop_whose_supply_strays_gives_a_direction_and_calling_it_hand_set_no_more():
    design = replace(Design(), moved_by=None, feed_forward=0, supply_noise=4, surges=0, authority=1e3)
    studied = study_of(design, 5, 0)
    response = responses_of(studied)["urea", "NOx"]
    assert (response.verdict, response.sign, response.lower) == ("direction", -1, None)
    claimed = only(study({"u": studied.tags["urea"]}, studied.gases["NOx"], {"u": "u"}))
    assert claimed.verdict == "direction"
    assert "no test" in claimed.reason


@pytest.mark.parametrize("seed", [4, 6, 7])
def test_an_operator_who_answers_the_gas_gives_a_direction_and_no_size(seed):
    """The gain is -0.4, and these fits would be -0.3 with an interval that leaves it out."""
    random, count = np.random.default_rng(seed), 5760
    gas, dose, reached = 15 * drift(random, count, 120) + random.normal(0, 1, count), np.zeros(count), 0.0
    for row in range(3, count):
        acts = row % 30 == 0 and abs(gas[row - 1]) > 5
        dose[row] = dose[row - 1] + acts * round(gas[row - 1])
        reached += (dose[row - 3] - reached) / 4
        gas[row] -= 0.4 * reached
    response = only(study({"u": dose}, gas, {"u": "u"}, "1m"))
    assert (response.verdict, response.sign) == ("direction", -1)
    assert "answer y" in response.reason


def scheduled(lag, load, own=0):
    """The gain is -0.4, but the control is stepped with the steam, whose own gain is 1."""
    random = np.random.default_rng(0)
    steam = 40 * steps(random, COUNT, 90)
    dose = np.roll(steam, lag) + own * np.roll(steps(random, COUNT, 130), 17)
    gas = lagged(steam, 5, 2) - 0.4 * lagged(dose, 4, 3) + 2 * drift(random, COUNT, 30)
    tags = {"u": dose, "steam": steam + random.normal(0, 1, COUNT)}
    return only(study(tags, gas + random.normal(0, 1, COUNT), {"u": "u"}, "1m", load))


@pytest.mark.parametrize("lag", [-3, 0, 3])
def test_moves_that_go_with_the_load_are_no_test(lag):
    assert "cannot be told" in scheduled(lag, "steam").reason
    assert scheduled(lag, "steam", own=40).gain == pytest.approx(-0.4, rel=0.15)


def test_a_tag_that_goes_with_the_moves_is_named_although_it_is_not_the_load():
    assert "keeps following steam" in scheduled(3, None).reason
    assert "includes what steam did" in scheduled(0, None).reason
    assert scheduled(-3, None, own=20).verdict == "unknown"


def test_a_control_that_glides_with_the_load_is_not_set_by_hand():
    random = np.random.default_rng(0)
    steam = 25 * drift(random, COUNT, 200)
    dose = lagged(steam, 2) + random.normal(0, 0.5, COUNT)
    gas = lagged(steam, 5, 2) - 0.4 * lagged(dose, 4, 3) + 2 * drift(random, COUNT, 30)
    assert "steam" in only(study({"u": dose, "steam": steam}, gas, {"u": "u"})).reason


def test_dead_time_and_settling_time_despite_a_noisy_meter_gaps_and_spikes():
    random = np.random.default_rng(0)
    true = 10 * steps(random, COUNT, 80)
    gas = -2 * lagged(true, 8, dead=4) + 2 * drift(random, COUNT, 100) + random.normal(0, 0.3, COUNT)
    gas[np.arange(COUNT) % 500 < 30], gas[random.random(COUNT) < 0.001] = np.nan, 200
    response = only(study({"u": true + random.normal(0, 1, COUNT)}, gas, {"u": "u"}))
    assert response.gain == pytest.approx(-2, rel=0.1)
    assert response.dead_time == pytest.approx(4 * 30, abs=30)
    assert response.settling_time == pytest.approx((4 + 3 * 8) * 30, rel=0.25)


def test_an_inverse_response_is_judged_by_where_it_settles():
    random = np.random.default_rng(1)
    moves = steps(random, COUNT, 100)
    gas = 2 * lagged(moves, 1) - 3 * lagged(moves, 12) + 0.1 * drift(random, COUNT, 50)
    assert only(study({"u": moves}, gas, {"u": "u"})).gain == pytest.approx(-1, rel=0.15)


@pytest.mark.parametrize("slope", [0, 0.4])
def test_the_gain_varies_with_load_only_where_the_data_show_it(slope):
    random = np.random.default_rng(2)
    moves, load = steps(random, COUNT, 40), np.sin(np.arange(COUNT) / 300)
    gas = lagged(moves * (1 + slope * load), 3) + load + 0.1 * drift(random, COUNT, 30)
    response = only(study({"u": moves, "load": load}, gas, {"u": "u"}, load="load"))
    assert bool(response.by_load) == bool(slope)
    for level in (-0.7, 0.7):
        assert response.gains(level)[0] == pytest.approx(1 + slope * level, rel=0.1)


def test_a_tag_without_effect_gets_no_direction():
    for seed in range(10):
        random = np.random.default_rng(seed)
        moves, gas = steps(random, 3000, 60), drift(random, 3000, 10 + 20 * seed)
        assert only(study({"u": moves}, gas, {"u": "u"})).verdict == "unknown"


def test_what_cannot_be_judged_says_why():
    random = np.random.default_rng(0)
    moves, still = steps(random, 1000, 50), np.zeros(1000)
    gas = lagged(moves, 3) + random.normal(0, 0.05, 1000)
    twice = (np.arange(1000) // 350 == 1) * 1.0
    for tags, readings, controls, words in [
        ({"u": moves}, np.where(np.arange(1000) < 100, gas, np.nan), {"u": "u"}, "Only 100 steps"),
        ({"u": still}, gas, {"u": "u"}, "u never changed"),
        ({"u": moves}, still, {"u": "u"}, "y never changed"),
        ({"u": moves, "z": still}, gas, {"u": "z"}, "z never moved"),
        ({"u": moves, "z": still + np.nan}, gas, {"u": "z"}, "z never moved"),
        ({"u": moves, "v": 2 * moves, "z": moves}, gas, {"u": "z", "v": "z"}, "cannot be told"),
        ({"u": twice}, lagged(twice, 3) + random.normal(0, 0.05, 1000), {"u": "u"}, "only 2 moves"),
    ]:
        response = responses_of(study(tags, readings, controls))["u", "y"]
        assert response.verdict != "measured"
        assert words in response.reason


def test_the_planned_step_test_measures_the_gain_about_as_precisely_as_promised():
    random = np.random.default_rng(3)

    def noise(count):
        return 3 * drift(random, count, 40) + random.normal(0, 1, count)

    before = study({"u": np.full(COUNT, 9998.0)}, noise(COUNT), {"u": "u"})
    (test,) = plan_tests(before, [only(before)])
    assert (test.low, test.high) == (9990, 10_000)
    moves = np.repeat([test.low, test.high] * (MOVES // 2) + [test.low], test.hold // 30_000)
    response = only(study({"u": moves}, -lagged(moves - test.low, 6, 2) + noise(len(moves)), {"u": "u"}))
    assert response.verdict == "measured"
    assert response.lower < -1 < response.upper
    assert 0.5 < (response.upper - response.lower) / 2 / test.precision["y"] < 2


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_signs_on_real_plants(shared, case):
    for (control, _), response in responses_of(real_study(shared / "data", case)).items():
        if control in case.signs:
            assert response.sign in ((case.signs[control],) if case.shows else (0, case.signs[control]))
            assert response.reason
