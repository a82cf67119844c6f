"""The page's account of what the report rests on."""

from collections.abc import Iterator

from softsensor.evaluation.tables import Cell, Table
from softsensor.reporting.core.results import Report
from softsensor.reporting.tables import listing
from softsensor.reporting.wording import number, stretch, when


def basis(report: Report) -> Iterator[Table | str]:
    targets = report.targets.values()
    marks = [
        [
            f"{own.id}: {target.label} {own.declared}",
            stretch(own.start, own.until),
            own.reason,
            f"{own.who}, {when(own.when)}",
            f"{own.undone_by}, {when(own.undone)}" if own.undone else "",
        ]
        for target in targets
        for own in target.marks
    ]
    yield (
        listing("Marks", ["mark", "time", "reason", "made", "undone"], marks, 5) if marks else "Marks: none."
    )
    adjustments = [
        [
            f"{own.id}: {target.label} {own.kind}",
            stretch(own.start, own.until),
            own.reason,
            f"{own.who}, {when(own.when)}",
            f"{own.value:g}",
        ]
        for target in targets
        for own in target.adjustments
    ]
    title, columns = "Factors and lab results", ["entry", "time", "reason", "made", "value"]
    yield listing(title, columns, adjustments, 4) if adjustments else f"{title}: none."
    revisions: list[list[Cell]] = [
        [
            target.label,
            when(own.start),
            own.period,
            own.revision,
            _stood(own.first_value, own.first_valid),
            _stood(own.value, own.valid),
        ]
        for target in targets
        for own in target.revisions
    ]
    columns = ["gas", "start", "period", "revision", "first", "now"]
    yield listing("Revised averages", columns, revisions, 3) if revisions else "Revised averages: none."
    models = [[own.bundle_id, when(own.start), when(own.until)] for own in report.models]
    yield listing("Models", ["bundle", "from", "until"], models, 3) if models else "Models: none on record."


def _stood(value: float | None, valid: bool) -> str:
    return number(value) if valid else f"{number(value)}, not valid"
