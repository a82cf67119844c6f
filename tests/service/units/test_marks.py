"""Marks, late flags and backups, through the commands and a real daemon."""

import subprocess
import time

import pandas as pd
import pytest

from softsensor.domain.durations import HOUR, MINUTE, format_time
from softsensor.service import clock
from tests.commands import BIN, refusal
from tests.service.site import START, in_process, patched, scans, unit, whole_hours

LIMITED = unit() + 'limits = { "1h" = 200 }\n'
FIRST_HOUR = "2025-03-03T00:00:00Z"
STRETCH = "--target", "NOx", "--from", "2025-03-03 00:20", "--until", "2025-03-03 00:30"
WITHOUT = pytest.approx((129.5 * 60 - 124.5 * 10) / 50), pytest.approx(50 / 60)


def softsensor(*arguments):
    done = subprocess.run([BIN / "softsensor", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def calibrated(first, last):
    """With span gas in minutes 20 to 29."""
    messages = scans(first, last)
    for _, scan in messages:
        scan["values"]["NOx"] += 800 * (20 <= (scan["ts"] - START) // MINUTE < 30)
    return messages


def test_a_mark_revises_mqtt_influxdb_and_export(site):
    influx = site.open_influx()
    site.configure(LIMITED, influx=influx)
    daemon = site.run()
    site.send(daemon, calibrated(0, 70))
    assert site.alarm("limit_exceeded_1h/NOx") and site.hours()[FIRST_HOUR][0] > 200
    said = softsensor("mark", site.config, *STRETCH, "--as", "invalid", "--reason", "span check, =1")
    assert "Mark 1:" in said and "1 average(s) revised" in said
    softsensor("export", site.config, "--out", site.folder / "out")
    exported = pd.read_csv(site.folder / "out/averages.csv").query("tag == 'NOx'")
    assert exported["revision"].tolist() == [0, 1] and exported["value"].iloc[-1] == WITHOUT[0]
    site.drain(daemon, ("mqtt", "influxdb"))
    assert site.hours()[FIRST_HOUR] == WITHOUT and site.alarm("limit_exceeded_1h/NOx") is False
    assert [row["value"] for row in influx.query("SELECT value FROM average WHERE \"tag\" = 'NOx'")] == [
        WITHOUT[0]
    ]
    assert not influx.query('SELECT * FROM alarm WHERE active = true AND "name" =~ /^limit/')
    assert "span check" in daemon.log

    daemon.stop()
    assert "when the daemon starts" in softsensor("mark", site.config, "--undo", 1)
    site.drain(daemon.start(), ("mqtt", "influxdb"))
    assert site.alarm("limit_exceeded_1h/NOx") and site.hours()[FIRST_HOUR][0] > 200
    listed = softsensor("mark", site.config, "--list")
    assert listed.startswith("1  a  NOx  invalid") and "span check, =1" in listed and "undone by" in listed
    assert "undone already" in refusal("softsensor", "mark", site.config, "--undo", "1")


def test_an_average_that_loses_its_value_loses_it_in_influxdb_too(site):
    influx = site.open_influx()
    site.configure(LIMITED, influx=influx)
    daemon = site.run()
    site.send(daemon, scans(0, 130))
    site.drain(daemon, ("mqtt", "influxdb"))
    query = "SELECT * FROM average WHERE period = '1h'"
    before = {(row["tag"], row["time"]): row for row in influx.query(query)}
    softsensor(
        "mark",
        site.config,
        *STRETCH[:2],
        "--from",
        FIRST_HOUR,
        "--until",
        "2025-03-03 01:00",
        "--as",
        "invalid",
        "--reason",
        "leak",
    )
    site.drain(daemon, ("mqtt", "influxdb"))
    after = {(row["tag"], row["time"]): row for row in influx.query(query)}
    assert before.pop(("NOx", START))["value"] == 129.5
    emptied = after.pop(("NOx", START))
    assert [emptied[key] for key in ("value", "filled", "revision", "valid")] == [None, None, 1, False]
    assert len(after) == 3 and all(after[key]["value"] == row["value"] for key, row in before.items())


def test_a_kill_during_a_rework_loses_nothing(site):
    killing = "import os\nfrom softsensor.service.units import past\npast.take_over = lambda *_: os._exit(9)"
    daemon = site.run(launcher=patched(killing))
    site.send(daemon, calibrated(0, 600))
    assert "Mark 1:" in softsensor("mark", site.config, *STRETCH, "--as", "invalid", "--reason", "span")
    assert daemon.process.wait(60) == 9
    site.send(site.run(), scans(601, 660))
    assert site.hours() == whole_hours(11) | {FIRST_HOUR: WITHOUT}
    assert softsensor("mark", site.config, "--list").count("marked by") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*STRETCH, "--as", "invalid"), "needs --reason"),
        (("--target", "NOX", *STRETCH[2:], "--as", "valid", "--reason", "x"), "'NOx'"),
        ((*STRETCH[:4], "--until", "2025-03-02", "--as", "valid", "--reason", "x"), "is not after"),
        (("--undo", "3"), "does not exist"),
    ],
)
def test_a_wrong_mark_is_refused(site, arguments, words):
    site.configure()
    assert words in refusal("softsensor", "mark", site.config, *arguments)


def test_train_and_backtest_honour_marks(site, trained):
    site.configure(trained.unit())
    start = int(trained.table.index[0].timestamp()) * 1000
    stretch = "--target", "NOx", "--from", format_time(start + 60 * MINUTE), "--until"
    in_process(
        "mark", site.config, *stretch, format_time(start + 70 * MINUTE), "--as", "invalid", "--reason", "x"
    )
    in_process("backtest", site.config, trained.history, "--out", site.folder / "out")
    hours = pd.read_csv(site.folder / "out/averages.csv").query("tag == 'NOx'")
    assert hours["value"].iloc[1] == pytest.approx(trained.table["NOx"][70:120].mean())
    in_process("mark", site.config, *stretch, "2030-01-01", "--as", "invalid", "--reason", "x")
    message = refusal("softsensor", "train", site.config, trained.history, "--bundle", site.folder / "new")
    assert "believable readings in 58 steps" in message


@pytest.mark.parametrize("trails_by", [0.3, 4])
def test_a_flag_that_trails_its_reading_at_the_wall_clock(site, trails_by):
    """The hour's other readings come as a backlog. Within a second, no warning is even raised."""
    flag = 'tags.CAL = { on_change = true, max_age = "2h" }'
    site.configure(
        unit(settings=flag).replace('"1m"', '"30s"') + 'invalid_when = "CAL == 1"\nlimits = { "1h" = 160 }\n'
    )
    daemon = site.run()
    while ((now := clock.now() // 30_000 * 30_000 - 30_000) + 30_000) % HOUR == 0:
        time.sleep(1)  # an hour's last reading raises no warning
    scan = lambda stamp, **values: ("plant/a/scan", {"ts": stamp, "values": values})  # noqa: E731
    past = range(now - 60 * MINUTE, now, 30_000)
    site.send(
        daemon, [scan(past[0], CAL=0), *(scan(stamp, NOx=150 + stamp // 30_000 % 2 / 100) for stamp in past)]
    )
    site.client.publish_all([scan(now, NOx=3400)])
    time.sleep(trails_by)
    site.client.publish_all([scan(now, CAL=1)])
    time.sleep(4)
    site.send(daemon, [scan(now + 30_000, NOx=150, CAL=0)])
    outlooks = lambda: site.client.records("softsensor/a/outlook/1h/NOx")  # noqa: E731
    daemon.wait_until(lambda: outlooks()[-1]["time"] == format_time(now + 30_000))
    assert outlooks()[-1]["projected"] == pytest.approx(150, abs=0.1)
    assert site.alarm("limit_likely_1h/NOx") is (None if trails_by < 1 else False)


def test_a_backup_of_a_running_daemon_carries_on(site):
    daemon, copy = site.run(), site.folder / "backups/state.db"
    site.send(daemon, scans(0, 90))
    for _ in range(2):
        softsensor("backup", site.config, copy)
    for precious in (site.config, site.folder / "state/state.db"):
        assert "not replaced" in refusal("softsensor", "backup", site.config, precious)
    daemon.kill()
    (site.folder / "state").rename(site.folder / "lost")
    copy.parent.rename(site.folder / "state")
    site.send(daemon.start(), scans(91, 120))
    assert site.hours() == whole_hours(2)
