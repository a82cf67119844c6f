import os
import shlex
import signal
import socket
from contextlib import suppress

import pytest

from tests.commands import BIN, call
from tests.deploy.files import DEPLOY, moved, run
from tests.servers import Client, Daemon, Mosquitto, connections, wait_until
from tests.service.site import patched, scans, unit
from tests.tools import tool

PLAIN, TEMPLATE = "softsensor.service", "softsensor@.service"


def text_of(name):
    return (DEPLOY / "systemd" / name).read_text().replace("/opt/softsensor/bin", str(BIN))


def keys_of(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line and line[0] != "#")


@pytest.fixture
def manager(tmp_path_factory):
    """The socket on which systemd listens, at a path as it is on a host."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path_factory.mktemp("run") / "notify"))
        listener.settimeout(120)
        yield listener


def hear(manager, *lines):
    for line in lines:
        while line not in manager.recv(1000).decode().splitlines():
            pass


@pytest.mark.parametrize("name", [PLAIN, TEMPLATE])
def test_unit_verifies_and_scores_two_or_better(name, tmp_path):
    analyze, path = tool("systemd-analyze"), tmp_path / name.replace("@", "@north")
    path.write_text(text_of(name))
    run(analyze, "verify", "--recursive-errors=no", path)
    run(analyze, "security", "--offline=true", "--threshold=20", path)
    path.write_text(text_of(name).replace("WatchdogSec", "WatchdogSecs"))
    call(analyze, "verify", "--recursive-errors=no", path, status=1)


@pytest.mark.parametrize("daemon", [PLAIN, TEMPLATE])
def test_the_retraining_timer_verifies_and_shares_the_daemons_state(daemon, tmp_path):
    analyze, service = tool("systemd-analyze"), daemon.replace("softsensor", "softsensor-retrain")
    names = service, service.replace(".service", ".timer")
    paths = [tmp_path / name.replace("@", "@north") for name in names]
    for name, path in zip(names, paths, strict=True):
        path.write_text(text_of(name))
    run(analyze, "verify", "--recursive-errors=no", *paths)
    run(analyze, "security", "--offline=true", "--threshold=20", paths[0])
    own, its = keys_of(text_of(service)), keys_of(text_of(daemon))
    assert all(own[key] == its[key] for key in ("User", "DynamicUser", "StateDirectory", "Environment"))
    assert own["ExecStart"] == its["ExecStart"].replace(" run ", " model retrain --if-due ")


def test_template_differs_only_in_what_an_instance_owns():
    differing = keys_of(text_of(PLAIN)).items() ^ keys_of(text_of(TEMPLATE)).items()
    assert {key for key, _ in differing} == {"Description", "ExecStart", "StateDirectory", "Environment"}


@pytest.mark.parametrize(
    ("name", "config", "instance"), [(PLAIN, "plant", "main"), (TEMPLATE, "north", "north")]
)
def test_the_unit_s_own_lines_start_reload_and_stop_the_daemon(name, config, instance, manager, tmp_path):
    keys = keys_of(moved(text_of(name), {"/etc/softsensor": tmp_path, "%S": tmp_path, "%i": "north"}))
    program, verb, path = shlex.split(keys["ExecStart"])
    env = dict(pair.split("=") for pair in shlex.split(keys["Environment"]))
    env |= {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "600000"}
    written = tmp_path / f"{config}.toml"
    assert (keys["Type"], verb, path) == ("notify", "run", str(written))
    with Mosquitto(tmp_path) as broker, Client(broker, "softsensor/status/+") as client:
        written.write_text(connections(broker) + unit())
        with Daemon(written, env=env, launcher=[program]) as daemon:
            hear(manager, "READY=1", "WATCHDOG=1")
            wait_until(lambda: (f"softsensor/status/{instance}", b"online") in client.messages)
            run(*shlex.split(keys["ExecReload"]), env=os.environ | {"MAINPID": str(daemon.process.pid)})
            hear(manager, "RELOADING=1", "READY=1")
            assert daemon.status()["counters"]["reloads"] == 1
            daemon.send(signal.SIGTERM)
            hear(manager, "STOPPING=1")
            assert daemon.process.wait(120) == 0
    assert (tmp_path / keys["StateDirectory"] / "state.db").exists()


def test_a_stuck_engine_starves_the_watchdog_until_it_moves_again(manager, tmp_path):
    stuck = tmp_path / "stuck"
    launcher = patched(
        "import pathlib, time\n"
        "from softsensor.engine.unit import Engine\n"
        f"stuck, feed = pathlib.Path({str(stuck)!r}), Engine.feed\n"
        "def held(self, samples):\n"
        "    if len(samples):\n"
        "        stuck.touch()\n"
        "    while stuck.exists():\n"
        "        time.sleep(0.01)\n"
        "    return feed(self, samples)\n"
        "Engine.feed = held"
    )
    env = {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "600000"}
    with Mosquitto(tmp_path) as broker, Client(broker) as client:
        (config := tmp_path / "plant.toml").write_text(connections(broker) + unit())
        with Daemon(config, env=env, launcher=launcher) as daemon:
            hear(manager, "WATCHDOG=1")
            client.publish_all(scans(0, 0))
            daemon.wait_until(stuck.exists)
            manager.setblocking(False)
            with suppress(BlockingIOError):
                while manager.recv(1000):
                    pass
            manager.settimeout(1.2)  # twice the watchdog's time
            with pytest.raises(TimeoutError):
                manager.recv(1000)
            stuck.unlink()
            manager.settimeout(120)
            hear(manager, "WATCHDOG=1")
