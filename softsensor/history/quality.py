"""Which codes of a quality column mark a good sample."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from softsensor.config.history import remedy
from softsensor.domain.errors import UserError
from softsensor.domain.samples import Bools
from softsensor.history import words
from softsensor.history.lone_codes import Tally
from softsensor.history.numbers import distinct

Good = Sequence[float | str] | None  # the configured codes

SURELY_GOOD = ("good", "valid", "gültig")  # whatever the column is called
_GOOD = re.compile(r"good|ok|valid|normal|measured|calculated|gut|gültig|正常|有效|정상")
_BAD = re.compile(r"bad|invalid|uncertain|ungültig|substitut|(?<!de|no)(?<!no.)(fault|fail|error)|无效|故障")
_SERVICE = re.compile(r"cal|maint|span|zero|purg|blow.?back|check|test|offline")
_STOPPED = re.compile(r"off$|stop|idle|stand|shut|down|aus$|still")
_ANSWERS = dict.fromkeys(("true", "yes", "y", "ja", "wahr"), True) | {"false": False}
_OPC_GOOD = range(192, 220)  # OPC DA. Elsewhere 0 is good as often as bad.
_OPC_OTHERS = (*range(36), *range(64, 92))
_OPC_UA_NOT_GOOD = 1 << 30


def code(cell: str | float) -> str:
    """192.0 and 0xC0 are 192, and {ok} is ok."""
    text = normalize("NFKC", str(cell)).strip("{}[]() ").casefold()
    return (
        str(int(text, 16))
        if re.fullmatch(r"0x[\da-f]{1,16}", text)
        else re.sub(r"^(-?\d+)[.,]0*$", r"\1", text)
    )


def is_opc(codes: Iterable[str]) -> bool:
    found = {int(text) if text.isdecimal() else -1 for text in codes}
    return 192 in found and found <= {*_OPC_OTHERS, 192, 216}


def verdict(text: str, heading: str, good: Good) -> bool | None:
    """None for a code that is good in some systems and bad in others."""
    given = [*map(code, good or ())]
    if text in given:
        return True
    quality = words.QUALITY.fullmatch(heading)
    validity = bool(quality and quality["validity"])
    if text.isdecimal():
        if any(map(str.isdecimal, given)) or int(text) >= _OPC_UA_NOT_GOOD:
            return False
        return text == "1" if validity else int(text) in _OPC_GOOD or None
    if text in _ANSWERS:  # they say nothing under "Soot blowing", and the opposite under "Flag"
        return _ANSWERS[text] if validity or (quality and "flag" not in heading.casefold()) else None
    return False if _BAD.search(text) else bool(_GOOD.match(text)) or None


def is_quality(tally: Tally) -> bool:
    """For the codes beside a lone tag, under a heading that says nothing. Shifts take turns, and a mode
    names no fault and leaves the tag moving."""
    (usual, count), *others = tally.counts.most_common()
    verdicts = {text: verdict(code(text), "", None) for text in tally.counts}
    sure = any(
        good is False or (good and not code(text).startswith("normal")) for text, good in verdicts.items()
    )
    if sure or any(_SERVICE.match(code(text)) for text, _ in others):
        return True
    if not tally.rests_under(usual) and any(
        tally.rests_under(text) and not _STOPPED.match(code(text)) for text, _ in others
    ):
        return True
    if all(len(code(text)) <= 2 and code(text) != "no" for text in tally.counts):
        return count > 0.7 * tally.counts.total()
    return not others and bool(verdicts[usual])


def names_a_fault(tally: Tally) -> bool:
    """Among other codes. Before a lone tag nothing less will do, as names of plants stand there too."""
    return {verdict(code(text), "", None) is False for text in tally.counts} == {True, False}


class Codes:
    """Those of one kind of column, in all files. One unknown code may pass for good, but not two."""

    def __init__(self, good: Good) -> None:
        self._good = good
        self.seen: dict[str, bool | None] = {}
        self._trusted: set[str] = set()  # unknown, and taken for good

    def meet(self, heading: str, codes: Iterable[str]) -> None:
        self.seen |= {text: verdict(text, heading, self._good) for text in codes if text}

    def good_rows(self, column: pa.ChunkedArray, heading: str, flags_only: bool, label: str) -> Bools:
        """A blank cell raises no doubt. With `flags_only` good samples have one, so any code is bad."""
        cells, rows = distinct(column)
        codes = [*map(code, cells)]
        if not flags_only:
            self.meet(heading, codes)
        unknown = {text for text, good in self.seen.items() if good is None}
        settled = flags_only or self._good or any(self.seen.values())
        if not flags_only and (self._trusted if settled else len(unknown) > 1):
            listed = ", ".join(repr(text.upper()) for text in sorted(self.seen)[:6])
            raise UserError(
                f"{label}: column {heading!r} seems to give the quality of samples, "
                f"with codes such as {listed}. "
                + remedy("Give the code of a good sample", "good")
                + f" If it does not, say --column {heading + '=remark'!r} or =tag."
            )
        trusted = set() if settled else unknown
        self._trusted |= trusted
        good = [not text or text in trusted or verdict(text, heading, self._good) is True for text in codes]
        return np.array(good, bool)[rows]
