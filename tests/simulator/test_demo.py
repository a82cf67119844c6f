import json
import os
import re
import signal
import subprocess
import sys

from simulator.demo.script import BUNDLES, PARTS
from softsensor.bundle.folder import load_bundle
from tests.commands import BIN, call, refusal
from tests.servers import fetch, free_port


def test_the_demo_bridges_an_outage_warns_before_an_exceedance_and_cleans_up(tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('the demo imported torch')")
    (scratch := tmp_path / "scratch").mkdir()
    users_broker = f"mqtt://127.0.0.1:{free_port()}"  # the demo must not turn to it
    env = os.environ | {
        "PYTHONPATH": str(tmp_path),
        "TMPDIR": str(scratch),
        "SOFTSENSOR_MQTT__URL": users_broker,
    }
    command = [BIN / "softsensor-sim", "demo", "--duration", "3m"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=tmp_path) as demo:
        shown = ""

        def read_until(pattern):
            nonlocal shown
            while not (found := re.search(pattern, shown)):
                line = demo.stdout.readline()
                assert line, f"no {pattern} in\n{shown}"
                shown += line
            return found

        try:
            page = read_until(r"Live page: (\S+)")[1]
            assert fetch(page + "healthz")[0] == 200
            read_until(r"boiler: NOx analyser outage, bridged by the estimate: \d+ ±\d+")
            for part in PARTS:
                read_until(rf"{part.plant.name} NOx: .*estimate [\d.]+ ±[\d.]+, forecast \d+")
            read_until(r"incinerator NOx: .*hurst \d+/128")
            live = json.loads(fetch(page + "live")[1])
            assert "synthetic" in live["title"]
            assert live["replay"]
            assert [unit["name"] for unit in live["units"]] == [part.plant.name for part in PARTS]
            assert all(gas["estimate"]["value"] for unit in live["units"] for gas in unit["gases"])
            read_until(r"scr: advice: Raise urea from \d+ to \d+ l/h.* operator does so")
            warned = read_until(r"(\d\d:\d\d) boiler: ALARM limit_likely_1h/NOx")[1]
            exceeded = read_until(r"(\d\d:\d\d) boiler: ALARM limit_exceeded_1h/NOx")[1]
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()
    assert "18:15" <= warned < "18:45" < exceeded
    assert demo.returncode == 0
    assert fetch(page + "healthz")[0] == 0
    assert not list(scratch.glob("softsensor*"))


def test_the_demo_goes_on_past_two_keep_alive_periods():
    program = "from simulator import cli, publisher; publisher.KEEP_ALIVE = 2; cli.main()"
    command = [sys.executable, "-u", "-c", program, "demo", "--duration", "1m"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        # The boiler starts at 17:40 and makes four minutes a second, so 18:12 is four periods in.
        went_on = any(" boiler NOx: " in line and line[:5] >= "18:12" for line in demo.stdout)
        demo.send_signal(signal.SIGINT)
        demo.communicate()
    assert went_on
    assert demo.returncode == 0


def test_duration_ends_the_demo():
    assert call("softsensor-sim", "demo", "--duration", "1").stderr == ""
    assert "--duration" in refusal("softsensor-sim", "demo", "--duration", "soon")


def test_the_bundles_are_small_and_never_saw_what_the_demo_shows():
    assert sum(path.stat().st_size for path in BUNDLES.rglob("*")) < 8_000_000
    for part in PARTS:
        assert load_bundle(BUNDLES / part.plant.name).manifest.trained_until <= part.start
