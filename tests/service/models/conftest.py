"""A synthetic plant that has changed since its model was trained, and the candidate that knows it."""

import shutil

import numpy as np
import pytest

from tests.service.models.served import Served
from tests.service.units.in_process import BUNDLE, at

NOW = 900  # minutes
CONFIG = """
[units.a]
topics = "plant/#"
step = "1m"
bundle = "bundle"
tags.fuel_total.role = "totaliser"
tags.CAL = { on_change = true }
training = { network = "linear", lookback = 2, forecast_lookback = 8, epochs = 20 }
selection.method = "pearson"
[units.a.targets.NOx]
delay = "2m"
invalid_when = "CAL == 1"
limits = { "1h" = 185 }
"""


def truth(minute):
    return 170 + 8 * np.sin(minute / 9) + 6 * np.sin(minute / 31)


def scans(first, stop):
    """`steam`, which the old model does not know, now moves NOx too."""
    found = [(at(0), {"CAL": 0})] if not first else []
    for minute in range(first, stop):
        values = {
            "load": 10 + np.sin(minute / 9),
            "air": 10 + np.cos(minute / 3),
            "steam": np.sin(minute / 31),
        }
        values |= {"fuel_total": 10 * minute + np.sin(minute / 2), "NOx": truth(minute - 2)}
        noise = np.random.default_rng(minute).normal(0, [0.02, 0.02, 0.02, 0.02, 0.2])
        found.append((at(minute), dict(zip(values, np.add(noise, [*values.values()]), strict=True))))
    return found


@pytest.fixture(scope="session")
def retrained(tmp_path_factory):
    """Readings were 60 too high for two hours, and have been marked."""
    folder = tmp_path_factory.mktemp("retrained")
    shutil.copytree(BUNDLE, folder / "bundle")
    (folder / "plant.toml").write_text(CONFIG)
    site, rows = Served(folder), scans(0, NOW)
    for _, values in rows[301:421]:
        values["NOx"] += 60
    site.feed(rows)
    span = "--from", "2025-03-03T05:00Z", "--until", "2025-03-03T07:00Z"
    site.command("mark", "--target", "NOx", *span, "--as", "invalid", "--reason", "span gas")
    site.printed = site.command("model", "retrain", "--reason", "new burners", "--out", folder / "out")
    site.old, site.new = (model.id for model in site.unit.models.register.models)
    site.kill()
    return site


@pytest.fixture
def copy(retrained, tmp_path):
    """Makes a daemon with that state."""
    return lambda name="a": Served(shutil.copytree(retrained.folder, tmp_path / name))
