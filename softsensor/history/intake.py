"""One pass over a history's blocks: names their tags, surveys them and spools them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from softsensor.domain.durations import DAY
from softsensor.domain.errors import UserError
from softsensor.domain.samples import MAX_MAGNITUDE, MAX_TAGS
from softsensor.engine.tables.arrays import run_starts
from softsensor.history.blocks import Block
from softsensor.history.spool import Spool
from softsensor.history.survey import Survey, usual_spacing
from softsensor.history.tag_names import TagNames


class Intake:
    def __init__(
        self, blocks: Iterable[Block], configured: Mapping[str, str], missing: Callable[[str], list[float]]
    ) -> None:
        """`configured` gives the name for each known spelling, and `missing` the markers of each name."""
        self.spool = Spool()
        self.surveys: dict[str, Survey] = {}
        self.days: set[int] = set()  # those with a row, numbered from the epoch
        self.shuffled = False  # the rows are in no order, neither oldest nor newest first
        self.met_missing = False
        self._index: dict[str, int] = {}
        self._names, self._missing = TagNames(configured), missing
        for block in blocks:
            if block.table.size:
                self._take(block)

    def survey_of(self, spelling: str) -> Survey | None:
        name = self._names.tag(self._names.usual(spelling))
        return self.surveys.get(spelling) or self.surveys.get(name)

    def _name(self, spelling: str, siblings: Sequence[str]) -> str:
        self._names.add(spelling)
        name = self._names.tag(self._names.among(spelling, siblings))
        if name not in self._index:
            if len(self._index) == MAX_TAGS:
                raise UserError(f"The history has over {MAX_TAGS} tags. Export one unit's tags only.")
            self._index[name], self.surveys[name] = len(self._index), Survey()
        return name

    def _take(self, block: Block) -> None:
        names = [self._name(name, block.names) for name in block.names]
        time, table = block.time, block.table
        if (back := time[1:] < time[:-1]).any():
            self.shuffled |= 0.25 < back.mean() < 0.75
            order = np.argsort(time, kind="stable")
            time, table = time[order], table[:, order]
        days = time // DAY
        self.days.update(days[run_starts(days)].tolist())
        spacing, count = usual_spacing(time), table.size
        lows, highs = table.min(axis=1).tolist(), table.max(axis=1).tolist()
        for name, values, low, high in zip(names, table, lows, highs, strict=True):
            survey, missing = self.surveys[name], self._missing(name)
            if low > -MAX_MAGNITUDE and high < MAX_MAGNITUDE and not any(low <= m <= high for m in missing):
                survey.add(time, spacing, values, low, high)
                continue
            listed = np.isin(values, missing)
            self.met_missing |= bool(listed.any())
            bad = (abs(values) >= MAX_MAGNITUDE) | listed
            survey.rejected += int(bad.sum())
            values[bad] = np.nan
            good = ~np.isnan(values)
            count -= len(good) - int(good.sum())
            if len(kept := values[good]):
                survey.add(time[good], usual_spacing(time[good]), kept, kept.min(), kept.max())
        tags = np.array([self._index[name] for name in names], np.int32)
        self.spool.add(tags, time, table, block.source, count)
