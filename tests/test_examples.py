"""The real turbine's walk-through and notebook run as they stand, but for a quicker training."""

import json
import os
import re
import shutil
import subprocess
import tomllib

import pandas as pd
import pytest

from tests.commands import BIN
from tests.servers import Client, Daemon, Mosquitto
from tests.tools import ROOT

EXAMPLE = ROOT / "examples/gas-turbine"
QUICK = {"network": "linear", "lookback": 2, "forecast_lookback": 6, "epochs": 5}


@pytest.fixture
def readings(shared, tmp_path):
    """Of the export, which it puts into the test's folder."""
    nox = pd.read_csv(shutil.copy(shared / "data/gas-turbine/gt_2011.csv", tmp_path))["NOX"]
    return nox.set_axis(pd.date_range("2011-01-01", periods=len(nox), freq="h", tz="UTC"))


def test_the_walk_through(readings, tmp_path):
    shutil.copy(EXAMPLE / "plant.toml", tmp_path)
    *offline, run, replay = re.findall(r"```sh\n(.*?)\n```", (EXAMPLE / "README.md").read_text(), re.S)
    settings = {f"SOFTSENSOR_UNITS__TURBINE__TRAINING__{key.upper()}": str(QUICK[key]) for key in QUICK}

    def shell(commands):
        environment = os.environ | settings | {"PATH": f"{BIN}:{os.environ['PATH']}"}
        subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, check=True)

    shell("\n".join(offline))
    first = tomllib.loads((tmp_path / "first.toml").read_text())["units"]["turbine"]
    assert (first["step"], first["tags"]) == ("1h", {"CO": {"role": "analyser"}})
    estimates = pd.read_csv(tmp_path / "results/estimates.csv", index_col="time", parse_dates=True)["value"]
    assert (estimates - readings).abs().mean() < 0.65 * readings.diff()[estimates.index].abs().mean()
    assert pd.read_csv(tmp_path / "advice/responses.csv")["verdict"].tolist() == ["unknown"] * 2
    report, october = json.loads((tmp_path / "october/report.json").read_text()), readings["2011-10"]
    assert report["targets"]["NOX"]["mean"] == pytest.approx(october.mean()) == pytest.approx(78, abs=0.05)
    assert len(report["targets"]["NOX"]["exceedances"]) == (october.resample("D").mean() > 88).sum() == 2

    assert run.split()[:3] == ["softsensor", "run", "plant.toml"]
    with Mosquitto(tmp_path) as broker, Client(broker, "replay/softsensor/turbine/estimate/#") as client:
        settings["SOFTSENSOR_MQTT__URL"] = broker.url
        with Daemon(tmp_path / "plant.toml", *run.split()[3:], env=settings) as daemon:
            shell(replay.replace("--speed 7200", "--speed max"))
            daemon.wait_until(lambda: len(client.messages) >= len(estimates))
        assert [record["value"] for record in client.records()] == pytest.approx(estimates.tolist(), rel=1e-5)


def test_the_notebook(readings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = json.loads((EXAMPLE / "turbine.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    exec(code.replace('budget="30s"', f"**{QUICK}"), names := {})
    assert "CO" not in names["model"].inputs
    outage = names["outage"]
    assert len(outage) == 72 and outage["analyser_down"][-60:].all()
    held = readings["2011-10-09"].iloc[-1]
    assert (outage["estimate"] - readings).abs().mean() < (outage["reading"] - held).abs().mean()
    pushed, tested = (names[name].estimates["value"].iloc[-1] for name in ("records", "result"))
    assert pushed == pytest.approx(tested)
