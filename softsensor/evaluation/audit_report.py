"""An audit as tables and a page."""

from collections.abc import Iterator
from pathlib import Path

from softsensor.domain.durations import to_datetime
from softsensor.evaluation import plots
from softsensor.evaluation.agreement import INDICATIVE, agreement_table, correlation_text
from softsensor.evaluation.audit import KINDS, MIN_COVERAGE, TargetAudit
from softsensor.evaluation.audit_verdict import ACCURACY, CORRELATION, PRECISION, bias, outcomes, verdict
from softsensor.evaluation.page import Block, Heading, write_page
from softsensor.evaluation.summary import local, titled
from softsensor.evaluation.tables import Cell, Table, apart, exact, figure


def tables(result: TargetAudit) -> Iterator[Table]:
    label, mid = titled(result.label, result.uom), result.mid_level
    tests = [outcomes(result, kind) for kind in KINDS]
    rows: list[list[Cell]] = [
        ["relative accuracy, at every level", *(each[ACCURACY] for each in tests)],
        ["F-test, at every level", *(each[PRECISION] for each in tests)],
        ["correlation over all runs", *map(correlation_text, result.correlations.values())],
        ["correlation of at least 0.8", *(each[CORRELATION] for each in tests)],
        [f"bias, at the level {mid!r}", *(bias(result, kind) for kind in KINDS)],
    ]
    note = "Corrected estimates have learned from the analyser, and decide. Uncorrected ones stand alone."
    yield Table(f"{label}: tests on {len(result.paired)} runs", ["", *KINDS], rows, note)
    note = (
        "A difference is reference minus estimate. Only reading low counts as bias, and calls for the factor."
    )
    for kind, by_level in result.levels.items():
        if by_level:
            yield agreement_table(f"{label}: {kind} estimates", by_level, note, bias_at=mid)


def write_report(
    page: Path, unit: str, runs_file: str, timezone: str, origin: str, results: list[TargetAudit]
) -> None:
    subtitle = f"Against the runs of {runs_file}, in the manner of EPA PS-16. Times are {timezone}."
    blocks = [block for result in results for block in _blocks(result, timezone)]
    write_page(page, f"Audit of {unit}", subtitle, [verdict(results), f"{origin} {INDICATIVE}", *blocks])


def _blocks(result: TargetAudit, timezone: str) -> Iterator[Block]:
    tests, *statistics = tables(result)
    runs = result.runs.sort_values("start")
    yield Heading(titled(result.label, result.uom))
    pairs = {kind: (runs["value"].to_numpy(), runs[kind].to_numpy()) for kind in KINDS}
    x_title, y_title = titled("reference", result.uom), titled("estimate", result.uom)
    yield [tests, plots.parity("Estimate against reference", pairs, x_title=x_title, y_title=y_title)]
    yield statistics
    series = {"reference": runs["value"].tolist()} | {kind: runs[kind].tolist() for kind in KINDS}
    yield plots.lines("Run by run", range(1, len(runs) + 1), series, x_title="run", y_title=result.uom)
    rows = [
        [
            *(
                f"{number}, {run.level}",
                *(local(to_datetime(time), timezone) for time in (run.start, run.end)),
            ),
            *(exact(run.value), figure(run.corrected), figure(run.uncorrected)),
            f"{apart(100 * run.coverage, 100 * MIN_COVERAGE, 2)[0]} %",
        ]
        for number, run in enumerate(runs.itertuples(), 1)
    ]
    yield Table("Runs", ["run, level", "start", "end", "reference", *KINDS, "covered"], rows, words=3)
