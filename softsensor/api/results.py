"""Records and scores as DataFrames."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from softsensor.api.reading import File
from softsensor.config.unit import UnitSettings
from softsensor.evaluation import backtest
from softsensor.evaluation.metrics import Comparison, TargetMetrics
from softsensor.evaluation.records import RecordTables
from softsensor.evaluation.verdict import verdict

_SCORES = "steps", "mae", "last_reading_mae", "rmse", "r2", "bias", "coverage", "width"


class Records:
    """What the daemon would publish. Each table has the columns of its file, with times in UTC."""

    def __init__(self, tables: RecordTables) -> None:
        self._tables = tables

    @cached_property
    def estimates(self) -> pd.DataFrame:
        return self._tables.published("estimate")

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """A row for each lead."""
        return self._tables.published("forecast")

    @cached_property
    def averages(self) -> pd.DataFrame:
        """A period may come again, with a higher `revision`."""
        return self._tables.published("average")

    @cached_property
    def rolling(self) -> pd.DataFrame:
        return self._tables.published("rolling")

    @cached_property
    def outlooks(self) -> pd.DataFrame:
        return self._tables.published("outlook")

    @cached_property
    def hurst(self) -> pd.DataFrame:
        return self._tables.published("hurst")

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """Each believed reading, beside the estimate for the step that it describes."""
        return self._tables.published("residual")

    @cached_property
    def advice(self) -> pd.DataFrame:
        return self._tables.published("advice")

    @cached_property
    def alarms(self) -> pd.DataFrame:
        return self._tables.published("alarm")


class Backtest(Records):
    """The records of a history, and their scores beside those of going by the last reading."""

    def __init__(self, result: backtest.Backtest, unit: UnitSettings) -> None:
        super().__init__(result.records)
        self._result, self._unit, self._verdict = result, unit, verdict(result, unit)

    def __repr__(self) -> str:
        return self.verdict

    @property
    def verdict(self) -> str:
        """What it comes to, with the bad news first."""
        return str(self._verdict)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By target and question. `coverage` and `width` are those of the 90 % interval."""
        rows = [
            (name, question, *_scores(one))
            for name, target in self._result.metrics.targets.items()
            for question, one in _questions(target)
        ]
        frame = pd.DataFrame(rows, columns=["target", "question", *_SCORES])
        return frame.astype(dict.fromkeys(_SCORES[1:], float)).set_index(["target", "question"])

    @property
    def metrics(self) -> dict[str, Any]:
        """Every score, as in metrics.json."""
        return msgspec.json.decode(msgspec.json.encode(msgspec.to_builtins(self._result.metrics)))

    def save(self, folder: File, name: str = "line1") -> None:
        """Writes what `softsensor backtest` does, with report.html. `name` is the unit's."""
        from softsensor.evaluation.report import write_results  # plotly is slow to import

        write_results(self._result, name, self._unit, self._verdict, Path(folder).expanduser())


def _questions(target: TargetMetrics) -> Iterator[tuple[str, Comparison]]:
    yield "estimate", target.estimate
    yield "highest tenth", target.highest_tenth
    yield from ((f"forecast {lead}", one) for lead, one in target.forecast.items())
    yield from ((f"analyser hidden {length}", one) for length, one in target.analyser_hidden.items())


def _scores(one: Comparison) -> tuple[float | None, ...]:
    own = one.model
    return own.count, own.mae, one.last_reading.mae, own.rmse, own.r2, own.bias, one.coverage, one.width
