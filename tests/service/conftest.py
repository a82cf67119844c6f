from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.service.site import START, Site, in_process, unit

TRAINING_HOURS = 30


@pytest.fixture
def bare_site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def site(bare_site):
    return bare_site.open_broker()


def synthetic_history(hours):
    """A scan a minute of a synthetic plant that drifts, so that the correction has work to do."""
    random, minutes = np.random.default_rng(0), np.arange(hours * 60)
    noise = pd.DataFrame(random.normal(size=(len(minutes), 3))).ewm(span=20).mean().to_numpy()
    table = pd.DataFrame(noise * [2, 20, 30] + [6, 100, 900], columns=["O2", "steam", "furnace"])
    drift = 10 * np.sin(minutes / 700)
    table["NOx"] = 8 * table["O2"] + 0.6 * table["steam"] + drift + random.normal(0, 0.5, len(minutes))
    table.index = pd.to_datetime(START + minutes * 60_000, unit="ms", utc=True).rename("time")
    return table.round(3)


@dataclass
class Trained:
    folder: Path
    bundle: Path
    table: pd.DataFrame  # twelve hours after the training
    history: Path  # the same as a file
    results: Path  # and its backtest

    def unit(self, name="a", bundle=None, settings=""):
        return unit(name, f'bundle = "{bundle or self.bundle}"\n{settings}') + 'delay = "2m"\n'

    def scans(self, first, last, name="a"):
        rows = self.table.iloc[first : last + 1]
        return [
            (f"plant/{name}/scan", {"ts": time.isoformat(), "values": dict(row)})
            for time, row in rows.iterrows()
        ]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    table = synthetic_history(TRAINING_HOURS + 12)
    later = table.iloc[TRAINING_HOURS * 60 :]
    plant = Trained(folder, folder / "bundle", later, folder / "later.csv", folder / "results")
    table.to_csv(folder / "all.csv")
    later.to_csv(plant.history)
    (folder / "plant.toml").write_text(plant.unit())
    until = later.index[0].isoformat()
    in_process(
        "train",
        folder / "plant.toml",
        folder / "all.csv",
        "--until",
        until,
        "--network",
        "linear",
    )
    in_process("backtest", folder / "plant.toml", plant.history, "--out", plant.results)
    return plant
