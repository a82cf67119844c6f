"""History from any source as samples in time order, under the configuration's names."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from softsensor.config.history import HistorySettings
from softsensor.config.unit import TagSettings, UnitSettings
from softsensor.domain.durations import SECOND
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.samples import MAX_MAGNITUDE, MAX_TAGS, Samples
from softsensor.history.blocks import Block, Files
from softsensor.history.spool import Spool
from softsensor.history.survey import Survey, usual_spacing


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


class _Intake:
    """One pass over the blocks: names their tags, surveys them and spools them."""

    def __init__(
        self, blocks: Iterable[Block], configured: Mapping[str, str], missing: Mapping[str, Sequence[float]]
    ) -> None:
        self.spool = Spool()
        self.surveys: dict[str, Survey] = {}
        self.repeats = 0
        self.shuffled = False
        self._index: dict[str, int] = {}
        self._configured, self._missing = configured, missing
        self._spellings = {_folded(spelling): spelling for spelling in configured}
        for block in blocks:
            if len(block.time):
                self._take(block)

    def _name(self, spelling: str, siblings: Sequence[str]) -> str:
        """Letter case does not tell tags apart, unless one file or the configuration has both."""
        usual = self._spellings.setdefault(_folded(spelling), spelling)
        if spelling in self._configured or (usual != spelling and usual in siblings):
            usual = spelling
        name = self._configured.get(usual, usual)
        if name not in self._index:
            if len(self._index) == MAX_TAGS:
                raise UserError(f"The history has over {MAX_TAGS} tags. Export one unit's tags only.")
            self._index[name], self.surveys[name] = len(self._index), Survey()
        return name

    def _take(self, block: Block) -> None:
        names = [self._name(name, block.names) for name in block.names]
        time, table = block.time, block.table
        if (back := np.diff(time) < 0).any():
            self.shuffled |= 0.25 < back.mean() < 0.75
            order = np.argsort(time, kind="stable")
            time, table = time[order], table[:, order]
        again = np.flatnonzero(time[1:] == time[:-1])
        self.repeats += int((abs(table[:, again] - table[:, again + 1]) > 0).any(axis=0).sum())
        spacing = usual_spacing(time)
        lows, highs = table.min(axis=1).tolist(), table.max(axis=1).tolist()
        for name, values, low, high in zip(names, table, lows, highs, strict=True):
            survey, missing = self.surveys[name], self._missing[name]
            if low > -MAX_MAGNITUDE and high < MAX_MAGNITUDE and not any(low <= m <= high for m in missing):
                survey.add(time, spacing, values, low, high)
                continue
            bad = (abs(values) >= MAX_MAGNITUDE) | np.isin(values, missing)
            survey.rejected += int(bad.sum())
            values[bad] = np.nan
            good = ~np.isnan(values)
            if len(kept := values[good]):
                survey.add(time[good], usual_spacing(time[good]), kept, kept.min(), kept.max())
        self.spool.add(np.array([self._index[name] for name in names], np.int32), time, table)

    def markers(self) -> dict[str, list[float]]:
        """A tag that is always -200 may be a setting, unless -200 is a marker in another."""
        found = {name: survey.markers() for name, survey in self.surveys.items()}
        proven = {
            value for name, values in found.items() if self.surveys[name].high > -np.inf for value in values
        }
        return {name: kept for name, values in found.items() if (kept := sorted(proven.intersection(values)))}


class History:
    """Samples that can be read any number of times, in bounded memory."""

    def __init__(self, intake: _Intake, notes: Sequence[str], markers: Sequence[float]) -> None:
        tags = {name: survey for name, survey in intake.surveys.items() if survey.count}
        self.names = tuple(tags)
        self.first = int(min(survey.first for survey in tags.values()))
        self.last = int(max(survey.last for survey in tags.values()))
        cadences = {name: survey.cadence(intake.shuffled) for name, survey in tags.items()}
        slowest = max(filter(None, cadences.values()), default=SECOND)
        self.cadences = {name: cadence or slowest for name, cadence in cadences.items()}
        self.rejected = {name: survey.rejected for name, survey in intake.surveys.items() if survey.rejected}
        self.notes = list(notes)  # what the user should know about the reading
        self.markers = list(markers)  # numbers that were taken for "missing" unasked
        self._spool = intake.spool
        self._renumbered = np.cumsum([name in tags for name in intake.surveys], dtype=np.int32) - 1

    def chunks(self) -> Iterator[Samples]:
        """Good samples by time and tag, each once. The samples of one time share a chunk."""
        for chunk in self._spool.chunks(self.names):
            complete = len(self._renumbered) == len(self.names)
            yield (
                chunk
                if complete
                else Samples(self.names, self._renumbered[chunk.tag], chunk.time, chunk.value)
            )

    def index(self, name: str) -> int:
        """A tag's place in `names`, in any letter case."""
        if name in self.names:
            return self.names.index(name)
        if _folded(name) in (folded := [_folded(known) for known in self.names]):
            return folded.index(_folded(name))
        if name in self.rejected:
            raise UserError(
                f"All {self.rejected[name]} cells of the tag {name!r} were rejected. Export it again."
            )
        some = ", ".join(self.names[:12]) + (", ..." if len(self.names) > 12 else "")
        hint = did_you_mean(name, self.names) or f" Its tags are {some}."
        raise UserError(f"The history has no samples of the tag {name!r}.{hint}")


def open_history(paths: Sequence[Path], unit: UnitSettings, stored: Iterable[Block] = ()) -> History:
    """A unit's history files, joined with the `stored` blocks of a database."""
    history = open_files(paths, unit.history, unit.timezone, unit.declared, stored)
    for name, tag in unit.declared.items():
        if tag.role != "ignore":
            history.index(name)
    return history


def open_files(
    paths: Sequence[Path],
    settings: HistorySettings,
    timezone: str,
    declared: Mapping[str, TagSettings] | None = None,
    stored: Iterable[Block] = (),
) -> History:
    """Without `declared` tags the files are only being looked at, and may do without times."""
    configured = {
        spelling: name for name, tag in (declared or {}).items() for spelling in (name, *tag.source)
    }
    files = Files(paths, settings, timezone, {name.casefold() for name in configured}, declared is not None)
    missing: dict[str, list[float]] = defaultdict(lambda: settings.missing or [])
    intake = _Intake(chain(files.blocks(), stored), configured, missing)
    markers = intake.markers()
    notes = list(_marker_notes(markers, intake.surveys, left_out=settings.missing is None))
    if markers and settings.missing is None:
        intake = _Intake(chain(files.blocks(), stored), configured, defaultdict(list, markers))
    if intake.repeats:
        notes.append(
            f"{intake.repeats} row(s) repeat an earlier row's time with other values; the first is kept. "
            "If the clock was set back from summer time, give --timezone (the unit's timezone)."
        )
    if not any(survey.count for survey in intake.surveys.values()):
        source = ", ".join(map(str, paths)) or "The history"
        raise UserError(
            " ".join([f"{source}: no row has both a time and a number. Check the export.", *files.notes])
        )
    taken = (
        sorted({value for values in markers.values() for value in values}) if settings.missing is None else []
    )
    return History(intake, files.notes + notes, taken)


def _marker_notes(
    markers: Mapping[str, list[float]], surveys: Mapping[str, Survey], left_out: bool
) -> Iterator[str]:
    for value in sorted({value for values in markers.values() for value in values}):
        names = [name for name, values in markers.items() if value in values]
        count = sum(surveys[name].suspects[value] for name in names)
        tags = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        yield f'{value:.10g} looks like a marker for "missing" in {count} cell(s) of {tags}. ' + (
            f"They are left out. Confirm with --missing {value:.10g}, or keep them with --missing none "
            f"(missing = [{value:.10g}] or [] under the unit's history in a configuration)."
            if left_out
            else "They are kept, as it is not listed as missing."
        )
