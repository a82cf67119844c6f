"""The report as a printable page."""

from collections.abc import Iterator
from pathlib import Path

from softsensor.evaluation.agreement import INDICATIVE
from softsensor.evaluation.page import Block, Heading, Notice, Tile, write_page
from softsensor.reporting import tables, wording
from softsensor.reporting.basis_tables import basis
from softsensor.reporting.calendar import calendar
from softsensor.reporting.core.results import Report, Target
from softsensor.reporting.wording import counted, number, share, when

_LISTED_DAYS, _LISTED_PERIODS = 62, 150  # beyond these, only the workbook has them one by one


def write(report: Report, path: Path) -> None:
    blocks: list[Block] = []
    for own in sorted(report.targets.values(), key=lambda own: own.compliant is not False):
        blocks.append(
            Notice(wording.findings(own))
            if own.compliant is False or own.exceedances
            else wording.findings(own)
        )
    blocks += [*map(Notice, wording.cautions(report)), *tables.head(report)]
    for target in report.targets.values():
        blocks += _of_target(target, report)
    blocks += [
        Heading("What it rests on"),
        *basis(report),
        *tables.signature(report),
        INDICATIVE,
    ]
    subtitle = f"{when(report.start)} to {when(report.until)}, {report.timezone}. Rules: {report.preset}."
    write_page(path, f"Emissions of {report.unit}, {report.span}", subtitle, blocks)


def _of_target(target: Target, report: Report) -> Iterator[Block]:
    yield Heading(target.label + (f" ({target.uom})" if target.uom else ""))
    if not target.periods.get(target.period):
        yield "There are no records of this time."
        return
    yield [*_tiles(target)]
    if target.rules:
        yield tables.rules(target, report)
    if target.summary_60_7:
        yield [*tables.summary_60_7(target)]
    yield calendar(target)
    yield tables.exceedances(target) if target.exceedances else "Exceedances: none."
    yield tables.outages(target) if target.outages else "Outages: none."
    if len(target.months) > 1:
        yield tables.subtotals("Month", target.months, target)
    if len(target.days) <= _LISTED_DAYS:
        yield tables.subtotals("Day", target.days, target)
    if len(target.periods[target.period]) <= _LISTED_PERIODS:
        yield tables.periods(target)


def _tiles(own: Target) -> Iterator[Tile]:
    yield Tile(
        "Verdict",
        "none" if own.compliant is None else own.compliant,
        counted(len(own.exceedances), "exceedance"),
    )
    yield Tile("Operating time", f"{number(own.operating_hours)} h", f"{number(own.off_hours)} h off")
    lost = f"{number(own.substituted_hours)} h substituted, {number(own.invalid_hours)} h invalid"
    yield Tile("Availability", share(own.availability), lost)
    yield Tile(f"Mean of valid {own.period} periods", number(own.mean), f"highest {number(own.highest)}")
    if own.mass_kg is not None:
        whole, measured, substituted = tables.masses(own, own)
        parts = f"{measured} measured, {substituted} substituted"
        yield Tile(f"Mass emitted, {own.mass_uom or 'kg'}", whole, parts)
