import math
import re
import time
from random import Random

import pytest

from simulator.commands.replay import FAULT_HELP
from simulator.faults.fault import parse_fault
from simulator.faults.kinds import KINDS
from simulator.scans import Scan
from softsensor.domain.durations import DAY, HOUR, MINUTE, parse_time
from softsensor.domain.errors import UserError

START = parse_time("2025-10-26T00:00Z")  # summer time ends in Berlin an hour later


def clean():
    times = range(START, START + 200 * MINUTE, MINUTE)
    return [Scan(time, time, {"NOx": float(n), "O2": float(n // 50)}) for n, time in enumerate(times)]


def inject(text):
    scans = list(parse_fault(text, ["NOx", "O2"], START, "Europe/Berlin").inject(clean(), Random(0)))
    assert [scan.due for scan in scans] == sorted(scan.due for scan in scans)
    return scans


def samples(scans, tag="NOx"):
    return [(scan.stamp, scan.values[tag]) for scan in scans if tag in scan.values]


def test_duplicates_repeat_their_share():
    sent = samples(inject("duplicate share=0.25"))
    assert set(sent) == set(samples(clean()))
    assert 230 < len(sent) < 270


def test_a_shuffle_keeps_the_samples_and_its_bound():
    scans = inject("shuffle by=5m")
    assert sorted(samples(scans)) == samples(clean()) != samples(scans)
    assert all(0 <= scan.due - scan.stamp <= 5 * MINUTE for scan in scans)


def test_a_late_gateway_delays_only_its_tags_and_loses_none():
    scans = inject("late tags=N*")
    assert {(tag, s.due - s.stamp) for s in scans for tag in s.values} == {("NOx", 2 * HOUR), ("O2", 0)}
    assert samples(scans) == samples(clean())


def test_a_wrong_clock_moves_stamps_and_not_the_sending():
    assert {s.stamp - s.due for s in inject("clock by=-2h tags=O2") if "O2" in s.values} == {-2 * HOUR}
    assert [scan.stamp - scan.due for scan in inject("jump at=1h")] == [0] * 60 + [3650 * DAY] * 140


def test_stray_stamps_are_extra_copies():
    for text, stray in (
        ("future", lambda t: t > time.time() * 1000 + 3000 * DAY),
        ("1970", lambda t: t < DAY),
    ):
        sent = samples(inject(f"{text} share=0.1"))
        assert [sample for sample in sent if not stray(sample[0])] == samples(clean()) != sent


def test_local_time_repeats_the_hour_when_the_clocks_go_back():
    stamps = [scan.stamp for scan in inject("local-time")]
    assert stamps[0] == stamps[60] == "2025-10-26T02:00:00"


def test_a_stretch_starts_ends_and_repeats():
    kept = {value for _, value in samples(inject("silence at=2025-10-26T00:10Z for=2m every=90m"))}
    assert set(range(200)) - kept == {10, 11, 100, 101, 190, 191}


def test_values_stick_go_bad_or_are_sent_on_change():
    stuck = [value for _, value in samples(inject("stuck tags=NOx at=1m for=2m every=3m"))]
    assert stuck[:7] == [0, 1, 1, 3, 4, 4, 6]
    assert [n for n, (_, v) in enumerate(samples(inject("bad at=5m for=2m"))) if math.isnan(v)] == [5, 6]
    assert samples(inject("on-change"), "O2") == [(START + 50 * n * MINUTE, n) for n in range(4)]
    assert any(isinstance(value, str) for _, value in samples(inject("junk share=1")))


def test_bursts_come_once_and_in_a_row():
    scans = inject("garbage count=30 at=10m")
    assert [n for n, scan in enumerate(scans) if scan.raw] == list(range(10, 40))
    assert samples(scans) == samples(clean())
    assert [len(scan.raw) for scan in inject("huge count=1234") if scan.raw] == [1234]
    assert len({tag for scan in inject("unknown-tags count=2500") for tag in scan.values}) == 2502


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("duplicates", "Did you mean 'duplicate'"),
        ("", "The faults are"),
        ("late tags=nox", "Did you mean 'NOx'"),
        ("late by=soon", "not a duration"),
        ("late by=-1h", "not a duration"),
        ("silence by=1h", "'by' is not"),
        ("silence at=noon", "not a time"),
        ("silence for=1h every=30m", "longer than"),
        ("duplicate share=10", "at most 1"),
        ("late tags='NOx", "quotation"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UserError, match=message):
        inject(text)


def test_the_help_lists_every_kind():
    assert re.search(r"Kinds: (.*?)\.", FAULT_HELP)[1].split(", ") == list(KINDS)
