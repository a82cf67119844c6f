"""What holds for any stream of samples, however untidy."""

from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from softsensor.domain.durations import HOUR
from tests.engine.rig import INPUTS, T0, assert_same, engine, feed, label, model, of, scans

TAGS = {"b": {"cadence": "1s"}, "slow": {"cadence": "10m"}, "valve": {"on_change": True}}
seeds = st.integers(0, 2**32)
quick = settings(phases=[Phase.generate])  # a smaller seed is no simpler case


def unit(seed):
    target = {"delay": ["0s", "45s", "2m"][seed % 3], "invalid_when": "CAL == 1", "limits": {"1h": 103}}
    trained = model(flat_limit=5, jump_limit=6) if seed % 4 else None
    return engine(
        trained, target, tags=TAGS, hurst_window=64, step=["30s", "1m"][seed % 2], running_when="a > -2.5"
    )


def stream(seed, untidy):
    """Over two hours at mixed cadences, with holes, a gap, a calibration, a collapse and a new tag."""
    random, rows = np.random.default_rng(seed), []
    for name, cadence in {
        "a": 30,
        "b": 10,
        "c": 30,
        "NOx": 30,
        "CAL": 60,
        "slow": 600,
        "valve": 410,
        "new": 60,
    }.items():
        times = np.arange(0, 8400, cadence) + random.choice([0, 0, 7])
        values = random.normal(size=len(times))
        if name == "NOx":
            values = np.where((times > 7000) & (times < 7400), 0.5, values + 103)
        if name == "CAL":
            values = 1.0 * (abs(times - 2000) < 100)
        values[random.random(len(times)) < 0.03] = np.nan
        kept = (random.random(len(times)) > 0.03) & (times >= 3000 * (name == "new"))
        times = times + (times > 5000) * [0, 300, 9000][seed // 3 % 3]
        rows += [(name, T0 + 1000 * int(t), float(v)) for t, v in zip(times[kept], values[kept], strict=True)]
    lateness = np.zeros(len(rows))
    if untidy:
        rows += [(name, time, value + 1) for name, time, value in rows[::37]]
        rows.append(("a", T0 - 100 * HOUR, 1.0))
        lateness = np.where(random.random(len(rows)) < 0.04, random.exponential(900_000, len(rows)), 0)
        lateness[-1] = 101 * HOUR
    return [rows[i] for i in np.argsort([row[1] for row in rows] + lateness, kind="stable")]


def play(seed, rows, cuts, ticks=(), restarts=()):
    running, records = unit(seed), []
    for start, stop in pairwise(sorted({0, *cuts, *ticks, *restarts, len(rows)})):
        records += feed(running, rows[start:stop])
        if stop in ticks:
            records += running.tick(6000) + running.tick(stop % 3 * 60_000)
        if stop in restarts:
            state, running = running.state(), unit(seed)
            running.restore(state)
    return records + running.finish()


@settings(quick, max_examples=16)
@given(seeds, st.booleans(), st.sampled_from([1, 3, 40, 500]))
def test_cutting_the_input_into_other_batches_changes_nothing(seed, untidy, size):
    rows, random = stream(seed, untidy), np.random.default_rng(seed)
    ticks = set(random.integers(1, len(rows), 6).tolist())
    cuts = np.flatnonzero(random.random(len(rows)) < 1 / size).tolist()
    whole = play(seed, rows, [], ticks)
    assert len(of(whole, "average")) > 10
    assert_same(play(seed, rows, cuts, ticks), whole)


@settings(quick, max_examples=20)
@given(seeds, st.floats(0.2, 0.9))
def test_altering_later_samples_never_alters_an_earlier_result(seed, share):
    rows, random = stream(seed, untidy=False), np.random.default_rng(seed)
    moment = rows[int(share * len(rows))][1]
    altered = [
        (name, time, value if time <= moment else value * random.uniform(0, 3))
        for name, time, value in rows
        if time <= moment or random.random() < 0.7
    ]

    def known_by_then(records):
        # A residual is labelled by the step that its reading describes, and an average by its start.
        wait = {"residual": 120_000, "average": HOUR + 120_000}
        first = [r for r in records if getattr(r, "revision", 0) == 0]
        return [r for r in first if label(r) + wait.get(r.kind, 0) <= moment]

    before = known_by_then(play(seed, rows, []))
    assert len(before) > 20
    assert_same(known_by_then(play(seed, altered, [])), before)


@settings(quick, max_examples=6)
@given(seeds)
def test_a_restored_engine_carries_on_as_if_never_stopped(seed):
    rows, random = stream(seed, untidy=True), np.random.default_rng(seed)
    ticks, stops = (set(random.integers(1, len(rows), 5).tolist()) for _ in range(2))
    assert_same(play(seed, rows, [], ticks, stops), play(seed, rows, stops, ticks))


@settings(quick, max_examples=6)
@given(seeds)
def test_a_backtest_equals_a_live_run_whose_samples_come_on_time(seed):
    rows, live, records = stream(seed, untidy=False), unit(seed), []
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff([row[1] for row in rows])) + 1), len(rows)]):
        records += feed(live, rows[start:stop])
        gap = rows[stop][1] - rows[start][1] if stop < len(rows) else 0
        records += live.tick(0) + live.tick(min(gap, 20_000))

    def stored(records):
        # A step's means are written again when a tag that was not waited for adds to them.
        means = {label(record): record for record in of(records, "step_mean")}
        return [record for record in records if record.kind != "step_mean"] + list(means.values())

    assert_same(stored(records + live.finish()), stored(play(seed, rows, [])))


def assert_same_scan_by_scan(rows, *trained, **settings):
    whole, live = engine(*trained, **settings), engine(*trained, **settings)
    records = [record for _, scan in groupby(rows, itemgetter(1)) for record in feed(live, list(scan))]
    assert_same(records, feed(whole, rows))
    return records


def test_a_sample_that_comes_just_early_is_never_lent_to_the_next_hour():
    early = {("NOx", T0 + HOUR), ("a", T0 + HOUR)}
    rows = [(name, time - ((name, time) in early), value) for name, time, value in scans(250)]
    records = assert_same_scan_by_scan(sorted(rows, key=itemgetter(1)))
    for tag in ("NOx", "a"):
        assert [average.coverage for average in of(records, "average", tag=tag)] == [1, 119 / 120]


def test_forecasts_after_a_long_shutdown_do_not_depend_on_the_batch():
    rows = [
        (name, time, float(not 60 <= value < 90) if name == "steam" else value + 30 * (name == "NOx"))
        for name, time, value in scans(100, names=(*INPUTS, "NOx", "steam"))
    ]
    records = assert_same_scan_by_scan(rows, model(), running_when="steam > 0")
    assert 120 < of(records, "forecast")[90].points[0].value < 145


def test_an_outlook_never_sees_a_mean_that_ends_just_after_its_step():
    rows = [(name, time + (name == "NOx"), value) for name, time, value in scans(40)]
    moment, outlooks = rows[83][1] - 1, []
    for reading in (100.0, 500.0):
        rows[83] = ("NOx", moment + 1, reading)
        records = feed(engine(target={"stamp": "end", "limits": {"1h": 103}}), rows)
        outlooks.append([record for record in of(records, "outlook") if label(record) <= moment])
    assert len(outlooks[0]) == 21
    assert_same(*outlooks)


def test_a_restart_keeps_the_pace_of_the_declared_tags():
    first, second = (engine(target={"cadence": "2m"}) for _ in range(2))
    feed(first, scans(4, every=120_000))
    second.restore(first.state())
    later = scans(4, T0 + 480_000, every=120_000)
    assert_same(feed(second, later), feed(first, later))


def test_rolling_coverage_holds_through_a_batch_longer_than_the_revision_span():
    records = feed(engine(model(), step="1h"), scans(3000, every=HOUR))
    assert min(record.rolling_coverage for record in of(records, "residual")[300:]) > 0.75
