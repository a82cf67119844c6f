"""Every command, in a Python without what Windows lacks. That is a stand-in: none of this runs on Windows."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from simulator.cli import app as simulator
from softsensor.cli.main import app
from tests.commands import call
from tests.service.alarms.receivers import Webhook, channel
from tests.service.site import Site, scans, unit, whole_hours

PATH = os.pathsep.join(filter(None, [str(Path(__file__).parent / "site"), os.environ.get("PYTHONPATH")]))
WINDOWS = os.environ | {"PYTHONPATH": PATH, "PYTHONWARNDEFAULTENCODING": "1"}
TRAINING = '[units.boiler.training]\nnetwork = "linear"\nepochs = 1\nlookback = 4\nforecast_lookback = 4\n'
OFFLINE = [
    "inspect history.csv",
    "hurst history.csv --tag NOx",
    "init history.csv --target NOx --out first.toml",
    "mark plant.toml --target NOx --from 2020-01-01 --until 2020-01-02 --as invalid --reason test",
    "reference plant.toml runs.csv",
    "backup plant.toml copy.db",
    "advise plant.toml history.csv --out advice",
    "select plant.toml history.csv",
    "train plant.toml history.csv",
    "compare plant.toml history.csv --network linear --seeds 1 --selection pearson",
    "tune plant.toml history.csv --network linear --trials 1",
    "backtest plant.toml history.csv --out results",
    "audit plant.toml runs.csv --records results",
    "report plant.toml --records results --out reported",
]
# In one process, so that torch is imported once.
EACH = """
import sys
from softsensor.cli.main import main
for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    try:
        main()
    except SystemExit as end:
        assert not end.code, line
"""


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site.open_broker()


def test_the_stand_in_takes_things_away_and_no_command_is_left_out():
    for code in ("import fcntl", "import signal; signal.SIGHUP", "print('₂')"):
        assert subprocess.run([sys.executable, "-c", code], env=WINDOWS, capture_output=True).returncode
    names = {
        each.name or each.callback.__name__ for one in (app, simulator) for each in one.registered_commands
    }
    live = {"check", "run", "export", "ack", "generate", "replay", "demo"}
    assert names == live | {line.split()[0] for line in OFFLINE}


def test_from_history_to_an_audit(tmp_path):
    options = {"env": WINDOWS, "cwd": tmp_path, "encoding": "cp1252"}
    call("softsensor-sim", "generate", "boiler", "--days", 1, "--out", ".", **options)
    with (tmp_path / "plant.toml").open("a") as config:
        config.write(TRAINING + "\n[units.boiler.controls.O2]\nrange = [2, 5]\nmax_move = 0.3\n")
    times = [
        line.partition(",")[0] for line in (tmp_path / "history.csv").read_text("utf-8").splitlines()[-200:]
    ]
    runs = "".join(f"{times[20 * n]},{times[20 * n + 19]},NOx,{100 + n}\n" for n in range(9))
    (tmp_path / "runs.csv").write_text("start,end,target,reference\n" + runs)
    call("python", "-c", EACH, *OFFLINE, **options)
    assert (tmp_path / "results" / "report.html").exists()


def test_the_daemon_locks_stops_and_outlives_a_kill_and_the_commands_beside_it_work(site):
    options = {"env": WINDOWS, "cwd": site.folder, "encoding": "cp1252"}
    hook = site.enter_context(Webhook())
    tables = unit() + "limits = { 1h = 100 }\n[units.a.tags.'SO₂']\n" + channel("hook", hook.url)
    site.configure(tables, influx=site.open_influx())
    daemon = site.run(env=WINDOWS)
    site.send(daemon, scans(0, 30))
    assert "in use by another daemon" in call("softsensor", "run", site.config, status=2, **options).stderr
    daemon.kill()
    site.send(daemon.start(), scans(31, 62))
    assert site.hours() == whole_hours(1)
    assert (
        "SO\\u2082" in call("softsensor", "check", site.config, "--listen", "1s", status=2, **options).stdout
    )
    daemon.wait_until(lambda: hook.messages)
    acknowledged = call("softsensor", "ack", site.config, "limit_exceeded_1h/NOx", "--note", "₂", **options)
    assert "acknowledged by" in acknowledged.stdout
    call("softsensor", "export", site.config, "--out", "exported", **options)
    assert "129.5" in (site.folder / "exported" / "averages.csv").read_text("utf-8")
    call("softsensor", "report", site.config, "--out", "reported", **options)
    assert "₂" in (site.folder / "reported" / "report.html").read_text("utf-8")
    assert "has collected" in call("softsensor", "model", "list", site.config, **options).stdout
    site.configure()
    (site.folder / "history.csv").write_text("time,NOx\n2025-03-14 00:00,1\n2025-03-14 00:01,2\n")
    replay = call("softsensor-sim", "replay", site.config, "history.csv", "--speed", "max", **options)
    assert "2 samples" in replay.stdout
    daemon.process.send_signal(signal.SIGINT)
    assert daemon.process.wait(30) == 0 and daemon.events("Stopped")


def test_the_demo(tmp_path):
    shown = call("softsensor-sim", "demo", "--duration", "2s", env=WINDOWS, cwd=tmp_path, encoding="cp1252")
    assert "Live page" in shown.stdout
