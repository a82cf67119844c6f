"""Selection methods by networks by seeds, each trained as `train` does and scored by a backtest."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import pandas as pd

from softsensor.bundle.folder import load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError
from softsensor.evaluation.backtest import backtest
from softsensor.evaluation.metrics import Readings
from softsensor.evaluation.records import RecordTables
from softsensor.evaluation.scores import last_reading, score
from softsensor.history import History
from softsensor.training.arima import arima_forecasts
from softsensor.training.data.table import Table
from softsensor.training.model_selection import TIME_RAN_SHORT
from softsensor.training.networks import NO_NETWORK
from softsensor.workflows.preparation import Prepared, prepare
from softsensor.workflows.train import train_prepared
from softsensor.workflows.variants import with_network

ARIMA, LAST_READING, CORRECTION_ALONE = "arima", "last reading", "correction alone"
CONFIGURED = "configured"  # in place of a selection method
ESTIMATE = 0  # in place of a lead


@dataclass(frozen=True)
class Entry:
    model: str
    selection: str = ""
    seed: int | None = None
    inputs: int | None = None
    training_seconds: float | None = None
    cut_short: bool = False  # by the budget


@dataclass(frozen=True)
class Comparison:
    start: int
    end: int
    scores: pd.DataFrame  # a row for each entry, target and lead


# By target, lead and time; `value`, and for estimates also `uncorrected`.
Predictions: TypeAlias = pd.DataFrame


def compare(
    unit: UnitSettings,
    history: History,
    networks: Sequence[str],
    selections: Sequence[str],
    seeds: Sequence[int],
    until: int | None = None,
    on_start: Callable[[str, int, int], None] = lambda what, done, total: None,
) -> Comparison:
    """All learn from the rows before `until`, and are scored on the same later ones."""
    trained = [name for name in networks if name != ARIMA]
    for name in trained:
        with_network(unit, name)  # refuses wrong sizes before the work
    if until is not None and until > history.last:
        raise UserError(
            f"--until: the history ends at {format_time(history.last)}. Leave later rows to score on."
        )
    prepared = prepare(
        unit if CONFIGURED in selections else unit.model_copy(update={"inputs": None}), history, until
    )
    entries = [Entry(CORRECTION_ALONE, selections[0], seeds[0])]
    entries += [Entry(name, selection, seed) for selection, name, seed in product(selections, trained, seeds)]
    results: dict[Entry, Predictions] = {}
    for done, entry in enumerate(entries):
        on_start(f"{entry.model}, {entry.selection} inputs, seed {entry.seed}", done, len(entries))
        entry, records = _train_and_test(unit, prepared, history, entry)
        results[entry] = _predictions(records)
    readings = {name: Readings(records, name).series for name in unit.targets}
    results = _baselines(unit, prepared.table, readings, ARIMA in networks) | results
    return Comparison(prepared.until, history.last, _scores(results, readings))


def _variant(unit: UnitSettings, entry: Entry) -> UnitSettings:
    unit = with_network(unit, NO_NETWORK if entry.model == CORRECTION_ALONE else entry.model, seed=entry.seed)
    if entry.selection == CONFIGURED:
        return unit
    return unit.model_copy(update={"inputs": None, "selection": unit.selection.by_method(entry.selection)})


def _train_and_test(
    unit: UnitSettings, prepared: Prepared, history: History, entry: Entry
) -> tuple[Entry, RecordTables]:
    variant, started = _variant(unit, entry), time.monotonic()
    with TemporaryDirectory() as folder:
        manifest = train_prepared(variant, prepared, Path(folder) / "bundle")
        seconds, bundle = time.monotonic() - started, load_bundle(Path(folder) / "bundle")
    cut_short = any(note.startswith(TIME_RAN_SHORT) for note in manifest.notes)
    entry = replace(
        entry, inputs=len(manifest.inputs), training_seconds=round(seconds, 2), cut_short=cut_short
    )
    return entry, backtest(variant, history, bundle).records


def _predictions(records: RecordTables) -> Predictions:
    estimates = records.frame("estimate", columns=["target", "time", "value", "uncorrected"])
    forecasts = records.frame("forecast", columns=["target", "time", "value", "lead"])
    rows = pd.concat([estimates.assign(lead=ESTIMATE), forecasts])
    return rows.astype({"target": str}).set_index(["target", "lead", "time"])


def _baselines(
    unit: UnitSettings, table: Table, readings: dict[str, pd.Series], with_arima: bool
) -> dict[Entry, Predictions]:
    """They know the readings that had arrived when the product issued the same prediction."""
    last: dict[tuple[str, int], pd.Series] = {}
    arima, seconds = last.copy(), 0.0
    for name, column in zip(table.target_names, table.targets.T, strict=True):
        times, values, lag = readings[name].index.to_numpy(), readings[name].to_numpy(), unit.spec().lag(name)
        distances = {ESTIMATE: max(lag, 1)} | {lead: lag + lead for lead in range(1, unit.horizon + 1)}
        for lead, steps in distances.items():
            last[name, lead] = pd.Series(last_reading(times, values, times - steps * unit.step), times)
        if with_arima:
            started, earlier = time.monotonic(), pd.Series(column, table.steps * unit.step).dropna()
            series = readings[name].combine_first(earlier)
            times, values = series.index.to_numpy(), series.to_numpy()
            forecasts = arima_forecasts(times // unit.step, values, len(earlier), distances.values())
            arima |= {(name, lead): pd.Series(forecasts[steps], times) for lead, steps in distances.items()}
            seconds += time.monotonic() - started
    entries = {Entry(LAST_READING): last, Entry(ARIMA, training_seconds=round(seconds, 2)): arima}
    return {entry: pd.concat(parts).to_frame("value") for entry, parts in entries.items() if parts}


def _scores(results: dict[Entry, Predictions], readings: dict[str, pd.Series]) -> pd.DataFrame:
    values = pd.concat([rows["value"].dropna() for rows in results.values()], axis=1, join="inner")
    scores = []
    for (target, lead), rows in values.groupby(level=[0, 1]):
        measured = readings[target].reindex(rows.index.get_level_values(2)).to_numpy()
        for (entry, predictions), value in zip(results.items(), rows.to_numpy().T, strict=True):
            uncorrected = predictions.reindex(rows.index, columns=["uncorrected"]).to_numpy()[:, 0]
            scores.append(
                {"target": target, "lead": lead, **asdict(entry), **asdict(score(measured, value))}
                | {"uncorrected_mae": score(measured, uncorrected).mae}
            )
    if not any(row["count"] for row in scores):
        raise UserError("No reading after the training rows could be scored. Give an earlier --until.")
    return pd.DataFrame(scores).astype({"seed": "Int64", "inputs": "Int64"})
