"""A question as the peers see it: row t holds only what is known when the answer for t is due."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.cases import LEAD, Plant, pose


@dataclass(frozen=True)
class Problem:
    readings: np.ndarray  # in the row that each describes, NaN where hidden
    known_until: np.ndarray  # the newest row whose reading may be used
    last: np.ndarray  # the newest reading by then
    inputs: np.ndarray  # at several lags
    recent: np.ndarray  # the last reading and its changes
    since: np.ndarray  # its age, and how far each input has moved since
    first_test_row: int
    forecast: bool

    @property
    def static(self) -> tuple[np.ndarray, np.ndarray]:
        """The features of the bias and ridge peers, and the level that their output is added to."""
        if self.forecast:
            return np.hstack([self.inputs, self.recent]), self.last
        return self.inputs, np.zeros(len(self.last))


def _at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """NaN before the first row."""
    return np.insert(values, 0, np.nan, axis=0)[np.maximum(rows + 1, 0)]


def frame(plant: Plant, question: str) -> Problem:
    shown = pose(plant, question)[0]
    readings = (plant.table if question == "delay" else shown).iloc[:, -1].to_numpy(float)
    inputs, rows = shown.iloc[:, :-1].to_numpy(float), np.arange(len(shown))
    known_until = rows - {"delay": plant.delay, "outage": 1, "forecast": LEAD}[question]
    # To learn all ages of the last reading, each row outside an outage is framed as lying in one.
    earlier = np.random.default_rng(0).integers(plant.outage, size=len(rows))
    framed = known_until - earlier * ~np.isnan(readings) * (question == "outage")
    newest = np.maximum.accumulate(np.where(np.isnan(readings), -1, rows))
    read = np.where(framed < 0, -1, newest[np.maximum(framed, 0)])
    held, now = pd.Series(readings).ffill().to_numpy(), rows - LEAD * (question == "forecast")
    last, lags = _at(held, read), (0, 1, 2) if plant.step == "1h" else (0, 1, 2, 3, 5, 8, 12, 16)
    spans = range(1, 25) if question == "forecast" and plant.step == "1h" else (1, 2, 4)  # the day's cycle
    return Problem(
        readings=readings,
        known_until=known_until,
        last=last,
        inputs=np.hstack([_at(inputs, now - lag) for lag in lags]),
        recent=np.column_stack([last, *(last - _at(held, read - span) for span in spans)]),
        since=np.column_stack([rows - read, _at(inputs, now) - _at(inputs, read)]),
        first_test_row=plant.first_test_row,
        forecast=question == "forecast",
    )


def with_bias(problem: Problem, predicted: np.ndarray) -> list[np.ndarray]:
    """As it is, and plus an exponential mean of its known errors, at several rates."""
    errors = pd.Series(problem.readings - predicted)
    means = [errors.ewm(alpha=rate, ignore_na=True).mean() for rate in (1, 0.5, 0.3, 0.1, 0.03, 0.01, 0.003)]
    return [predicted, *(predicted + _at(mean.to_numpy(), problem.known_until) for mean in means)]
