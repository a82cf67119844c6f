"""The manual is true: its generated page is current, its links lead somewhere, and its walk-through runs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from docs.make_configuration import PAGE, page
from tests.commands import BIN
from tests.servers import Client, Daemon, Mosquitto

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]


def test_the_configuration_page_is_current():
    assert PAGE.read_text() == page(), "run: python docs/make_configuration.py"


def test_every_link_leads_to_a_file_and_heading():
    broken = []
    for source in PAGES:
        for path, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((?!http)(.+?)\)", source.read_text())
        ):
            target = source.parent / path if path else source
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{source.name}: {path}#{anchor}")
    assert not broken


def test_the_turbine_walk_through_runs(shared, tmp_path):
    """Its own commands, on files cut after 2014's first days, and with the shortest training."""
    example = ROOT / "examples/gas-turbine"
    shutil.copy(example / "plant.toml", tmp_path)
    for file in shared.glob("data/gas-turbine/gt_*.csv"):
        lines = file.read_text().splitlines(keepends=True)
        (tmp_path / file.name).write_text("".join(lines[: 50 if file.stem >= "gt_2014" else None]))
    offline, run, replay = re.findall(r"```sh\n(.*?)\n```", (example / "README.md").read_text(), re.S)
    with Mosquitto(tmp_path) as broker, Client(broker, "replay/softsensor/turbine/estimate/#") as client:
        settings = {
            "SOFTSENSOR_MQTT__URL": broker.url,
            "SOFTSENSOR_UNITS__TURBINE__TRAINING__BUDGET": "2s",
        }

        def shell(commands):
            environment = os.environ | settings | {"PATH": f"{BIN}:{os.environ['PATH']}"}
            subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, check=True)

        shell(offline)
        expected = pd.read_csv(tmp_path / "results/estimates.csv")
        assert (len(expected), expected["time"][0]) == (98, "2013-07-13T15:00:00Z")
        assert run.split()[:3] == ["softsensor", "run", "plant.toml"]
        with Daemon(tmp_path / "plant.toml", *run.split()[3:], env=settings) as daemon:
            shell(replay.replace("--speed 7200", "--speed max"))
            daemon.wait_until(lambda: len(client.messages) >= len(expected))
        live = [record["value"] for record in client.records()]
        assert live == pytest.approx(expected["value"].tolist(), rel=1e-5)
