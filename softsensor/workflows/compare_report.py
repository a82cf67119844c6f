"""A comparison as terminal tables, a CSV file and a page."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import to_datetime
from softsensor.evaluation.page import Block, Heading, Verdict, write_page
from softsensor.evaluation.plots import COLOURS, bars, lines
from softsensor.evaluation.records import FORMULA
from softsensor.evaluation.summary import local, titled
from softsensor.evaluation.tables import Cell, Table, cell_text
from softsensor.workflows.compare import ARIMA, CORRECTION_ALONE, ESTIMATE, LAST_READING, Comparison

_METRICS = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "mse": "MSE",
    "mape": "MAPE %",
    "rmae": "RMAE",
    "rrmse": "RRMSE",
}
_DETAILS = {"inputs": "inputs", "training_seconds": "training s"}
_UNCORRECTED = {"uncorrected_mae": "MAE uncorrected"}
_NOTE = "Best first. Means over the seeds, on the same {count:,} readings. Networks run with the correction."
SCORES, PAGE = "compare.csv", "compare.html"


def headline(comparison: Comparison, timezone: str) -> str:
    start, end = (local(to_datetime(time), timezone) for time in (comparison.start, comparison.end))
    return f"Trained before {start}, scored from then to {end} ({timezone})"


def verdict(comparison: Comparison, unit: UnitSettings) -> Verdict:
    """Names each target's best estimate, and says what qualifies that."""
    winners, findings, doubts = [], [], []
    for target, uom, scores in _by_target(comparison, unit):
        for lead in sorted({ESTIMATE, scores["lead"].max()}):
            own = scores[scores["lead"] == lead]
            ranked = own.groupby(_labels(own))["mae"].agg(["mean", "min", "max"]).dropna().sort_values("mean")
            if ranked.empty:
                doubts.append(f"{target}: no reading could be scored.")
                break
            best, second = ranked.index[:2]
            what = "estimate" if lead == ESTIMATE else f"forecast at lead {lead}"
            error, last = (cell_text(ranked.loc[name, "mean"]) for name in (best, LAST_READING))
            text = f"{target}: the best {what} is {best}, with an MAE of {error} {uom or ''}".rstrip()
            text += "." if best == LAST_READING else f" against the last reading's {last}."
            if ranked.loc[best, "max"] >= ranked.loc[second, "min"]:
                text += f" Its lead over {second} is within the spread of the seeds."
            findings.append(text)
            if lead == ESTIMATE:
                winners.append(f"{best} for {target}")
            if best.startswith((LAST_READING, CORRECTION_ALONE, ARIMA)):
                doubts.append(f"{target}: no network gives a better {what} than {best}.")
    scores = comparison.scores
    if cut := _labels(scores)[scores["cut_short"]].unique().tolist():
        doubts.append(
            f"The budget cut training short for {'; '.join(cut)}. A larger --budget may change the order."
        )
    return Verdict(f"Best estimate: {'; '.join(winners)}.", "warn" if doubts else "good", doubts + findings)


def summaries(comparison: Comparison, unit: UnitSettings) -> Iterator[Table]:
    """For each target, the few columns that fit a terminal."""
    for label, uom, scores in _by_target(comparison, unit):
        target = titled(label, uom)
        columns = {"mae": "MAE", "rmse": "RMSE", "r2": "R²"}
        yield _table(f"{target}: estimate", scores[scores["lead"] == ESTIMATE], columns | _DETAILS)
        if last := scores["lead"].max():
            yield _table(f"{target}: forecast at lead {last}", scores[scores["lead"] == last], columns)


def write_comparison(comparison: Comparison, unit_name: str, unit: UnitSettings, folder: Path) -> None:
    as_text = comparison.scores["target"].str.replace(f"^{FORMULA}", r"'\1", regex=True)
    comparison.scores.assign(target=as_text).to_csv(folder / SCORES, index=False, float_format="%.6g")
    blocks = [block for each in _by_target(comparison, unit) for block in _section(*each)]
    write_page(
        folder / PAGE,
        f"Comparison for {unit_name}",
        headline(comparison, unit.timezone),
        [verdict(comparison, unit), *blocks],
    )


def _by_target(comparison: Comparison, unit: UnitSettings) -> list[tuple[str, str | None, pd.DataFrame]]:
    targets = comparison.scores.groupby("target", sort=False)
    return [(unit.label(name), unit.spec().tag(name).uom, scores) for name, scores in targets]


def _section(target: str, uom: str | None, scores: pd.DataFrame) -> Iterator[Block]:
    errors = scores.groupby([_labels(scores), "lead"])["mae"].mean().unstack()
    leads, mae = [lead for lead in errors.columns if lead != ESTIMATE], titled("MAE", uom)
    # No more lines than there are colours, and a model has the same one in both plots.
    others = errors[leads].mean(axis=1).drop(LAST_READING).sort_values().index
    colours = dict(zip([LAST_READING, *others], COLOURS[:-1], strict=False))
    estimates = errors.reindex(columns=[ESTIMATE])[ESTIMATE].sort_values()
    by_label = [colours.get(name, COLOURS[-1]) for name in estimates.index]
    forecasts = errors.loc[list(colours), leads].T.to_dict("list")
    note = f"The best {len(colours) - 1} of {len(others)}, and the last reading." * (
        len(colours) < len(errors)
    )
    yield Heading(titled(target, uom))
    yield _table("Estimate", scores[scores["lead"] == ESTIMATE], _METRICS | _UNCORRECTED | _DETAILS)
    yield [
        bars("Estimate", list(estimates.index), {"MAE": estimates.tolist()}, x_title=mae, by_label=by_label),
        lines("Forecast", leads, forecasts, x_title="lead, in steps", y_title=mae, note=note),
    ]
    for lead in sorted({*leads[:1], *leads[len(leads) // 2 :][:1], *leads[-1:]}):  # the CSV has them all
        yield _table(f"Forecast at lead {lead}", scores[scores["lead"] == lead], _METRICS)


def _labels(scores: pd.DataFrame) -> pd.Series:
    several = scores["selection"].nunique() > 2  # the baselines have none
    return (scores["model"] + ", " + scores["selection"]).str.rstrip(", ") if several else scores["model"]


def _table(title: str, scores: pd.DataFrame, columns: dict[str, str]) -> Table:
    rows: list[list[Cell]] = []
    models = scores.groupby(_labels(scores))
    for label in models["mae"].mean().sort_values().index:
        seeds = models.get_group(label)
        cells = seeds[list(columns)].astype(float).mean().to_dict()
        if len(seeds) > 1:
            cells["mae"] = f"{cell_text(cells['mae'])} ± {seeds['mae'].std():.2g}"
        if "inputs" in cells and seeds["inputs"].notna().all():
            cells["inputs"] = round(cells["inputs"])
        rows.append([label + " (cut short)" * bool(seeds["cut_short"].any()), *cells.values()])
    return Table(title, ["model", *columns.values()], rows, _NOTE.format(count=scores["count"].max()))
