"""The codes beside the only tag of a table. Its first rows cannot tell a quality from a shift or a mode."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa

from softsensor.history.delimited import BLANKS
from softsensor.history.numbers import is_number, tidy
from softsensor.history.sheets import Sheet

MOST_CODES = 12


@dataclass
class Tally:
    """Of a column of text, in the rows that have a number beside it."""

    counts: Counter[str] = field(default_factory=Counter)
    values: dict[str, set[str]] = field(default_factory=dict)  # by code: a few of those numbers

    def rests_under(self, code: str) -> bool:
        """The tag has one number throughout, as a failed sensor does."""
        return self.counts[code] > 2 and len(self.values[code]) == 1


def tallies(sheet: Sheet, skip: int, width: int, columns: dict[int, int]) -> dict[int, Tally]:
    """Of the whole sheet, in one pass. Each column of text is given with its numbers. Those with more than a
    few codes are left out."""
    found = {column: Tally() for column in columns}
    for piece in sheet.pieces(skip, width, [*{*columns, *columns.values()}], None):
        for column, tally in [*found.items()]:
            codes, values = (
                piece.table.column(own).cast(pa.string()).fill_null("") for own in (column, columns[column])
            )
            table = pa.table({"code": codes, "value": values}).group_by("code", use_threads=False)
            groups = table.aggregate([("value", "count"), ("value", "min"), ("value", "max")])
            for group in groups[: 10 * MOST_CODES].to_pylist():
                ends = {group["value_min"], group["value_max"]}
                if (code := tidy(group["code"])) not in BLANKS and (
                    len(ends) > 1 or any(map(is_number, ends))
                ):
                    tally.counts[code] += group["value_count"]
                    tally.values[code] = {*sorted(tally.values.get(code, set()) | ends)[:2]}
            if len(tally.counts) > MOST_CODES:
                del found[column]
        if not found:
            break
    return found
