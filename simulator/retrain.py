"""Trains the demo's bundles again: `python -m simulator.retrain [PLANT...]`."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from simulator.demo.script import BUNDLES, PARTS, Operated
from simulator.plants.files import CONFIG, HISTORY, write_plant
from softsensor.advice.reading import read_study
from softsensor.advice.responses import as_stored, find_responses
from softsensor.bundle.responses import save_responses
from softsensor.config.settings import load_settings
from softsensor.history import open_history
from softsensor.workflows.train import train

# A small network and a fixed number of passes keep the package light and the result repeatable.
_TRAINING = {"network": "itransformer", "sizes": {"width": 32, "layers": 1}, "epochs": 15}


def retrain(names: Sequence[str]) -> None:
    """Those of the plants with these names, or all."""
    with TemporaryDirectory() as scratch:
        for part in (each for each in PARTS if each.plant.name in names or not names):
            name = part.plant.name
            folder = Path(scratch, name)
            write_plant(part.plant, part.run(), folder)
            unit = load_settings(folder / CONFIG).units[name]
            unit = unit.model_copy(update={"training": unit.training.model_copy(update=_TRAINING)})
            history = open_history([folder / HISTORY], unit)
            manifest = train(unit, history, folder / "bundle", until=history.last + 1)
            shutil.rmtree(BUNDLES / name, ignore_errors=True)
            shutil.copytree(folder / "bundle", BUNDLES / name)
            if isinstance(part, Operated):
                study = read_study(unit, history, None, None)
                save_responses(part.responses, as_stored(name, study, find_responses(study)))
            print(f"{name}: {manifest.id}, on {', '.join(manifest.inputs)}")


if __name__ == "__main__":
    retrain(sys.argv[1:])
