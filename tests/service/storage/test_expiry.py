"""What is kept for how long, by default. The records are synthetic."""

from contextlib import closing

import pytest

from softsensor.config.service import StoreSettings
from softsensor.domain.durations import DAY, MINUTE, format_time, parse_time, to_datetime
from softsensor.domain.records import Acknowledgement, Alarm, Average, Estimate, Hurst
from softsensor.service.storage.archive import published_records
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.record_batches import pack
from softsensor.service.storage.store import Store
from tests.commands import call

START = parse_time("2025-01-01")
TIMES = [to_datetime(START + minute * MINUTE) for minute in range(1200)]
ESTIMATES = [
    Estimate(time, "NOx", 100.0 + n // 60, None, None, 90.0, "ok", 0, time, "b1")
    for n, time in enumerate(TIMES)
]
LASTING = [
    Average(TIMES[0], "1h", "NOx", 100.0, 1.0, True, 0),
    Alarm(TIMES[1], "silence", True, "Silent."),
    Acknowledgement(TIMES[2], "silence", "acknowledged", "tester", "a note", TIMES[1], None),
]


@pytest.fixture
def after(tmp_path):
    """Gives the records that are left at a later time."""
    with closing(Store(tmp_path / "state")) as store:
        outbox = Outbox(store)
        outbox.configure(StoreSettings(), influx=False)
        outbox.add("a", pack(LASTING))
        for estimate in ESTIMATES:
            outbox.add("a", pack([estimate, Hurst(estimate.time, "NOx", 0.5, "random")]))
        outbox.delivered("mqtt", 1 + len(ESTIMATES))

        def left(now):
            with outbox.transaction():
                outbox.expire("a", now)
            assert outbox.queues["mqtt"].records == 0
            return list(published_records(tmp_path / "state", "a"))

        yield left


def test_estimates_outlast_the_other_records_in_their_order_and_averages_last_five_whole_years(after):
    partly = after(START + 7 * DAY + 700 * MINUTE)
    assert [record for record in partly if record.kind == "estimate"] == ESTIMATES
    assert sum(record.kind == "hurst" for record in partly) == 500
    assert after(START + 119 * DAY) == LASTING + ESTIMATES
    assert after(START + 122 * DAY) == after(parse_time("2031-01-01")) == LASTING
    assert after(parse_time("2031-02-01")) == []


def test_a_reader_misses_no_estimate_that_is_repacked_meanwhile(after, tmp_path):
    after(START)
    reader = published_records(tmp_path / "state", "a")
    next(reader)
    after(START + 30 * DAY)
    assert [record for record in reader if record.kind == "estimate"] == ESTIMATES


def test_an_audit_finds_its_estimates_three_months_later(after, tmp_path):
    after(parse_time("2025-04-03"))
    (tmp_path / "plant.toml").write_text('[units.a]\ntopics = "#"\nstep = "1m"\ntargets.NOx = {}\n')
    starts = [START + 60 * hour * MINUTE for hour in (1, 2, 3)]
    runs = "".join(f"{format_time(time)},{format_time(time + 21 * MINUTE)},NOx,102\n" for time in starts)
    (tmp_path / "runs.csv").write_text("start,end,target,value\n" + runs)
    assert "tests on 3 runs" in call("softsensor", "audit", "plant.toml", "runs.csv", cwd=tmp_path).stdout
