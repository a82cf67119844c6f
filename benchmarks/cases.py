"""Six real plants and three questions, as tables."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

START = pd.Timestamp("2011-01-01", tz="UTC")
QUESTIONS = ("delay", "outage", "forecast")
LEAD = 6


@dataclass(frozen=True)
class Plant:
    table: pd.DataFrame  # the inputs, and the target last
    step: str
    first_test_row: int
    delay: int
    outage: int

    def development(self) -> "Plant":
        """The training rows alone, split again."""
        rows = self.first_test_row
        return replace(self, table=self.table[:rows], first_test_row=int(0.7 * rows))


def _prepared(data: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(data / name / f"{name}.csv.gz")
    return table[[*table.columns.drop(["time", "y"]), "y"]]


def read_plants(data: Path) -> dict[str, Plant]:
    turbine = pd.concat(map(pd.read_csv, sorted(data.glob("gas-turbine/gt_*.csv"))), ignore_index=True)
    sru = pd.read_csv(data / "sru/SRU.csv")
    air = pd.read_csv(data / "air-quality/AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200])
    air = air.dropna(subset="Date").filter(regex=r"^(PT08.*|T|RH|AH|NOx\(GT\))$")
    return {
        "turbine": Plant(turbine.drop(columns="CO"), "1h", 22_191, 24, 24),
        "sru": Plant(sru[["u1", "u2", "u3", "u4", "u5", "y2"]], "1m", 7_000, 6, 30),
        "air": Plant(air[[*air.columns.drop("NOx(GT)"), "NOx(GT)"]], "1h", 4_380, 24, 24),
        "engine": Plant(_prepared(data, "engine"), "1s", 8_000, 6, 30),
        "capture": Plant(_prepared(data, "capture"), "2m", 4_689, 6, 30),
        "flotation": Plant(_prepared(data, "flotation"), "1h", 1_900, 2, 12),
    }


def pose(plant: Plant, question: str) -> tuple[pd.DataFrame, pd.Series]:
    """What the product is shown, and the truth in the rows that are scored."""
    times = pd.date_range(START, periods=len(plant.table), freq=plant.step.replace("m", "min"), name="time")
    shown = plant.table.set_axis(times)
    target, test_row = shown.columns[-1], np.arange(len(shown)) - plant.first_test_row
    truth, scored = shown[target], (test_row >= 0) & shown.notna().all(axis=1)
    if question == "delay":
        shown = shown.assign(**{target: truth.shift(plant.delay)})
    if question == "outage":
        hidden = (test_row >= 0) & (test_row % (4 * plant.outage) >= 3 * plant.outage)
        shown, scored = shown.assign(**{target: truth.mask(hidden)}), scored & hidden
    return shown, truth[scored]


def last_reading(shown: pd.DataFrame, question: str) -> pd.Series:
    return shown.iloc[:, -1].ffill().shift({"delay": 0, "outage": 1, "forecast": LEAD}[question])
