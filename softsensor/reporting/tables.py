"""The tables of the printable page."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import fsum

from softsensor.engine.permit import KG_A_POUND
from softsensor.evaluation.tables import ABSENT, Cell, Table
from softsensor.reporting.core.results import Report, Subtotals, Target, Totals
from softsensor.reporting.wording import allowed, number, share, when

_MOST_ROWS = 500
_US_HEAD = "Company", "Address", "Monitor make and model", "Last certification or audit"
_AFTER = {
    "eu-waste": "After 2010/75/EU, Annex VI, Part 8, and Article 46(6).",
    "eu-combustion": "After 2010/75/EU, Annex V, Part 4.",
    "us-quarter-hours": "With both shares under their bounds, 40 CFR 60.7(d) asks only for the summary.",
}


def head(report: Report) -> Iterator[Table]:
    """The US form keeps the lines that are not configured, to be filled in by pen."""
    lines = (dict.fromkeys(_US_HEAD, "") if report.preset == "us-quarter-hours" else {}) | report.head
    if lines:
        yield Table("Installation", ["", ""], [*lines.items()], words=2)


def signature(report: Report) -> Iterator[Table]:
    if report.preset == "us-quarter-hours":
        lines = (
            "Changes of the monitor, process or controls since the last report",
            "Name",
            "Title",
            "Date",
            "Signature",
        )
        yield Table("Certification", ["", ""], [(line, "") for line in lines], words=2)


def rules(target: Target, report: Report) -> Table:
    rows: list[list[Cell]] = []
    for own in target.rules:
        text = (
            own.text + f", in {own.span}" * (own.span != report.span) + f": {allowed(own)}" * bool(own.bound)
        )
        met = "not judged" if own.met is None else own.met if own.decides else "yes" if own.met else "no"
        rows.append([text, number(own.found, own.allowed) if own.bound else "", met])
    note = f"Only valid periods count. {_AFTER.get(report.preset, '')}"
    if report.preset.startswith("eu-") and target.counted_since:
        note += f" The year is counted from its first record, of {when(target.counted_since)}."
    return Table("Rules", ["rule", "found", "met"], rows, note)


def summary_60_7(target: Target) -> Iterator[Table]:
    for kind in ("excess emissions", "monitor downtime"):
        lines = {own.category: own.hours for own in target.summary_60_7 if own.of == kind}
        lines["total"] = fsum(lines.values())
        whole = target.operating_hours
        rows = [
            [name, number(hours), share(hours / whole if whole else None)] for name, hours in lines.items()
        ]
        yield Table(f"40 CFR 60.7(d): {kind}", ["cause", "hours", "of operating time"], rows)


def exceedances(target: Target) -> Table:
    rows = [
        [
            _stretch(own.start, own.end),
            f"{number(own.value, own.limit)} (+{number(float(f'{own.excess:.3g}'))})",
            f"{number(own.limit)} {own.uom if own.uom != target.uom else ''} ({own.period.replace('_', ' ')})",
            "valid" if own.valid else f"not valid: {own.reason}",
            _time_near(own.warned, own.start) if own.warned else "no",
            own.note or own.category,
        ]
        for own in target.exceedances
    ]
    return _listing("Exceedances", ["time", "value", "limit", "validity", "warned", "note or cause"], rows, 6)


def outages(target: Target) -> Table:
    rows = [
        [
            _stretch(own.start, own.end),
            f"{own.category}: {own.cause}",
            _stretch(own.alarm_raised, own.alarm_cleared, own.start) if own.alarm_raised else ABSENT,
            own.note,
            *(number(own.lost_hours), number(own.substituted_hours)),
        ]
        for own in target.outages
    ]
    note = f"Lost hours are those of the {target.period} periods that are not valid. A short mark loses none."
    return _listing("Outages", ["time", "cause", "alarm", "note", "lost, h", "substituted, h"], rows, 4, note)


def masses(own: Totals, target: Target) -> tuple[str, str, str]:
    """All, measured and substituted, in the permit's unit."""
    kg = KG_A_POUND if target.mass_uom == "lb" else 1
    masses = own.mass_kg, own.measured_kg, own.substituted_kg, own.substituted_kg_uncertainty
    whole, measured, substituted, uncertainty = (mass and mass / kg for mass in masses)
    return number(whole), number(measured), _uncertain(substituted, uncertainty)


def subtotals(part: str, lines: Sequence[Subtotals], target: Target) -> Table:
    columns = [part.lower(), "operating, h", "availability", "mean", "highest", "exceedances"]
    rows: list[list[Cell]] = [
        [
            own.name,
            number(own.operating_hours),
            share(own.availability),
            number(own.mean),
            number(own.highest),
            own.exceedances,
        ]
        for own in lines
    ]
    if target.mass_kg is not None:
        columns += [f"{kind}, {target.mass_uom or 'kg'}" for kind in ("measured", "substituted")]
        rows = [[*row, *masses(own, target)[1:]] for row, own in zip(rows, lines, strict=True)]
    return Table(
        f"{part} by {part.lower()}", columns, rows, f"Means are of the valid periods of {target.period}."
    )


def periods(target: Target) -> Table:
    rows = [
        [
            when(own.start).replace(" ", "\N{NO-BREAK SPACE}"),
            own.state,
            own.reason or "",
            number(own.value),
            _uncertain(own.substitute, own.uncertainty),
            share(own.coverage),
        ]
        for own in target.periods[target.period]
    ]
    columns = ["start", "state", "why not valid", "readings' mean", "substitute", "covered"]
    note = "A substitute has the model's estimates in the gaps, with their 90 % interval."
    return Table(f"Periods of {target.period}", columns, rows, note, words=3)


def basis(report: Report) -> Iterator[Table | str]:
    targets = report.targets.values()
    marks = [
        [
            f"{own.id}: {target.label} {own.declared}",
            _stretch(own.start, own.until),
            own.reason,
            f"{own.who}, {when(own.when)}",
            f"{own.undone_by}, {when(own.undone)}" if own.undone else "",
        ]
        for target in targets
        for own in target.marks
    ]
    yield (
        _listing("Marks", ["mark", "time", "reason", "made", "undone"], marks, 5) if marks else "Marks: none."
    )
    adjustments = [
        [
            f"{own.id}: {target.label} {own.kind}",
            _stretch(own.start, own.until),
            own.reason,
            f"{own.who}, {when(own.when)}",
            f"{own.value:g}",
        ]
        for target in targets
        for own in target.adjustments
    ]
    title, columns = "Factors and lab results", ["entry", "time", "reason", "made", "value"]
    yield _listing(title, columns, adjustments, 4) if adjustments else f"{title}: none."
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
    yield _listing("Revised averages", columns, revisions, 3) if revisions else "Revised averages: none."
    models = [[own.bundle_id, when(own.start), when(own.until)] for own in report.models]
    yield _listing("Models", ["bundle", "from", "until"], models, 3) if models else "Models: none on record."


def _listing(
    title: str, columns: list[str], rows: Sequence[Sequence[Cell]], words: int, note: str = ""
) -> Table:
    if len(rows) > _MOST_ROWS:
        title = f"{title}: the first {_MOST_ROWS} of {len(rows):,}, which are all in the workbook"
    return Table(title, columns, rows[:_MOST_ROWS], note, words)


def _stretch(start: datetime, end: datetime | None, near: datetime | None = None) -> str:
    """With the offsets, where the clocks change within it."""
    first = _time_near(start, near) if near else when(start)
    if end is None:
        return f"from {first}"
    last = (
        "24:00"
        if f"{end:%H:%M}" == "00:00" and (end - timedelta(minutes=1)).date() == start.date()
        else _time_near(end, start)
    )
    if start.utcoffset() != end.utcoffset():
        return f"{first} {start:%z} to {last} {end:%z}"
    return f"{first} to {last}"


def _time_near(moment: datetime, other: datetime) -> str:
    return f"{moment:%H:%M}" if moment.date() == other.date() else when(moment)


def _uncertain(value: float | None, uncertainty: float | None) -> str:
    return f"{number(value)} ± {number(float(f'{uncertainty:.2g}'))}" if uncertainty else number(value)


def _stood(value: float | None, valid: bool) -> str:
    return number(value) if valid else f"{number(value)}, not valid"
