"""A fact that comes late ends in the results that it would have given on time."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from softsensor.domain.durations import DAY, to_datetime, to_time
from softsensor.domain.marks import Signature
from softsensor.engine.history import Kept
from softsensor.service.units.handling import Ack
from tests.engine.rig import assert_same
from tests.service.units.in_process import SETTINGS, Running, at, between, plant, with_readings


def hour(site, number):
    return site.averages()["1h", to_datetime(at(60 * number))]


def mean(rows, first, stop, without=(0, 0)):
    left_out = between(rows, *without)
    return np.mean([row[2] for row in between(rows, first, stop) if row[0] == "NOx" and row not in left_out])


def limit_history(site):
    """When each limit alarm was raised, after all corrections."""
    last = {(alarm.name, alarm.time): alarm for alarm in site.records("alarm")}
    return sorted(key for key, alarm in last.items() if alarm.active and alarm.name.startswith("limit_"))


def assert_equal_from_now_on(late, timely, now, kinds=("estimate", "forecast", "outlook", "hurst")):
    assert_same(
        *(
            [replace(own, revision=0, reason=None) for own in site.averages().values()]
            for site in (late, timely)
        )
    )
    for kind in kinds:
        assert len(late.records(kind, at(now))) > 20
        assert_same(late.records(kind, at(now)), timely.records(kind, at(now)))
    assert late.unit.alarms.active.keys() == timely.unit.alarms.active.keys()


@settings(phases=[Phase.generate], max_examples=6, deadline=None)
@given(st.integers(0, 2**32))
def test_marking_afterwards_equals_having_known_at_the_time(seed):
    random = np.random.default_rng(seed)
    now = int(random.integers(300, 1600))
    first = int(random.integers(60, now - 10))
    stop = first + int(random.integers(1, 90))
    valid, gas = [(False, lambda v: 3 * v), (False, lambda v: v + 15), (True, lambda v: 1.0)][seed % 3]
    rows = with_readings(plant(now + 130, seed), first, stop, gas)
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        late, timely = Running(Path(one)), Running(Path(other))
        timely.mark(first, stop, valid)
        timely.feed(rows)
        late.feed(between(rows, 0, now))
        issued = late.records("estimate")
        late.mark(first, stop, valid)
        for minute in range(now, now + 20):  # the plant goes on meanwhile, and the daemon may be killed
            late.rework(deadline=0)
            late.feed(between(rows, minute, minute + 1))
            if minute == now + seed % 5:
                late.kill_and_start()
        assert late.unit.past.outdated_from is None
        late.feed(between(rows, now + 20, now + 130))
        assert late.records("estimate")[: len(issued)] == issued
        assert_equal_from_now_on(late, timely, now + 20)


def test_a_mark_revises_hour_day_and_alarms_and_can_be_undone(tmp_path):
    site, rows = Running(tmp_path), with_readings(plant(1510), 130, 140, lambda value: value + 1500)
    site.feed(rows)
    before, alarms = site.averages(), limit_history(site)
    assert hour(site, 2).value == pytest.approx(mean(rows, 120, 180)) and len(alarms) >= 3
    mark = site.mark(130, 140)
    site.rework()
    assert (hour(site, 2).value, hour(site, 2).valid) == (
        pytest.approx(mean(rows, 120, 180, (130, 140))),
        True,
    )
    day = np.mean([mean(rows, 60 * own, 60 * own + 60, (130, 140)) for own in range(24)])
    assert site.averages()["24h", to_datetime(at(0))].value == pytest.approx(day)
    assert (site.unit.past.revised, limit_history(site)) == (2, [])
    assert not [name for name in site.unit.alarms.active if name.startswith("limit_")]
    site.apply(replace(mark, undone=Signature("tester", 1, "")))
    site.rework()
    assert_same(
        [replace(own, revision=0) for own in site.averages().values()],
        [replace(own, revision=0) for own in before.values()],
    )
    assert [own for own in limit_history(site) if "exceeded" in own[0]] == [
        own for own in alarms if "exceeded" in own[0]
    ]


@pytest.mark.parametrize("minutes_late", [1, 50, 700])
def test_a_late_flag_takes_back_what_it_condemns(tmp_path, minutes_late):
    rows, now = with_readings(plant(1000), 110, 113, lambda value: 3400.0), 113 + minutes_late
    flags = [("CAL", at(110), 1.0), ("CAL", at(113), 0.0)]
    late, timely = Running(tmp_path / "late"), Running(tmp_path / "timely")
    timely.feed(sorted(rows + flags, key=lambda row: row[1]))
    late.feed(between(rows, 0, now + 1))
    assert limit_history(late)
    late.feed(flags)
    late.wait()
    late.rework()
    late.feed(between(rows, now + 1, 1000))
    assert (hour(late, 1).value, hour(late, 1).valid) == (
        pytest.approx(mean(rows, 60, 120, (110, 113))),
        True,
    )
    assert limit_history(late) == []
    assert_equal_from_now_on(late, timely, now + 2)


def test_a_late_flag_that_changes_nothing_costs_no_rework(tmp_path):
    site = Running(tmp_path)
    site.feed([*plant(30), ("CAL", at(10), 0.0)])
    site.wait()
    assert site.unit.engine.take_outdated() is None


def test_readings_over_360_steps_late_teach(tmp_path):
    rows = with_readings(plant(1100), 0, 1100, lambda value: value + 10)
    held_up = [row for row in between(rows, 0, 400) if row[0] == "NOx"]
    others = [row for row in rows if row[0] != "NOx"]
    site = Running(tmp_path)
    site.feed(between(others, 0, 900))
    site.feed(held_up)
    site.wait()
    site.rework()
    site.feed(between(others, 900, 1100))
    truth = {time - 120_000: value for tag, time, value in rows if tag == "NOx"}
    errors = np.abs([own.value - truth[to_time(own.time)] for own in site.records("estimate")[:1090]])
    assert errors[700:900].mean() > 8 and errors[905:].mean() < 2


def test_each_stretch_is_worked_out_under_the_settings_of_its_time(tmp_path):
    plain = "\n".join(line for line in SETTINGS.splitlines() if "bundle" not in line)
    site, rows = Running(tmp_path, plain), plant(300)
    site.feed(between(rows, 0, 150))
    site.kill_and_start(plain + '\nconvert = { from_ppm = "NOx" }')  # its journal holds all of that
    site.feed(between(rows, 150, 300))
    assert hour(site, 2).coverage < 0.55
    site.mark(10, 20)
    site.rework()
    assert site.unit.past.revised == 1
    assert hour(site, 0).value == pytest.approx(mean(rows, 0, 60, (10, 20)))
    assert hour(site, 3).value == pytest.approx(mean(rows, 180, 240) * 2.0525, rel=1e-4)


def test_a_mark_reaches_an_average_that_went_out_during_a_silence(tmp_path):
    site, rows = Running(tmp_path), plant(121)
    site.feed(between(rows, 0, 100))
    site.wait(200)
    site.mark(70, 80)
    site.rework()
    assert hour(site, 1).value == pytest.approx(mean(rows, 60, 100, (70, 80)))
    site.feed(between(rows, 100, 121))
    assert (hour(site, 1).value, hour(site, 1).revision) == (pytest.approx(mean(rows, 60, 120, (70, 80))), 2)


def kept(site, kind):
    chunks = [chunk for chunk in site.unit.past.history.chunks() if chunk.kind == kind]
    return (at(6 * 1440) - min((chunk.first for chunk in chunks), default=at(6 * 1440))) / DAY


@pytest.mark.parametrize(
    ("store", "needed", "other"),
    [
        ({"keep_history": "1d"}, (1, 4), (1, 4)),
        ({"history_mb": 0.9}, (0.3, 5), (0, 0.4)),
    ],
)
def test_history_is_bounded_and_keeps_what_the_model_needs_longest(tmp_path, store, needed, other):
    site = Running(tmp_path, **store)
    site.feed(plant(6 * 1440), batch=2000)
    assert needed[0] <= kept(site, Kept.INPUT_MEANS) <= needed[1]
    assert kept(site, Kept.SAMPLES) == pytest.approx(kept(site, Kept.INPUT_MEANS), abs=0.01)
    assert other[0] <= kept(site, Kept.OTHER_MEANS) <= other[1]
    assert site.store.db.execute("SELECT count(*) FROM snapshots").fetchone()[0] <= 6
    site.mark(0, 6 * 1440)
    site.rework()
    reach = site.unit.past.history.reach
    hours = {to_time(time): own.value for (period, time), own in site.averages().items() if period == "1h"}
    assert all(
        (value is None) == (start > reach) for start, value in hours.items() if abs(start - reach) > 3_600_000
    )


def test_each_exceedance_needs_its_own_acknowledgement_and_is_withdrawn_by_itself(tmp_path):
    site, rows, name = Running(tmp_path), plant(250), "limit_exceeded_1h/NOx"
    for first in (70, 130, 190):
        rows = with_readings(rows, first, first + 2, lambda value: 20 * value)
    site.outbox.notices.configure(["shift"])
    handling, waiting = site.unit.alarms.handling, site.outbox.notices.queues["shift"].waiting
    for number in (1, 2, 3):
        site.feed(between(rows, 60 * number + 5 if number > 1 else 0, 60 * number + 65))
        assert not handling.state.of(name) and f"{number:02}:00" in waiting["a", name].alarm.message
        with site.outbox.transaction():
            handling.apply(Ack("a", name, Signature("tester", number, "")))
    first, _, third = (own for own in limit_history(site) if own[0] == name)
    site.mark(130, 132)
    site.rework()
    assert [own for own in limit_history(site) if own[0] == name][:2] == [first, third]
    assert handling.state.of(name) and "03:00" in site.unit.alarms.active[name].message


def test_a_valid_mark_restores_the_channels_that_were_voided_with_the_gas(tmp_path):
    def oxygen():
        hours = [own for own in site.records("average") if (own.tag, to_time(own.time)) == ("O2", at(120))]
        assert [own.revision for own in hours] == [*range(len(hours))]
        return hours[-1]

    site, rows = Running(tmp_path), with_readings(plant(200), 130, 140, lambda value: value / 200)
    rows += [("O2", at(minute), 20.8 if 130 <= minute < 140 else 8 + minute % 3) for minute in range(200)]
    site.feed(sorted((row for row in rows if row[:2] != ("O2", at(170))), key=lambda row: row[1]))
    voided = oxygen()
    assert voided.reason == "the analyser samples air"
    mark = site.mark(130, 140, valid=True)
    site.rework()
    assert oxygen() == replace(voided, valid=True, reason=None, revision=voided.revision + 1)
    site.apply(replace(mark, undone=Signature("tester", 1, "")))
    site.rework()
    assert oxygen() == replace(voided, revision=voided.revision + 2)
    site.feed([("O2", at(170), 10.0)])
    site.wait()
    assert (oxygen().revision, oxygen().valid) == (voided.revision + 3, False)
