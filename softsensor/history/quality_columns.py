"""Which columns give the quality of which values: a few repeating codes beside them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import dropwhile, takewhile

from softsensor.history import quality, words
from softsensor.history.head import Head
from softsensor.history.lone_codes import MOST_CODES
from softsensor.history.numbers import is_number


class Candidate:
    """What a column shows by itself, wherever it stands."""

    def __init__(self, head: Head, column: int, good: quality.Good) -> None:
        self.column, self.name, self.numeric = column, head.names[column], head.kinds[column] == "number"
        self.word = word = words.QUALITY.fullmatch(self.name)
        subject = word["subject"] if word else ""
        self.subject = "" if subject.casefold() in ("data", "opc", "数据") else subject.casefold()
        self.kind = re.sub(r"[\W\d_]", "", self.name.removeprefix(subject)).casefold()  # as "status"
        self.sure_word = bool(word and (word["validity"] or word["quality"]))  # "status" may be a signal

        cells = Counter(head.cells(column))
        few = len(cells) <= MOST_CODES * (3 if word else 1)
        self.codes = codes = frozenset(filter(None, map(quality.code, cells if few else ())))
        whole = not (self.numeric and any("." in code or "," in code for code in codes))
        self.coded = few and whole and not is_unit(head, column) and not words.REMARK.fullmatch(self.name)
        self.given = not codes.isdisjoint(map(quality.code, good or ()))
        self.known = any(quality.verdict(code, self.name, None) is not None for code in codes)
        self.says_good = not codes.isdisjoint(quality.SURELY_GOOD)
        self.short = not self.numeric and all(len(code) <= 2 and code != "no" for code in codes)
        filled = sum(count for cell, count in cells.items() if few and quality.code(cell))
        self.mostly_blank = few and 2 * filled < len(head.rows)
        self.flags_only = self.mostly_blank and not self.known  # good samples have no code
        self.mostly_one = len(codes) > 1 and 2 * max(cells.values()) > len(head.rows)
        by_codes = quality.is_opc(codes) or self.says_good or (self.given and not self.numeric)
        self.speaks_of_quality = self.coded and bool(word or by_codes)


def is_unit(head: Head, column: int, by_heading: bool = True) -> bool:
    if head.kinds[column] != "text":
        return False
    cells = {*head.cells(column)}
    named = by_heading and words.UNIT.fullmatch(head.names[column])
    return bool(named) or 2 * sum(bool(words.UOM.fullmatch(cell)) for cell in cells) > len(cells)


class QualityColumns:
    def __init__(
        self,
        head: Head,
        columns: Sequence[int],
        given: Mapping[int, str],
        good: quality.Good,
        values: Sequence[int] = (),
        spare: Sequence[int] = (),
    ) -> None:
        """A long table knows its `values`, and perhaps `spare` codes that count if no others do."""
        self._head, self._long, self._spread = head, bool(values), cache(head.spread)
        columns_free = (c for c in columns if c not in values and given.get(c, "quality") == "quality")
        free = [Candidate(head, column, good) for column in columns_free]
        self._coded = coded = [one for one in free if one.coded]
        self._numeric = {*values} or {
            c for c in columns if head.kinds[c] == "number" or words.VALUE.fullmatch(head.names[c])
        }
        self._tags = {name for column in columns for name in self._spellings(column)}
        self._headings = Counter(one.name for one in coded if one.name)
        # Those that follow a value, by what they would have in common if each tag had one.
        self._suffixes = {one.column: self._suffix(one) for one in coded if one.column - 1 in self._numeric}

        found = [one for one in free if one.column in given or (one.coded and self._is_check(one))]
        if not any(one.given for one in found):  # --good itself says that there is such a column
            matching = [one for one in coded if one.given and one.column in self._suffixes]
            found += matching if len(matching) == 1 else []
        found = found or [one for one in free if one.column in spare]
        places = {one.column for one in found}
        self.checks = self._assigned(found, values or [column for column in columns if column not in places])
        doubtful = [one.name for one in coded if one.mostly_one and self._may_be_check(one)]
        note = "If column {!r} says which samples are good, give its good code with --good."
        self.notes = [note.format(doubtful[0])] if doubtful and not self.checks else []

    def _spellings(self, column: int) -> set[str]:
        name = self._head.names[column].casefold()
        *stem, last = re.split(r"[-_. ](?=[^-_. ]+$)", plain := words.plain(name))
        return {name, plain, *(stem if words.VALUE.fullmatch(last) else ())}  # "NOx Value" is NOx too

    def _before(self, one: Candidate) -> str:
        return words.plain(self._head.names[one.column - 1])

    def _suffix(self, one: Candidate) -> str:
        rest = one.name.removeprefix(self._before(one))
        return one.kind if one.word else "" if one.short and rest == one.name else rest

    def _each(self, one: Candidate) -> bool:
        """Whether most tags have such a column."""
        alike = [*self._suffixes.values()].count(self._suffixes.get(one.column, "?"))
        return alike > 1 and 2 * alike >= len(self._numeric - self._suffixes.keys())

    def _one_code_for_all(self, one: Candidate) -> bool:
        """And others for faults. Setpoints have no number in common, and switches only 0 and 1."""
        alike = [
            other for other in self._coded if self._suffixes.get(other.column) == self._suffixes[one.column]
        ]
        faults = any(other.mostly_one and other.codes - {"0", "1"} for other in alike)
        return faults and any(all(code in other.codes for other in alike) for code in one.codes)

    def _is_check(self, one: Candidate) -> bool:
        alone = self._long or len(self._numeric - {one.column}) == 1  # it could speak of nothing else
        twin = self._headings[one.name] > 1
        each = twin or self._each(one)
        if one.word:
            # "Valve 1 status" may follow "Flow 1", but is not about it.
            own = self._long or twin or (each and self._before(one).casefold().startswith(one.subject))
            if one.subject and one.subject not in self._tags and not own:
                worded = (alone or each) and (one.known or one.short)
                return one.given or (quality.is_opc(one.codes) if one.numeric else worded)
            plain = one.given or one.known or one.short or one.sure_word
            return plain or self._long or twin or (each and (one.numeric or bool(one.subject)))
        if one.numeric:
            opc = quality.is_opc(one.codes) and (self._long or each or 1 < len(one.codes) <= 4)
            repeated = len(one.codes) <= 4 and self._each(one) and (twin or self._one_code_for_all(one))
            return opc or repeated or (one.given and (alone or each))
        if not one.codes:  # no flag was raised in the first rows, or a tag has no values yet
            flags = each and self._suffixes.get(one.column)
            return bool(flags) and not any(map(is_number, self._spread().cells(one.column)))
        beside = one.column in self._suffixes and (one.short or not one.mostly_blank)
        if one.given or one.says_good or (beside and each):
            return True
        if alone and not (beside or self._long or one.mostly_blank) and one.column + 1 in self._numeric:
            leading = self._head.tallies.get(one.column)
            return bool(leading and quality.names_a_fault(leading))
        tally = self._head.tallies.get(one.column) if beside and alone and not self._long else None
        if tally and tally.counts and not one.mostly_blank:
            return quality.is_quality(tally)
        return beside and alone and (one.short or one.known)

    def _may_be_check(self, one: Candidate) -> bool:
        if one.numeric:
            return bool(one.word and not one.subject) or self._each(one)
        return bool(one.word) or one.column in self._suffixes

    def _assigned(self, found: list[Candidate], values: Sequence[int]) -> dict[int, Candidate]:
        """A column speaks for the tag that it names, or else for those since the last such column."""
        checks: dict[int, Candidate] = {}
        places = sorted(one.column for one in found)
        numeric = [column for column in values if column in self._numeric]
        leading = places and numeric and places[0] < numeric[0] and places[-1] < numeric[-1]  # up to the next
        line = sorted({*values, *places}, reverse=not leading)
        found.sort(key=lambda one: (not one.given, not one.known, not one.word, one.mostly_blank))
        for one in found:
            named = [column for column in values if one.subject and one.subject in self._spellings(column)]
            near = takewhile(
                values.__contains__, dropwhile(places.__contains__, line[line.index(one.column) :])
            )
            for column in named or (values if self._long else near):
                checks.setdefault(column, one)
        return checks
