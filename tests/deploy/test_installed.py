"""The product as others install it. The tests share one clean virtual environment, and add to it in order."""

import json
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from packaging.utils import canonicalize_name

from simulator.demo.script import PARTS
from tests.commands import call, refusal
from tests.deploy.files import DEPLOY, run
from tests.deploy.image import Image, outside_the_checkout, stages
from tests.servers import Client, Daemon, InfluxDB, Mosquitto, connections, fetch
from tests.service.site import scans, unit
from tests.tools import ROOT, tool, unavailable


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image")).build()


def installed(image):
    listed = json.loads(image.pip("list", "--format", "json", "--exclude", "pip", "--exclude", "setuptools"))
    return {canonicalize_name(each["name"]): each["version"] for each in listed}


def assert_is_light(pid):
    loaded = Path(f"/proc/{pid}/maps").read_text()
    assert "/site-packages/numpy/" in loaded  # so an imported package does show here
    assert not re.findall(r"/site-packages/(pandas|pyarrow|torch)/", loaded)


def test_image_is_pinned_and_has_neither_torch_nor_root(image):
    pinned = re.findall(r"(.+)==(.+)", (DEPLOY / "container/constraints.txt").read_text())
    packages = installed(image)
    assert packages.pop("softsensor")
    unpinned = packages.items() - {(canonicalize_name(name), version) for name, version in pinned}
    assert not unpinned, "run deploy/container/pin.sh"
    assert "torch" not in packages
    assert re.match(r"python:\d+\.\d+\.\d+-", stages()[0][0][1])
    assert int(image.final["USER"].partition(":")[0]) > 0
    assert image.final["VOLUME"] == image.env["SOFTSENSOR_STATE_DIR"]


def test_image_starts_serves_answers_its_health_check_and_stops(image, tmp_path):
    program, verb, path = image.command
    assert verb == "run"
    env = {key: value for key, value in image.env.items() if key != "SOFTSENSOR_WEB__LISTEN"}
    with Mosquitto(tmp_path) as broker, InfluxDB(tmp_path) as influx, Client(broker) as client:
        (config := Path(path)).parent.mkdir(parents=True)
        config.write_text(connections(broker, influx) + unit())
        with Daemon(config, env=env, launcher=[program], cwd=tmp_path) as daemon:
            client.publish_all(scans(0, 70))
            query = "SELECT value FROM average WHERE \"tag\" = 'NOx' AND period = '1h'"
            assert daemon.wait_until(lambda: influx.query(query))[0]["value"] == pytest.approx(129.5)
            assert [daemon.get(page)[0] for page in ("/", "/metrics")] == [200, 200]
            assert str(image.bin / "softsensor") in psutil.Process(daemon.process.pid).cmdline()
            assert_is_light(daemon.process.pid)
            run(*image.health_check, env=daemon.options["env"])
            assert daemon.stop() == 0
    call("/usr/bin/env", *image.health_check, env=daemon.options["env"], status=1)
    assert Path(image.final["VOLUME"], "state.db").exists()


def test_a_command_without_its_extra_names_it(image, tmp_path):
    options = {"cwd": tmp_path, "env": outside_the_checkout()}
    call(image.bin / "softsensor-sim", "generate", "boiler", "--days", 1, "--out", ".", **options)
    assert '".[train]"' in refusal(image.bin / "softsensor", "train", "plant.toml", "history.csv", **options)
    assert '".[demo]"' in refusal(image.bin / "softsensor-sim", "demo", **options)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_demo_runs_with_only_its_extra(image, origin, tmp_path):
    if origin == "git" and tool("git") and not (ROOT / ".git").exists():
        unavailable("this is not a git checkout")
    repository = ROOT.as_uri().replace("file://", "git+file://localhost")  # an older pip insists on a host
    url = image.wheel.as_uri() if origin == "wheel" else repository
    image.pip("uninstall", "--yes", "softsensor")
    image.pip("install", f"softsensor[demo] @ {url}")
    assert "torch" not in installed(image)
    command = [image.bin / "softsensor-sim", "demo", "--duration", "3m"]
    env = {"HOME": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=tmp_path) as demo:
        try:
            shown = ""
            while not all(re.search(rf"{part.plant.name} NOx: .*estimate \d+", shown) for part in PARTS):
                line = demo.stdout.readline()
                assert line, shown
                shown += line
            assert fetch(re.search(r"Live page: (\S+)", shown)[1])[0] == 200
            [daemon] = psutil.Process(demo.pid).children()
            assert_is_light(daemon.pid)
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()
    assert demo.returncode == 0
    assert not list(tmp_path.iterdir())  # ONNX Runtime's telemetry, if on, keeps a device id in HOME
