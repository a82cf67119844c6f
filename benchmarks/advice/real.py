"""Real plants on which the sign of a control's effect is known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from softsensor.advice.study import Study
from softsensor.config.unit import UnitSettings


@dataclass(frozen=True)
class Case:
    name: str
    file: str
    step: str
    signs: dict[str, int]
    by_hand: bool = True
    others: tuple[str, ...] = ()  # further controls
    load: str | None = None
    shows: bool = False  # the tests hold it to finding the sign


_CAPTURE, _ENGINE = "capture/capture.csv.gz", "engine/engine.csv.gz"
CASES = [
    Case("steam generator", "daisy/steamgen.csv.gz", "3s", {"air": 1, "fuel": -1}, load="load", shows=True),
    # The signs of a plain least-squares fit on 200 lags, which is sound in open loop.
    Case("evaporator", "daisy/evaporator.csv.gz", "1m", {"feed": -1, "vapour": 1, "cooling": 1}, shows=True),
    # A leaner mixture makes more NOx. But lambda is highest while the fuel is cut off, and NOx lowest.
    Case("engine", _ENGINE, "1s", {"lambda": 1}, load="load"),
    Case("engine, with cutoff as a control", _ENGINE, "1s", {"lambda": 1}, True, ("cutoff",), "load", True),
    Case("engine, without moved_by", _ENGINE, "1s", {"lambda": 1}, False, load="load"),
    *(Case(f"capture, {tag}", _CAPTURE, "2m", {tag: 1}) for tag in ("TI-19", "TI-3", "TI-1213")),
    Case("flotation", "flotation/flotation.csv.gz", "1h", {"amina_flow": -1}, False),
    Case("flotation, wrongly as set by hand", "flotation/flotation.csv.gz", "1h", {"amina_flow": -1}),
]


def real_study(data: Path, case: Case) -> Study:
    frame = pd.read_csv(data / case.file, index_col="time", parse_dates=True)
    frame = frame.resample(case.step.replace("m", "min")).mean()
    controls = {
        name: {"range": [-1e4, 1e4], "max_move": 1, "moved_by": name if case.by_hand else None}
        for name in (*case.signs, *case.others)
    }
    unit = UnitSettings(topics="#", step=case.step, targets={"y": {}}, load=case.load, controls=controls)
    tags = {name: frame[name].to_numpy() for name in frame}
    gases = {"y": tags.pop("y")}
    return Study(unit, unit.step * np.arange(len(frame)), tags, gases, np.ones(len(frame), bool))
