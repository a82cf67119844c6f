"""Estimates against a stack test's reference runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from softsensor.bundle.manifest import Manifest
from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError
from softsensor.evaluation.agreement import Agreement, Criteria, agreement, correlation, kind_of

KINDS = {"corrected": "value", "uncorrected": "uncorrected"}
MIN_COVERAGE = 0.75  # of a run, by estimates


@dataclass(frozen=True)
class TargetAudit:
    label: str
    uom: str | None  # of the estimates
    configured_uom: str | None
    criteria: Criteria
    # With `coverage`, `trained_on` and a column for each of KINDS, NaN where too little is covered.
    runs: pd.DataFrame
    levels: dict[str, dict[str, Agreement]]  # by kind, then load level
    correlations: dict[str, float | None]  # by kind, over all levels

    @property
    def paired(self) -> pd.DataFrame:
        return self.runs.dropna(subset=list(KINDS))

    @property
    def mid_level(self) -> str:
        """By its name, else by the loads that the names give, else by the references."""
        means = self.runs.groupby("level")["value"].mean()
        if named := [level for level in means.index if re.search(r"\b(mid|med|mitt|normal)", level)]:
            return named[0]
        loads = means.index.str.extract(r"(\d+(?:\.\d+)?)", expand=False).astype(float)
        return means.index[np.argsort(means.to_numpy() if loads.hasnans else loads)[len(means) // 2]]


def audit(
    unit: UnitSettings,
    runs: pd.DataFrame,
    estimates: pd.DataFrame,
    manifest: Manifest | None = None,
    trained_until: Mapping[str, int] | None = None,
) -> list[TargetAudit]:
    """`manifest` is of the unit's present bundle, and `trained_until` goes by bundle id."""
    results = []
    for name, rows in runs.groupby("target", sort=False):
        own, target = estimates[estimates["target"] == name], unit.targets[name]
        ends = own["bundle_id"].astype(str).map(dict(trained_until or {})).astype(float)
        own = own.assign(trained_on=own["time"] < ends)
        cadence = target.cadence or (manifest.cadences.get(name) if manifest else None)
        if cadence and target.spec(cadence).leads_its_time(unit.step):
            own = own.assign(time=own["time"] + unit.step)
        results.append(_of_target(name, unit, rows, own))
    return results


def origin(estimates: pd.DataFrame, first: int, last: int, manifest: Manifest | None) -> str:
    """Which bundles made the estimates of that time, and whether the one of `manifest` is among them."""
    bundles = sorted(set(estimates["bundle_id"][estimates["time"].between(first, last)]))
    text = f"The estimates are from the bundle {', '.join(bundles)}."
    if manifest and manifest.id not in bundles:
        text += " The unit now has another: make sure that these are its records."
    return text


def _of_target(name: str, unit: UnitSettings, runs: pd.DataFrame, estimates: pd.DataFrame) -> TargetAudit:
    estimates = estimates.dropna(subset=list(KINDS.values())).drop_duplicates("time").sort_values("time")
    spans = [(run.start, run.end) for run in runs.itertuples()]
    parts = [estimates.iloc[slice(*estimates["time"].searchsorted([a + 1, b + unit.step]))] for a, b in spans]
    means = [_over_run(rows, unit.step, *span) for rows, span in zip(parts, spans, strict=True)]
    runs = runs.join(pd.DataFrame(means, runs.index, [*KINDS, "coverage"]))
    runs["trained_on"] = [rows["trained_on"].any() for rows in parts]
    configured = unit.spec().tag(name).uom
    uom = _uom(unit.label(name), pd.concat(parts), runs, configured)
    # Limits and a range in another unit say nothing about these records.
    criteria = Criteria.of(name, unit.targets[name]) if uom == configured else Criteria.in_uom(name, uom)
    paired = runs.dropna(subset=list(KINDS))
    levels = {
        kind: {
            level: found
            for level, rows in paired.groupby("level", sort=False)
            if (found := agreement(rows["value"].to_numpy(), rows[kind].to_numpy(), criteria, runs=True))
        }
        for kind in KINDS
    }
    correlations = {kind: correlation(paired["value"].to_numpy(), paired[kind].to_numpy()) for kind in KINDS}
    return TargetAudit(unit.label(name), uom, configured, criteria, runs, levels, correlations)


def _uom(label: str, estimates: pd.DataFrame, runs: pd.DataFrame, configured: str | None) -> str | None:
    """The records' own, as the configuration may have changed since."""
    uom, *others = list(estimates["uom"].dropna().unique()) or [configured]
    if others:
        raise UserError(
            f"The estimates of {label} are in {uom} for some runs and in {others[0]} for others. "
            "Audit those runs apart."
        )
    for heading in runs["stated_in"].unique():
        if kind_of(heading) and kind_of(uom) and kind_of(heading) != kind_of(uom):
            raise UserError(
                f"The runs are headed {heading!r}, but the estimates of {label} are in {uom}. "
                "Give the runs in that unit."
            )
    return uom


def _over_run(rows: pd.DataFrame, step: int, start: int, end: int) -> list[float]:
    """Each step counts for as long as it overlaps the run."""
    overlap = np.minimum(rows["time"], end) - np.maximum(rows["time"] - step, start)
    coverage = overlap.sum() / (end - start)
    enough = coverage >= MIN_COVERAGE
    return [
        *(np.average(rows[column], weights=overlap) if enough else np.nan for column in KINDS.values()),
        coverage,
    ]
