"""A backtest's folder: record files, metrics.json and report.html."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import HOUR, parse_duration, to_datetime, to_time
from softsensor.evaluation import plots, summary
from softsensor.evaluation.agreement import INDICATIVE, agreement_table
from softsensor.evaluation.backtest import Backtest
from softsensor.evaluation.metrics import Readings, TargetMetrics
from softsensor.evaluation.misses import stretch_table, worst_stretches
from softsensor.evaluation.page import Block, Heading, Tile, Verdict, write_page
from softsensor.evaluation.records import RecordTables, latest_revisions
from softsensor.evaluation.scores import ratio
from softsensor.evaluation.tables import Cell, Table, cell_text, percent

CLOSE_UP_STEPS = 150  # on either side
AROUND_A_MISS = 40  # steps, likewise
MAX_ALARM_ROWS = 40
METRICS, REPORT = "metrics.json", "report.html"


def write_results(result: Backtest, name: str, unit: UnitSettings, verdict: Verdict, folder: Path) -> None:
    records, metrics = result.records, result.metrics
    records.write(folder)
    document = {"unit": name} | msgspec.to_builtins(metrics)
    (folder / METRICS).write_bytes(msgspec.json.format(msgspec.json.encode(document)) + b"\n")
    blocks: list[Block] = [verdict]
    for target, scores in metrics.targets.items():
        blocks.append(Heading(summary.titled(unit.label(target), scores.uom)))
        if scores.statuses:
            blocks += _estimates(records, target, scores, unit)
        blocks += _averages(records, target, scores, unit.timezone)
        blocks += _hurst(records, target, unit.timezone)
    blocks += [Heading("Alarms"), _alarms(records, to_time(metrics.end), unit.timezone), INDICATIVE]
    write_page(folder / REPORT, f"Backtest of {name}", summary.headline(metrics, unit.timezone), blocks)


def trained_until(folder: Path) -> dict[str, int]:
    """Where a backtest wrote the folder, the end of its bundle's training, by the bundle's id."""
    try:
        found = msgspec.json.decode((folder / METRICS).read_bytes(), type=_Trained)
    except (FileNotFoundError, msgspec.DecodeError):  # an export, or a backtest without a bundle
        return {}
    return {found.bundle_id: to_time(found.trained_until)}


class _Trained(msgspec.Struct):
    bundle_id: str
    trained_until: datetime


def _tiles(scores: TargetMetrics) -> list[Tile]:
    questions = {"Error of the estimate": scores.estimate}
    if scores.forecast:
        questions[f"Error {max(scores.forecast)} steps ahead"] = scores.forecast[max(scores.forecast)]
    for length, hidden in list(scores.analyser_hidden.items())[-1:]:
        questions[f"Error, analyser off for {length}"] = hidden
    steps = sum(scores.statuses.values())
    width = cell_text(ratio(scores.estimate.width, 2))
    return [
        *(
            Tile(name, q.model.mae, f"last reading: {cell_text(q.last_reading.mae)}")
            for name, q in questions.items()
        ),
        Tile("Readings in the 90 % interval", percent(scores.estimate.coverage), f"which averages ± {width}"),
        Tile("Steps with status ok", percent(ratio(scores.statuses.get("ok", 0), steps)), f"of {steps:,}"),
    ]


def _estimates(
    records: RecordTables, name: str, scores: TargetMetrics, unit: UnitSettings
) -> Iterator[Block]:
    rows = records.frame("estimate", name)
    rows["measured"] = Readings(records, name).series.reindex(rows["time"]).to_numpy()

    def trend(title: str, part: pd.DataFrame) -> plots.Plot:
        return plots.over_time(
            title,
            part["time"].to_numpy(),
            {"reading": part["measured"].to_numpy(), "estimate": part["value"].to_numpy()},
            band=("90 % interval", part["lower"].to_numpy(), part["upper"].to_numpy()),
            timezone=unit.timezone,
            y_title=scores.uom,
        )

    yield _tiles(scores)
    yield trend("Readings and estimates", rows)
    if len(stretches := worst_stretches(rows)):
        yield stretch_table(stretches, unit.timezone)
        margin = AROUND_A_MISS * unit.step
        yield [
            trend(
                f"Around {summary.local(to_datetime(own.time), unit.timezone)}",
                rows[rows["time"].between(own.first - margin, own.last + margin)],
            )
            for own in stretches.itertuples()
        ]
    if len(rows) > 4 * CLOSE_UP_STEPS and rows["measured"].notna().any():
        peak = int(rows["measured"].argmax())
        around = rows[max(peak - CLOSE_UP_STEPS, 0) : peak + CLOSE_UP_STEPS]
        yield [
            trend("Around the highest reading", around),
            trend("The last steps", rows[-2 * CLOSE_UP_STEPS :]),
        ]
    counts = {"ok": scores.statuses.get("ok", 0)} | scores.conditions
    statuses: list[list[Cell]] = [
        [status, count, percent(count / len(rows))] for status, count in counts.items()
    ]
    status_table = Table(
        "Conditions of the estimates; several may hold at once", ["", "steps", "share"], statuses
    )
    if not scores.estimate.model.count:
        yield status_table
        return
    yield summary.estimate_table("Scores of the estimate", scores, full=True)
    yield summary.question_table("Mean absolute error against the last reading", scores)
    leads = scores.forecast.values()
    errors = {"last reading": [q.last_reading.mae for q in leads], "forecast": [q.model.mae for q in leads]}
    yield [
        plots.lines(
            "Error by lead", list(scores.forecast), errors, x_title="lead, in steps", y_title=scores.uom
        ),
        summary.lead_table("Scores of the forecast", scores),
    ]
    pairs = {"estimate": (rows["measured"].to_numpy(), rows["value"].to_numpy())}
    yield [
        plots.parity("Estimate against reading", pairs, x_title="reading", y_title="estimate"),
        status_table,
    ]
    if scores.agreement:
        columns = {label.replace("_", " "): one for label, one in scores.agreement.items()}
        note = "Hourly means, in the manner of EPA PS-16 and 40 CFR 75.41, which asks for 720 hours."
        note += " The correction learns from this analyser, so its own column flatters it."
        yield agreement_table("Agreement with the analyser", columns, note)


def _averages(records: RecordTables, name: str, scores: TargetMetrics, timezone: str) -> Iterator[Block]:
    if not scores.averages:
        return
    yield summary.average_table("Averages", scores)
    if scores.warnings:
        yield summary.warning_table("Limit warnings", scores)
    for period in dict.fromkeys(own.period for own in scores.exceedances):
        yield summary.exceedance_table(scores, period, timezone)
    averages = latest_revisions(records.frame("average", name))
    for period in sorted(scores.averages, key=parse_duration):
        rows, limit = averages[averages["period"] == period], scores.averages[period].limit
        series = {
            "valid": rows["value"].where(rows["valid"]),
            "filled with estimates": rows["filled"].where(rows["estimated_share"] > 0),
            "not valid": rows["value"].where(~rows["valid"]),
        }
        yield plots.over_time(
            f"Averages over {period}",
            rows["time"].to_numpy(),
            {label: values.to_numpy() for label, values in series.items() if values.notna().any()},
            timezone=timezone,
            y_title=scores.uom,
            levels=None if limit is None else {"limit": limit},
        )


def _hurst(records: RecordTables, name: str, timezone: str) -> Iterator[Block]:
    rows = records.frame("hurst", name)
    if rows["value"].notna().any():
        note = (
            "Near 0.5 the readings vary like noise; above it, their swings persist; above 1, the level "
            "itself drifts. It is a diagnostic only."
        )
        series = {"Hurst exponent": rows["value"].to_numpy()}
        yield plots.over_time("Hurst exponent", rows["time"].to_numpy(), series, timezone=timezone, note=note)


def _alarms(records: RecordTables, end: int, timezone: str) -> Block:
    rows: list[list[Any]] = []
    alarms = records.frame("alarm")
    # One limit alarm may last for several periods, so its count would contradict their list.
    of_limits = alarms["name"].astype(str).str.startswith("limit_")
    for name, changes in alarms[~of_limits].groupby("name", observed=True):
        raised = changes[changes["active"]]
        if len(raised):
            lasted = np.diff(changes["time"], append=max(end, changes["time"].max()))[changes["active"]].sum()
            first = summary.local(to_datetime(raised["time"].iloc[0]), timezone)
            rows.append([name, raised["message"].iloc[0], first, len(raised), lasted / HOUR])
    if not rows:
        return "Only limit alarms were raised." if of_limits.any() else "No alarm was raised."
    rows.sort(key=lambda row: -row[-1])
    note = (
        f"The {MAX_ALARM_ROWS} longest of {len(rows)}. " * (len(rows) > MAX_ALARM_ROWS)
        + "alarms.csv has every change, and the limits' alarms."
    )
    columns = ["alarm", "first message", "first raised", "times", "hours active"]
    return Table("Alarms, apart from limits", columns, rows[:MAX_ALARM_ROWS], note, words=2)
