"""History from any source as samples in time order, under the configuration's names."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from softsensor.config.history import HistorySettings, remedy
from softsensor.config.unit import TagSettings, UnitSettings
from softsensor.domain.durations import DAY, SECOND
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.samples import Samples
from softsensor.engine.spec import UnitSpec
from softsensor.history.blocks import Block
from softsensor.history.files import Files
from softsensor.history.intake import Intake
from softsensor.history.layout import Column
from softsensor.history.markers import find_markers, marker_notes
from softsensor.history.repeats import repeat_notes
from softsensor.history.tag_names import folded
from softsensor.history.words import uom_in

_SHOWN_TAGS = 20
_OWN_CODES = remedy("If a quality column has codes of its own, give the good one", "good")


class History:
    """Samples that can be read any number of times, in bounded memory."""

    def __init__(self, intake: Intake, files: Files, notes: Sequence[str], markers: Sequence[float]) -> None:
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
        self.columns = [*_as_read(files.columns.values(), intake)]
        self.uoms = {name: files.uoms.get(name) or uom_in(name) for name in tags}
        self._spool, self._days = intake.spool, sorted(intake.days)
        self.days = len(self._days)  # with a row
        # The spool also numbers the tags without a good sample, which are not among the names.
        self._renumbered = np.cumsum([name in tags for name in intake.surveys], dtype=np.int32) - 1

    def chunks(self) -> Iterator[Samples]:
        """Good samples by time and tag, each once. The samples of one time share a chunk."""
        complete = len(self._renumbered) == len(self.names)
        for chunk in self._spool.chunks(self.names):
            yield chunk if complete else replace(chunk, tag=self._renumbered[chunk.tag])

    def rejections(self) -> list[str]:
        """A line about the rejected cells, if there are any."""
        worst = sorted(self.rejected.items(), key=lambda item: -item[1])
        counts = ", ".join(f"{name!r}: {count:,}" for name, count in worst[:_SHOWN_TAGS])
        hidden = len(worst) - _SHOWN_TAGS
        more = f", and some in {hidden} more tags, which inspect lists" if hidden > 0 else ""
        return [f"Rejected cells: {counts}{more}."] if worst else []

    def time_after(self, share: float) -> int:
        """The time by which that share of the history has passed. Days without a row do not count."""
        first, last = (bisect_left(self._days, t // DAY) * DAY + t % DAY for t in (self.first, self.last))
        day, rest = divmod(int(first + share * (last - first)), DAY)
        return self._days[day] * DAY + rest

    def find(self, word: str) -> str:
        """The tag of that name, or else the only one that has the word in its name."""
        wanted = re.escape(folded(word))
        patterns = [rf"^{wanted}$", rf"^{wanted}\s*[(\[]", rf"(?<![a-z]){wanted}(?![a-z\d])"]
        patterns += [wanted] * (len(word) > 2)  # STACKNOXPPM has NOx in it, but COAL has no CO
        for pattern in patterns if word not in (*self.names, *self.rejected) else ():
            found = [n for n in self.names if any(re.search(pattern, folded(t)) for t in (n, _spaced(n)))]
            if len(found) > 1:
                some = " or ".join(map(repr, found[:6]))
                raise UserError(f"{word!r} could be {some}. Give the whole name.")
            if found:
                return found[0]
        return self.names[self.index(word)]

    def index(self, name: str) -> int:
        """A tag's place in `names`, in any letter case."""
        if name in self.names:
            return self.names.index(name)
        if folded(name) in (known := list(map(folded, self.names))):
            return known.index(folded(name))
        if name in self.rejected:
            raise UserError(
                f"All {self.rejected[name]} cells of the tag {name!r} were rejected. Export it again."
            )
        some = ", ".join(self.names[:12]) + (", ..." if len(self.names) > 12 else "")
        hint = did_you_mean(name, self.names) or f" Its tags are {some}."
        raise UserError(f"The history has no samples of the tag {name!r}.{hint}")


def _spaced(name: str) -> str:
    """StackCO has the word CO."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name)


def _as_read(columns: Iterable[Column], intake: Intake) -> Iterator[Column]:
    """Only a whole pass shows that a column has no number. Without a heading or a cell it is none at all."""
    for column in columns:
        survey = intake.survey_of(column.detail) if column.role == "tag" else None
        if column.role != "tag" or (survey and survey.count):
            yield column
        elif column.heading or (survey and survey.rejected):
            yield replace(column, role="remark", detail="no good number")


def open_history(paths: Sequence[Path], unit: UnitSettings, stored: Iterable[Block] = ()) -> History:
    """A unit's history files, joined with the `stored` blocks of a database."""
    history = open_files(paths, unit.history, unit.timezone, unit.declared, stored, unit.spec())
    return with_tags(history, unit.expected)


def with_tags(history: History, names: Iterable[str]) -> History:
    """Refuses one that lacks any of them."""
    for name in names:
        if (found := history.names[history.index(name)]) != name:
            raise UserError(
                f"The history has {found!r}, but no {name!r}, and the configuration has both. "
                "If they are one tag, spell them alike."
            )
    return history


def open_files(
    paths: Sequence[Path],
    settings: HistorySettings,
    timezone: str,
    declared: Mapping[str, TagSettings] | None = None,
    stored: Iterable[Block] = (),
    spec: UnitSpec | None = None,
) -> History:
    """Without `declared` tags the files are only being looked at, and may do without times."""
    configured = {
        spelling: name for name, tag in (declared or {}).items() for spelling in (name, *tag.source)
    }
    spellings = {spelling.casefold() for spelling in configured}
    files = Files(paths, settings, timezone, spellings, need_times=declared is not None)
    intake = Intake(chain(files.blocks(), stored), configured, lambda _: settings.missing or [])
    unmatched = [*files.unmatched()]
    if settings.missing and not intake.met_missing:
        unmatched.append("--missing: no cell holds such a number.")
    if unmatched and not declared:  # a configuration also serves other files than these
        raise UserError(unmatched[0])
    markers = find_markers(intake.surveys, spec)
    notes = list(marker_notes(markers, intake.surveys, left_out=settings.missing is None))
    taken = list(markers) if settings.missing is None else []
    if taken:  # only a whole pass shows them, so leaving them out takes a second
        intake = Intake(
            chain(files.blocks(), stored), configured, lambda name: [m for m in taken if name in markers[m]]
        )
    repeats = [*repeat_notes(intake.spool, list(intake.surveys), timezone, strict=not settings.repeats)]
    if settings.repeats and not repeats:
        repeats.append("--repeats has no effect, as no samples with one tag and time disagree.")
    notes += [*repeats, *unmatched, *files.idle_options()]
    lost = [name for name, survey in intake.surveys.items() if survey.rejected and not survey.count]
    if (lost := [name for name in lost if name not in files.worded]) and files.codes:
        notes.append(f"No cell of {lost[0]!r} counts. {_OWN_CODES}")
    if garbled := [name for name in intake.surveys if "\ufffd" in name]:
        notes.append(
            f"The name {garbled[0]!r} has unreadable letters, so several tags may pass for one. "
            + remedy("Give the files' encoding", "encoding")
        )
    if not any(survey.count for survey in intake.surveys.values()):
        hint = [_OWN_CODES] if any(survey.rejected for survey in intake.surveys.values()) else []
        source = ", ".join(map(str, paths)) or "The history"
        raise UserError(
            " ".join(
                [f"{source}: no row has both a time and a number. Check the export.", *files.notes, *hint]
            )
        )
    return History(intake, files, files.notes + notes, taken)
