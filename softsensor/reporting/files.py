"""The report's three files. The same report gives the same bytes."""

from pathlib import Path

import msgspec

from softsensor.reporting import page
from softsensor.reporting.core.results import Report
from softsensor.reporting.workbook import workbook

NAMES = PAGE, WORKBOOK, JSON = "report.html", "report.xlsx", "report.json"


def write_report(report: Report, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # First, as a spreadsheet program that has it open locks it, and the three must not disagree.
    (folder / WORKBOOK).write_bytes(workbook(report))
    (folder / JSON).write_bytes(msgspec.json.format(msgspec.json.encode(report), indent=1) + b"\n")
    page.write(report, folder / PAGE)
