"""Estimates against a stack test's reference runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from softsensor.bundle.manifest import Manifest
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import to_datetime
from softsensor.evaluation import plots
from softsensor.evaluation.agreement import (
    INDICATIVE,
    Agreement,
    Criteria,
    agreement,
    agreement_table,
    correlated,
    correlation,
)
from softsensor.evaluation.page import Block, Heading, Notice, write_page
from softsensor.evaluation.summary import local, titled
from softsensor.evaluation.tables import Cell, Table, percent

KINDS = {"corrected": "value", "uncorrected": "uncorrected"}
_KINDS_NOTE = "Corrected estimates have learned from the analyser; uncorrected ones stand alone."
MIN_COVERAGE = 0.75  # of a run, by estimates
RUNS_A_LEVEL, LEVELS = 9, 3  # of a full PS-16 test


@dataclass(frozen=True)
class TargetAudit:
    label: str
    uom: str | None
    criteria: Criteria
    runs: pd.DataFrame  # with `coverage` and a column for each of KINDS, NaN where too little is covered
    levels: dict[str, dict[str, Agreement]]  # by kind, then load level
    correlations: dict[str, float | None]  # by kind, over all levels

    @property
    def paired(self) -> pd.DataFrame:
        return self.runs.dropna(subset=list(KINDS))


def audit(
    unit: UnitSettings, runs: pd.DataFrame, estimates: pd.DataFrame, manifest: Manifest | None = None
) -> list[TargetAudit]:
    """`runs` has start, end, target, value and level. `manifest` is of the unit's present bundle."""
    results = []
    for name, rows in runs.groupby("target", sort=False):
        own, target = estimates[estimates["target"] == name], unit.targets[name]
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
    means = [_over_run(estimates, unit.step, run.start, run.end) for run in runs.itertuples()]
    runs = runs.join(pd.DataFrame(means, runs.index, [*KINDS, "coverage"]))
    paired, criteria = runs.dropna(subset=list(KINDS)), Criteria.of(name, unit.targets[name])
    levels = {
        kind: {
            level: found
            for level, rows in paired.groupby("level", sort=False)
            if (found := agreement(rows["value"].to_numpy(), rows[kind].to_numpy(), criteria, runs=True))
        }
        for kind in KINDS
    }
    correlations = {kind: correlation(paired["value"].to_numpy(), paired[kind].to_numpy()) for kind in KINDS}
    return TargetAudit(unit.label(name), unit.spec().tag(name).uom, criteria, runs, levels, correlations)


def _over_run(estimates: pd.DataFrame, step: int, start: int, end: int) -> list[float]:
    """Each step counts for as long as it overlaps the run."""
    rows = estimates.iloc[slice(*estimates["time"].searchsorted([start + 1, end + step]))]
    overlap = np.minimum(rows["time"], end) - np.maximum(rows["time"] - step, start)
    coverage = overlap.sum() / (end - start)
    enough = coverage >= MIN_COVERAGE
    return [
        *(np.average(rows[column], weights=overlap) if enough else np.nan for column in KINDS.values()),
        coverage,
    ]


def cautions(result: TargetAudit) -> Iterator[str]:
    if left_out := len(result.runs) - len(result.paired):
        yield f"{left_out} of {len(result.runs)} runs are left out, as estimates cover under 75 % of each."
    if len(sheets := result.runs["sheet"].unique()) > 1:
        yield f"The runs are from the sheets {', '.join(map(repr, sheets))}."
    counts = result.paired["level"].value_counts()
    if (counts >= RUNS_A_LEVEL).sum() < LEVELS:
        yield f"A full PS-16 test has {RUNS_A_LEVEL} runs at each of {LEVELS} load levels. This has fewer."
    if lone := [repr(level) for level in result.runs["level"].unique() if counts.get(level, 0) < 2]:
        yield (
            f"{len(lone)} level(s), such as {lone[0]}, have under two runs with estimates, so no test passes "
            "at every level. Give the runs of one level the same name for it."
        )
    corrected = result.levels["corrected"].values()
    if any(abs(one.difference) > one.confidence and not one.waived for one in corrected):
        yield (
            "The corrected estimates are biased, and they follow the analyser. Give this file to "
            "`softsensor reference`: it finds the analyser's factor, and applies it on request."
        )
    if result.criteria.per_ppm is None:
        yield "PS-16 is milder below 100 ppm, but the level in ppm is unknown. Set the target's uom."


def _passes(levels: dict[str, Agreement], count: int, test: str, waivable: bool = True) -> bool | str | None:
    """Of the `count` levels, one that is too small to judge leaves a pass open."""
    verdicts = [getattr(one, test) for one in levels.values() if not (waivable and one.waived)]
    verdicts += [None] * (count - len(levels))
    if levels and not verdicts:
        return "waived"
    return False if False in verdicts else None if None in verdicts or not verdicts else True


def tables(result: TargetAudit) -> Iterator[Table]:
    label = titled(result.label, result.uom)
    levels, correlations = result.levels.values(), result.correlations
    count = result.runs["level"].nunique()
    verdicts: list[list[Cell]] = [
        [
            "relative accuracy, at every level",
            *(_passes(each, count, "accurate", waivable=False) for each in levels),
        ],
        ["bias test, at every level", *(_passes(each, count, "unbiased") for each in levels)],
        ["F-test, at every level", *(_passes(each, count, "precise") for each in levels)],
        ["correlation over all runs", *correlations.values()],
        ["correlation of at least 0.8", *map(correlated, correlations.values())],
    ]
    yield Table(f"{label}: verdicts on {len(result.paired)} runs", ["", *KINDS], verdicts, _KINDS_NOTE)
    note = "A difference is reference minus estimate. Only reading low counts as bias."
    for kind, by_level in result.levels.items():
        if by_level:
            yield agreement_table(f"{label}: {kind} estimates", by_level, note, with_correlation=False)


def write_report(
    page: Path, unit: str, runs_file: str, timezone: str, origin: str, results: list[TargetAudit]
) -> None:
    subtitle = f"Against the runs of {runs_file}, in the manner of EPA PS-16. Times are {timezone}."
    blocks = [block for result in results for block in _blocks(result, timezone)]
    write_page(page, f"Audit of {unit}", subtitle, [INDICATIVE, Notice(origin), *blocks])


def _blocks(result: TargetAudit, timezone: str) -> Iterator[Block]:
    verdicts, *statistics = tables(result)
    runs = result.runs.sort_values("start")
    yield Heading(titled(result.label, result.uom))
    yield from map(Notice, cautions(result))
    pairs = {kind: (runs["value"].to_numpy(), runs[kind].to_numpy()) for kind in KINDS}
    yield [
        verdicts,
        plots.parity("Estimate against reference", pairs, x_title="reference", y_title="estimate"),
    ]
    yield statistics
    series = {"reference": runs["value"].tolist()} | {kind: runs[kind].tolist() for kind in KINDS}
    yield plots.lines("Run by run", range(1, len(runs) + 1), series, x_title="run", y_title=result.uom)
    rows = [
        [
            *(
                str(number),
                run.level,
                local(to_datetime(run.start), timezone),
                local(to_datetime(run.end), timezone),
            ),
            *(run.value, run.corrected, run.uncorrected, percent(run.coverage, 0)),
        ]
        for number, run in enumerate(runs.itertuples(), 1)
    ]
    yield Table("Runs", ["run", "level", "start", "end", "reference", *KINDS, "covered"], rows, words=4)
