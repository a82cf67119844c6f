"""The tables of the printable page."""

from collections.abc import Iterator, Sequence
from math import fsum

from softsensor.engine.permit import KG_A_POUND
from softsensor.evaluation.tables import ABSENT, Cell, Table
from softsensor.reporting.core.results import Report, Subtotals, Target, Totals
from softsensor.reporting.wording import allowed, number, share, stretch, time_near, when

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
            stretch(own.start, own.end),
            f"{number(own.value, own.limit)} (+{number(float(f'{own.excess:.3g}'))})",
            f"{number(own.limit)} {own.uom or ''} ({own.period.replace('_', ' ')})",
            "valid" if own.valid else f"not valid: {own.reason}",
            time_near(own.warned, own.start) if own.warned else "no",
            own.note or own.category,
        ]
        for own in target.exceedances
    ]
    return listing("Exceedances", ["time", "value", "limit", "validity", "warned", "note or cause"], rows, 6)


def outages(target: Target) -> Table:
    rows = [
        [
            stretch(own.start, own.end),
            f"{own.category}: {own.cause}",
            stretch(own.alarm_raised, own.alarm_cleared, own.start) if own.alarm_raised else ABSENT,
            own.note,
            *(number(own.lost_hours), number(own.substituted_hours)),
        ]
        for own in target.outages
    ]
    note = f"Lost hours are those of the {target.period} periods that are not valid. A short mark loses none."
    return listing("Outages", ["time", "cause", "alarm", "note", "lost, h", "substituted, h"], rows, 4, note)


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


def listing(
    title: str, columns: list[str], rows: Sequence[Sequence[Cell]], words: int, note: str = ""
) -> Table:
    if len(rows) > _MOST_ROWS:
        title = f"{title}: the first {_MOST_ROWS} of {len(rows):,}, which are all in the workbook"
    return Table(title, columns, rows[:_MOST_ROWS], note, words)


def _uncertain(value: float | None, uncertainty: float | None) -> str:
    return f"{number(value)} ± {number(float(f'{uncertainty:.2g}'))}" if uncertainty else number(value)
