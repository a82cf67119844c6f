"""A backtest's scores, as they stand in metrics.json. Each has the last reading's beside it."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import HOUR, format_duration
from softsensor.domain.records import CONDITIONS
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.compliance.limits import most_within, warning_name
from softsensor.engine.spec import UnitSpec
from softsensor.evaluation.agreement import Agreement, Criteria, agreement
from softsensor.evaluation.exceedances import Exceedance, exceedances
from softsensor.evaluation.limit_scores import LimitScores, limit_scores
from softsensor.evaluation.outages import LENGTHS, Outage
from softsensor.evaluation.records import RecordTables, latest_revisions
from softsensor.evaluation.scores import Scores, coverage, last_reading, ratio, score, score_together

_PREDICTION = ["time", "value", "lower", "upper"]


@dataclass(frozen=True)
class Comparison:
    model: Scores
    last_reading: Scores
    coverage: float | None  # of the 90 % interval
    width: float | None  # its mean


@dataclass(frozen=True)
class Hidden(Comparison):
    outages: int


@dataclass(frozen=True)
class PeriodCounts:
    periods: int
    valid: int
    highest: float | None  # of the valid ones
    limit: float | None
    over_limit: int | None


@dataclass(frozen=True)
class Mass:
    measured_kg: float
    substituted_kg: float
    substituted_kg_uncertainty: float
    hours_unknown: float  # of operation


@dataclass(frozen=True)
class TargetMetrics:
    uom: str | None
    statuses: dict[str, int]  # steps
    conditions: dict[str, int]  # steps, also those whose status names a worse one
    estimate: Comparison
    uncorrected: Scores
    highest_tenth: Comparison
    forecast: dict[int, Comparison]  # by lead
    analyser_hidden: dict[str, Hidden]  # by the outage's length
    agreement: dict[str, Agreement]  # hourly, with the analyser
    averages: dict[str, PeriodCounts]
    warnings: dict[str, LimitScores]  # by period
    exceedances: list[Exceedance]
    hurst_median: float | None
    rolling: dict[str, PeriodCounts]  # by period
    mass: Mass | None


@dataclass(frozen=True)
class Metrics:
    start: datetime
    end: datetime
    step: str
    bundle_id: str | None
    network: str | None
    trained_until: datetime | None
    rejected_cells: dict[str, int]
    dropped_samples: dict[str, int]
    targets: dict[str, TargetMetrics]


class Readings:
    """One target's believable readings, by the step that they describe."""

    def __init__(self, records: RecordTables, target: str) -> None:
        residuals = records.frame("residual", target).drop_duplicates("time", keep="last")
        self.series = residuals.set_index("time")["measured"].sort_index()

    def beside(self, predictions: pd.DataFrame, known_until: Ints) -> pd.DataFrame:
        """The predictions that can be scored, with the truth and the last reading up to `known_until`."""
        measured = self.series.reindex(predictions["time"]).to_numpy()
        last = last_reading(self.series.index.to_numpy(), self.series.to_numpy(), known_until)
        scorable = ~np.isnan(measured + last + predictions["value"].to_numpy())
        return predictions.assign(measured=measured, last_reading=last)[scorable]


def target_metrics(
    name: str, unit: UnitSettings, records: RecordTables, outages: list[Outage]
) -> TargetMetrics:
    spec, readings = unit.spec(), Readings(records, name)
    lag = spec.lag(name) * unit.step
    own_lag = max(lag, unit.step)  # an estimate never uses its own step's reading

    estimates = records.frame("estimate", name)
    scored = readings.beside(estimates, estimates["time"].to_numpy() - own_lag)
    by_lead = {
        lead: _compare(readings.beside(rows, rows["issued"].to_numpy() - lag))
        for lead in range(1, unit.horizon + 1)
        if len(rows := records.frame("forecast", name, ["issued", *_PREDICTION], lead))
    }

    hours = _hourly_pairs(scored)
    criteria = Criteria.of(name, unit.targets[name])
    agreements = {
        label: agreement(hours["measured"].to_numpy(), hours[column].to_numpy(), criteria, runs=False)
        for label, column in {
            "corrected": "value",
            "uncorrected": "uncorrected",
            "last_reading": "last_reading",
        }.items()
    }
    hurst = records.frame("hurst", name)["value"].dropna()
    limits = {format_duration(period): limit for period, limit in unit.targets[name].limits.items()}
    averages = latest_revisions(records.frame("average", name))
    rolling = records.frame("rolling", name).drop_duplicates(["time", "period"], keep="last")
    outlooks, alarms = records.frame("outlook", name), records.frame("alarm")
    return TargetMetrics(
        uom=spec.tag(name).uom,
        statuses={status: count for status, count in estimates["status"].value_counts().items() if count},
        conditions={each: count for each in CONDITIONS if (count := int(estimates[each].sum()))},
        estimate=_compare(scored),
        uncorrected=score(*_columns(scored, "measured", "uncorrected")),
        highest_tenth=_compare(scored[scored["measured"] >= scored["measured"].quantile(0.9)]),
        forecast=by_lead,
        analyser_hidden=_hidden(name, spec, readings, outages),
        agreement={label: found for label, found in agreements.items() if found},
        averages={
            period: _count(rows, limits.get(period))
            for period, rows in averages.groupby("period", observed=True)
        },
        warnings={
            format_duration(period): limit_scores(
                limit,
                averages[averages["period"] == format_duration(period)],
                outlooks[outlooks["period"] == format_duration(period)],
                alarms[alarms["name"] == warning_name(name, period)],
            )
            for period, limit in sorted(unit.targets[name].limits.items())
        },
        exceedances=list(exceedances(name, spec, records)),
        hurst_median=float(hurst.median()) if len(hurst) else None,
        rolling={
            own.name: _count_windows(rolling[rolling["period"] == own.name], own.limit)
            for own in spec.targets[name].windows
        },
        mass=_mass(averages[averages["period"] == "1h"]) if spec.targets[name].mass else None,
    )


def _hidden(name: str, spec: UnitSpec, readings: Readings, outages: list[Outage]) -> dict[str, Hidden]:
    scored = []
    for outage in outages:
        known_until = outage.start - spec.lag(name) * spec.step
        # One that starts within a real outage is longer than it says.
        if len(readings.series.loc[known_until - 3 * spec.spacing(name) * spec.step : known_until]):
            rows = outage.estimates.frame("estimate", name, _PREDICTION)
            rows = rows[rows["time"] > outage.start]
            scored.append((outage, readings.beside(rows, np.full(len(rows), known_until))))
    hidden = {}
    for length in LENGTHS:
        parts = [rows[rows["time"] <= one.start + length] for one, rows in scored if one.length >= length]
        if parts := [rows for rows in parts if len(rows)]:
            hidden[format_duration(length)] = Hidden(**vars(_compare(pd.concat(parts))), outages=len(parts))
    return hidden


def _hourly_pairs(scored: pd.DataFrame) -> pd.DataFrame:
    columns = scored[["measured", "value", "uncorrected", "last_reading"]].dropna()
    return columns.groupby((scored["time"] - 1) // HOUR).mean()  # a step is labelled by its end


def _columns(rows: pd.DataFrame, *names: str) -> list[Floats]:
    return [rows[name].to_numpy(float) for name in names]


def _compare(rows: pd.DataFrame) -> Comparison:
    measured, value, last, lower, upper = _columns(
        rows, "measured", "value", "last_reading", "lower", "upper"
    )
    width = (upper - lower)[np.isfinite(upper - lower)]
    return Comparison(
        **score_together(measured, model=value, last_reading=last),
        coverage=coverage(measured, lower, upper),
        width=ratio(width.sum(), len(width)),
    )


def _count_windows(windows: pd.DataFrame, limit: float) -> PeriodCounts:
    """One that is not valid may be over all the same, as a cap is with part of its year on record."""
    return replace(_count(windows, limit), over_limit=int(windows["exceeded"].sum()))


def _mass(hours: pd.DataFrame) -> Mass:
    masses = hours[["measured_kg", "substituted_kg", "substituted_kg_uncertainty"]].sum()
    unknown = (hours["operating_time"] * (1 - hours["mass_coverage"])).sum() / 3600
    return Mass(**masses.to_dict(), hours_unknown=float(unknown))


def _count(averages: pd.DataFrame, limit: float | None) -> PeriodCounts:
    valid = averages.loc[averages["valid"], "value"]
    highest = float(valid.max()) if len(valid) else None
    return PeriodCounts(
        len(averages),
        len(valid),
        highest,
        limit,
        None if limit is None else int((valid > most_within(limit)).sum()),
    )
