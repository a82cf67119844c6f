"""An unusual level is a fault only by evidence. The plants are synthetic."""

import numpy as np
import pytest

from simulator.plants import BOILER, INCINERATOR
from simulator.plants.plant import START
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import HOUR, MINUTE, SECOND
from softsensor.domain.samples import Samples
from softsensor.engine.unit import Engine
from tests.engine.rig import label, of
from tests.engine.validity.plants import BEFORE, Stack

CADENCES = [SECOND, 10 * SECOND, MINUTE, 2 * MINUTE, 10 * MINUTE, HOUR]
BY_OXYGEN = {"convert": {"oxygen": "O2", "reference_oxygen": 11}}


def faulty(records, tag="NOx"):
    """The starts of the hours that are blamed on the analyser, as they stand in the end."""
    hours = {label(each): each for each in of(records, "average", tag=tag, period="1h")}
    return [start for start, hour in hours.items() if "analyser" in (hour.reason or "")]


def hour_of(stack, minutes):
    return (stack.time[BEFORE] + minutes * MINUTE) // HOUR * HOUR


@pytest.mark.parametrize("every", CADENCES)
@pytest.mark.parametrize("factor", [0.07, 0.15, 0.6, 2, 5, 20])
@pytest.mark.parametrize("noise_scales", [True, False])
def test_the_estimate_follows_a_real_change_of_level(every, factor, noise_scales):
    stack = Stack(every, 25 * MINUTE)
    truth = stack.truth * stack.ramp(factor)
    records = stack.run(truth + stack.noise * (stack.ramp(factor) if noise_scales else 1))
    assert not faulty(records) and not of(records, "alarm", name="analyser/NOx")
    value, lower, upper = np.transpose([(e.value, e.lower, e.upper) for e in of(records, "estimate")])
    settled = stack.minutes >= max(10, 5 * every / MINUTE)
    assert np.abs(value / truth - 1)[settled].max() < 0.2
    ahead = np.array([each.points[0].value for each in of(records, "forecast")])
    assert np.abs(ahead / truth - 1)[settled].max() < 0.25
    still_open = (stack.minutes >= 2 + every / MINUTE) & (np.abs(value / truth - 1) > 0.3)
    assert ((lower <= truth) & (truth <= upper))[still_open].all()
    assert ((lower <= truth) & (truth <= upper))[settled].mean() > 0.75


@pytest.mark.parametrize("factor", [0.15, 5])
def test_a_level_that_creeps_back_is_left_too(factor):
    stack = Stack(MINUTE, 9 * HOUR)
    truth = stack.truth * stack.ramp(factor) / factor ** ((stack.minutes - 120) / 120).clip(0, 1)
    records = stack.run(np.where(stack.minutes < 420, truth + stack.noise / 5, np.nan))
    errors = np.abs([each.value for each in of(records, "estimate")] / truth - 1)
    assert errors[stack.minutes >= 420].mean() < 0.03


def test_a_small_miss_near_zero_is_no_new_level():
    stack = Stack(MINUTE, 2 * HOUR)
    low = stack.during(0, 20)
    stack.tags = {name: np.where(low, values / 10 - 29, values) for name, values in stack.tags.items()}
    truth = 103 + sum(stack.tags.values()) - 9 * low
    records = stack.run(np.where(stack.minutes < 20, truth + stack.noise / 5, np.nan))
    errors = np.abs([each.value for each in of(records, "estimate")] / truth - 1)
    assert errors[stack.minutes >= 25].mean() < 0.15


def test_the_interval_covers_the_old_level_too_while_the_question_is_open():
    stack = Stack(MINUTE, HOUR)
    estimate = of(stack.run(stack.truth * stack.ramp(5) + stack.noise), "estimate")[BEFORE + 4]
    assert estimate.lower < stack.truth[BEFORE + 4] < 5 * stack.truth[BEFORE + 4] < estimate.upper


@pytest.mark.parametrize("delay", [0, 3])
def test_the_new_level_is_kept_through_an_outage_and_left_with_the_plant(delay):
    stack = Stack(MINUTE, 4 * HOUR)
    truth = stack.truth * np.where(stack.during(0, 180), 0.15, 1)
    dead = stack.random.normal(0.3, 0.05, len(truth))
    records = stack.run(
        np.where(stack.during(60, 150), dead, np.roll(truth + stack.noise / 5, delay)), {"delay": f"{delay}m"}
    )
    errors = np.abs([each.value for each in of(records, "estimate")] / truth - 1)
    assert errors[stack.during(10 + delay, 180) | stack.during(190 + delay, 240)].max() < 0.15
    assert faulty(records) == [hour_of(stack, 60), hour_of(stack, 120)]


@pytest.mark.parametrize("every", CADENCES)
@pytest.mark.parametrize("level, noise", [(0.4, 0.05), (0, 0.5), (1, 0.5), (3, 0.5), (3, 0.001)])
def test_an_analyser_near_zero_on_a_running_plant_is_dead(every, level, noise):
    stack = Stack(every, 25 * MINUTE)
    dead = stack.random.normal(level, noise, len(stack.time))
    records = stack.run(np.where(stack.minutes >= 0, dead, stack.truth + stack.noise))
    assert faulty(records)[0] == hour_of(stack, 0)
    assert [alarm.active for alarm in of(records, "alarm", name="analyser/NOx")] == [True]
    assert np.abs([each.value for each in of(records, "estimate")] - stack.truth)[BEFORE:].mean() < 3


@pytest.mark.parametrize("every", CADENCES[4:])
def test_slow_readings_near_zero_must_move_with_the_process(every):
    """Noise follows the process by chance, about once in thirty."""
    stacks, caught = [Stack(every, 0, seed) for seed in range(6)], 0
    for stack in stacks:
        dead = np.where(stack.minutes >= 0, 3 + stack.noise, stack.truth + stack.noise)
        caught += faulty(stack.run(dead, trained=False))[:1] == [hour_of(stack, 0)]
    assert caught >= 5
    assert not faulty(
        stacks[0].run((stacks[0].truth + stacks[0].noise) * stacks[0].ramp(0.03), trained=False)
    )


@pytest.mark.parametrize("lasts", [20, 60])
@pytest.mark.parametrize("crest", [-5, 2, 10])
def test_smooth_readings_that_turn_after_a_step_are_no_plateau(lasts, crest):
    stack = Stack(MINUTE, HOUR)
    swing = 3 * np.cos((stack.minutes - crest) / 100)
    assert not faulty(stack.run(np.where(stack.during(0, lasts), 230, 150) + swing, trained=False))


@pytest.mark.parametrize("every", CADENCES[:3])
@pytest.mark.parametrize("minutes, noise", [(3, 0.05), (15, 0.05), (15, 0.5)])
def test_span_gas_alone_alarms_as_unconfirmed(every, minutes, noise):
    stack = Stack(every, HOUR)
    span = stack.random.normal(800, noise, len(stack.time))
    readings = np.where(stack.during(0, minutes), span, stack.truth + stack.noise)
    records = stack.run(readings, {"limits": {"30m": 150}})
    assert faulty(records) == [hour_of(stack, 0)]
    assert "unconfirmed" in of(records, "alarm", name="limit_exceeded_30m/NOx")[0].message
    errors = np.abs([each.value for each in of(records, "estimate")] - stack.truth)
    assert errors[stack.minutes > minutes + 5].max() < 8


@pytest.mark.parametrize("every", CADENCES[:4])
@pytest.mark.parametrize("target", [{}, BY_OXYGEN])
def test_span_gas_without_oxygen_is_no_exceedance(every, target):
    stack = Stack(every, HOUR)
    stack.tags["O2"] = np.where(stack.during(0, 10), 0.1, 11 + stack.tags["a"] / 10)
    span = stack.random.normal(900, 0.5, len(stack.time))
    readings = np.where(stack.during(0, 10), span, stack.truth + stack.noise)
    records = stack.run(readings, target | {"limits": {"30m": 120}}, trained=False)
    assert not of(records, "alarm", name="limit_exceeded_30m/NOx")
    assert faulty(records) == faulty(records, "O2") == [hour_of(stack, 0)]
    assert not faulty(records, "a")


def test_an_exceedance_that_turns_out_to_be_calibration_gas_is_withdrawn():
    stack = Stack(MINUTE, HOUR)
    stack.tags["O2"] = np.where(stack.during(0, 10), 0.1, 11 + stack.tags["a"] / 10)
    readings = np.where(stack.during(0, 10), 4000 + stack.noise, stack.truth + stack.noise)
    raised, cleared = of(
        stack.run(readings, {"limits": {"30m": 120}}), "alarm", name="limit_exceeded_30m/NOx"
    )
    assert "unconfirmed" in raised.message and label(cleared) - label(raised) == MINUTE


def test_a_real_spike_that_comes_with_a_lack_of_oxygen_is_an_exceedance():
    stack = Stack(MINUTE, HOUR)
    stack.tags["O2"] = np.where(stack.during(0, 4), 0.3, 8 + stack.tags["a"] / 10)
    readings = stack.random.lognormal(1.5, 1, len(stack.time))
    readings[BEFORE : BEFORE + 4] = 600, 2500, 1800, 900
    records = stack.run(readings, {"limits": {"30m": 100}}, trained=False)
    assert not faulty(records) and of(records, "alarm", name="limit_exceeded_30m/NOx")


@pytest.mark.parametrize("level", [0.0, 20.9])
def test_a_failed_oxygen_cell_condemns_no_other_gas(level):
    stack = Stack(MINUTE, 2 * HOUR)
    stack.tags["O2"] = np.where(stack.minutes >= 0, level, 8 + stack.tags["a"] / 10)
    assert not faulty(stack.run(stack.truth + stack.noise, trained=False))


@pytest.mark.parametrize("every", [10 * SECOND, MINUTE, HOUR])
@pytest.mark.parametrize("oxygen, target", [("O2", BY_OXYGEN), ("O2", {}), ("AI4711", {})])
def test_air_in_the_sample_makes_every_channel_invalid(every, oxygen, target):
    stack = Stack(every, 3 * HOUR)
    air, count = stack.minutes >= 0, len(stack.time)
    stack.tags[oxygen] = np.where(air, 20.6, 11 + stack.tags["a"] / 10)
    stack.tags |= {
        name: np.where(air, 0.01, stack.random.lognormal(2, 0.8, count)) for name in ("CO", "AI4712")
    }
    stack.tags["HCl"], stack.tags["dust"] = stack.random.lognormal(0, 0.2, (2, count))
    readings = np.where(air, stack.random.normal(0.4, 0.1, count), stack.truth + stack.noise)
    targets = {"CO": {}, "NOx": target, "dust": {}}
    records = stack.run(readings, trained=False, targets=targets, tags={"HCl": {"role": "analyser"}})
    hours = sorted({time // HOUR * HOUR for time in stack.time[air].tolist()})
    for tag in ("NOx", "CO", oxygen, "AI4712", "HCl"):
        assert faulty(records, tag) == hours, tag
    assert not faulty(records, "a") and not faulty(records, "dust")


@pytest.mark.parametrize("plant, step", [(BOILER, "30s"), (INCINERATOR, "1m")], ids=["boiler", "incinerator"])
def test_the_simulated_plants_calibrations_are_found_without_their_flag_and_nothing_else(plant, step):
    run = plant.run(3)
    gases = [name for name in ("NOx", "SO2", "HCl") if name in run.names]
    unit = Engine(
        UnitSettings(topics=["plant/#"], step=step, targets={gas: {} for gas in gases}).spec(), None, False
    )
    records, calibrated = [], set()
    for time, table in run.tables(START):
        records += unit.feed(Samples.from_table(run.names, time, table))
        calibrated |= set((time[table[:, run.names.index("CAL")] > 0] // HOUR * HOUR).tolist())
    assert len(calibrated) == 3 and all(faulty(records, gas) == sorted(calibrated) for gas in gases)


def boiler(seed, idle_reading, idles):
    """Hourly. Its firing rate wanders from 15 to 61 %, and is 0 in the `idles`."""
    stack = Stack(HOUR, 200 * HOUR, seed)
    firing = (38 + 4 * stack.tags["a"]).clip(15, 61)
    for first, stop in idles:
        firing[first:stop] = 0
    stack.tags = {"firing": firing, "ambient": 10 + stack.tags["b"]}
    return stack, np.where(firing > 0, 20 + firing / 3 + stack.noise, idle_reading)


@pytest.mark.parametrize("idle_reading", [0, 0.3, 25])
@pytest.mark.parametrize("idles", [[(100, 170), (400, 430)], [(20, 30), (450, 590)], [(500, 540)]])
@pytest.mark.parametrize("at_idle_reading", [False, True])
def test_a_frozen_analyser_is_caught_within_a_day_and_idling_is_no_fault(
    idle_reading, idles, at_idle_reading
):
    stack, readings = boiler(len(idles), idle_reading, [*idles, (BEFORE + 60, BEFORE + 70)])
    readings[BEFORE : BEFORE + 144] = idle_reading if at_idle_reading else readings[BEFORE]
    records = stack.run(readings, trained=False)
    assert faulty(records) == stack.time[BEFORE : BEFORE + 144].tolist()
    assert label(of(records, "alarm", name="analyser/NOx")[0]) - stack.time[BEFORE] < 24 * HOUR


def test_a_gas_that_rests_at_its_detection_limit_is_not_stuck():
    stack = Stack(MINUTE, 12 * HOUR)
    stack.tags = {"load": 50 + stack.tags["a"] + 10 * (stack.minutes > 0) + stack.minutes.clip(0) / 50}
    assert not faulty(stack.run((50 - stack.tags["load"]).clip(0).round(1), trained=False))


@pytest.mark.parametrize("place", [0, 3, 20, 300])
def test_a_real_spike_on_a_spiky_gas_leaves_the_estimates_alone(place):
    stack = Stack(MINUTE, HOUR)
    readings = stack.truth * stack.random.lognormal(0, 0.8, len(stack.time))
    usual = np.array([each.value for each in of(stack.run(readings), "estimate")])
    readings[place] = 200 * np.median(readings)
    records = stack.run(readings)
    assert np.abs([each.value for each in of(records, "estimate")] - usual)[place + 30 :].mean() < 10
    assert max(each.points[0].value for each in of(records, "forecast")) < 1000
    assert of(records, "average", tag="NOx")[place // 60].value > 300
