"""History from any source as samples in time order, under the configuration's names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from softsensor.config.history import HistorySettings, remedy
from softsensor.config.unit import TagSettings, UnitSettings
from softsensor.domain.durations import SECOND
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.samples import Samples
from softsensor.history.blocks import Block, Files
from softsensor.history.intake import Intake, folded
from softsensor.history.markers import find_markers, marker_notes


class History:
    """Samples that can be read any number of times, in bounded memory."""

    def __init__(self, intake: Intake, notes: Sequence[str], markers: Sequence[float]) -> None:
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
        # The spool also numbers the tags without a good sample, which are not among the names.
        self._renumbered = np.cumsum([name in tags for name in intake.surveys], dtype=np.int32) - 1

    def chunks(self) -> Iterator[Samples]:
        """Good samples by time and tag, each once. The samples of one time share a chunk."""
        complete = len(self._renumbered) == len(self.names)
        for chunk in self._spool.chunks(self.names):
            yield chunk if complete else replace(chunk, tag=self._renumbered[chunk.tag])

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
    spellings = {spelling.casefold() for spelling in configured}
    files = Files(paths, settings, timezone, spellings, need_times=declared is not None)
    intake = Intake(chain(files.blocks(), stored), configured, lambda _: settings.missing or [])
    markers = find_markers(intake.surveys)
    notes = list(marker_notes(markers, intake.surveys, left_out=settings.missing is None))
    taken = list(markers) if settings.missing is None else []
    if taken:  # only a whole pass shows them, so leaving them out takes a second
        intake = Intake(
            chain(files.blocks(), stored), configured, lambda name: [m for m in taken if name in markers[m]]
        )
    if intake.repeats:
        notes.append(
            f"{intake.repeats} row(s) repeat an earlier row's time with other values; the first is kept. "
            "If the clock was set back from summer time, give --timezone (the unit's timezone)."
        )
    if garbled := [name for name in intake.surveys if "\ufffd" in name]:
        notes.append(
            f"The name {garbled[0]!r} has unreadable letters, so several tags may pass for one. "
            + remedy("Give the files' encoding", "encoding")
        )
    if not any(survey.count for survey in intake.surveys.values()):
        source = ", ".join(map(str, paths)) or "The history"
        raise UserError(
            " ".join([f"{source}: no row has both a time and a number. Check the export.", *files.notes])
        )
    return History(intake, files.notes + notes, taken)
