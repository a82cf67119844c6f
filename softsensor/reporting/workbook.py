"""The report as a workbook: a sheet for each list, with the names of report.json as headings."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from io import BytesIO
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple
from xlsxwriter import Workbook

from softsensor.domain.records import Rolling
from softsensor.evaluation.agreement import INDICATIVE
from softsensor.reporting.core import results
from softsensor.reporting.core.results import Report, Target, Totals

_Rows = Iterable[Sequence[Any]]
_LISTS: dict[str, tuple[type[Struct], Callable[[Target], Sequence[Struct]]]] = {
    "Rules": (results.Rule, lambda own: own.rules),
    "60.7 summary": (results.Share, lambda own: own.summary_60_7),
    "Exceedances": (results.Exceedance, lambda own: own.exceedances),
    "Outages": (results.Outage, lambda own: own.outages),
    "Months": (results.Subtotals, lambda own: own.months),
    "Days": (results.Subtotals, lambda own: own.days),
    "Revisions": (results.Revision, lambda own: own.revisions),
    "Marks": (results.MarkLine, lambda own: own.marks),
    "Factors and lab results": (results.Adjustment, lambda own: own.adjustments),
}
_SUMMARY = "label", "uom", "period", "compliant", *Totals.__struct_fields__, "off_hours", "unrecorded_hours"
_WIDE = {"text", "cause", "note", "reason", "category"}
_EPOCH, _DAY = datetime(1899, 12, 30), timedelta(1)  # noqa: DTZ001  (a spreadsheet's times have no zone)


def workbook(report: Report) -> bytes:
    file = BytesIO()
    with Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        book.set_properties({"created": report.until})  # not the present, so that the bytes repeat
        sheets, targets = _Sheets(book), report.targets
        sheets.add("Summary", ["", *targets], _summary(report))
        for title, (kind, of) in _LISTS.items():
            rows = [(name, *astuple(own)) for name, target in targets.items() for own in of(target)]
            if rows or kind is not results.Share:
                sheets.add(title, ["target", *kind.__struct_fields__], rows)
        sheets.add("Models", results.Model.__struct_fields__, map(astuple, report.models))
        for number, (name, target) in enumerate(targets.items(), 1):
            title = f"{number} {re.sub(r'[^0-9A-Za-z]+', ' ', name)[:20].strip()}"
            for period, periods in target.periods.items():
                sheets.add_series(f"{title} {period}", results.Period, periods)
            if target.rolling:
                sheets.add_series(f"{title} rolling", Rolling, target.rolling)
    return file.getvalue()


def _summary(report: Report) -> _Rows:
    yield from ((key, *(getattr(own, key) for own in report.targets.values())) for key in _SUMMARY)
    yield "exceedances", *(len(own.exceedances) for own in report.targets.values())
    yield ()
    yield from (
        (key, getattr(report, key)) for key in ("unit", "span", "start", "until", "timezone", "preset")
    )
    yield from report.head.items()
    yield (INDICATIVE,)


class _Sheets:
    def __init__(self, book: Workbook) -> None:
        self._book, self._bold = book, book.add_format({"bold": True})
        self._time = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})

    def add_series(self, title: str, kind: type[Struct], items: Sequence[Struct]) -> None:
        """The offset tells apart the two hours that share a time. Empty columns are left out."""
        columns = dict(zip(kind.__struct_fields__, zip(*map(astuple, items), strict=True), strict=False))
        columns = {name: own for name, own in columns.items() if name != "end" and own.count(None) < len(own)}
        starts = next(iter(columns.values()), ())
        columns["utc_offset"] = tuple(start.utcoffset().total_seconds() / 3600 for start in starts)
        self.add(title, [*columns], zip(*columns.values(), strict=True))

    def add(self, title: str, headings: Sequence[str], rows: _Rows) -> None:
        sheet = self._book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        for column, heading in enumerate(headings):
            sheet.set_column(
                column, column, 45 if heading in _WIDE else max(len(heading) + 2, 17) if heading else 28
            )
            self._write_text(sheet, 0, column, heading, self._bold)
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells):
                if type(cell) is float or type(cell) is int:
                    sheet.write_number(row, column, cell)
                elif type(cell) is datetime:
                    sheet.write_number(row, column, (cell.replace(tzinfo=None) - _EPOCH) / _DAY, self._time)
                elif type(cell) is bool:
                    sheet.write_boolean(row, column, cell)
                elif cell:
                    self._write_text(sheet, row, column, cell)

    def _write_text(self, sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
        """Never as a formula, a link or a number."""
        if text.startswith("<r>"):  # xlsxwriter would take it for the XML of rich text, and not escape it
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
        else:
            sheet.write_string(row, column, text, *style)
