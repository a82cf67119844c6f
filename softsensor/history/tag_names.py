"""Which tag a column is. Letter case does not tell tags apart, unless one table or the settings have both."""

import unicodedata
from collections.abc import Mapping, Sequence


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class TagNames:
    def __init__(self, configured: Mapping[str, str]) -> None:
        """`configured` gives the tag's name for each known spelling."""
        self.configured = configured
        self._usual = {folded(spelling): spelling for spelling in configured}

    def add(self, spelling: str) -> None:
        """Of a tag that is not configured, the first spelling becomes the usual one."""
        self._usual.setdefault(folded(spelling), spelling)

    def usual(self, spelling: str) -> str:
        return self._usual.get(folded(spelling), spelling)

    def among(self, spelling: str, siblings: Sequence[str]) -> str:
        """What a column counts as, beside the other columns of its table."""
        usual = self.usual(spelling)
        return spelling if spelling in self.configured or usual in siblings else usual

    def tag(self, spelling: str) -> str:
        return self.configured.get(spelling, spelling)
