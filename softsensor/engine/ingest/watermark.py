"""Decides when a step closes.

A step closes with the sample that completes it: every tag due in it has reported at or after its end.
Otherwise it closes `grace` after the watermark reached its end, by the watermark or by ticks. The watermark
is the median of the fastest inputs' newest stamps, so no single tag can stall or hurry it.

A flag that reports on change never shows that it is up to date, so with one a complete step waits a second.

The rule is defined sample by sample, and who is waited for changes only at ticks and when a tag is new.
Where a stream is cut into batches therefore changes nothing.
"""

from collections.abc import Sequence

import numpy as np

from softsensor.domain.durations import SECOND
from softsensor.domain.samples import Bools, Ints
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.values import NEVER


class Watermark:
    def __init__(self, spec: UnitSpec, tags: Tags, inputs: Sequence[str], state: schema.Watermark) -> None:
        self._spec, self._tags, self._state = spec, tags, state
        self._standing: tuple[int, int] | None = None  # `_median` and `_all_in`, from a tick until news comes
        companions = [name for target in spec.targets.values() for name in target.companions]
        self._inputs = [tags.column[name] for name in inputs]
        self._flag_wait = min(SECOND, spec.grace) * any(spec.tag(name).on_change for name in companions)
        analysers = [name for name, target in spec.targets.items() if target.analyser]
        self._essential = self._inputs + [tags.column[name] for name in (*analysers, *companions)]
        self._unmeasured = [tags.column[name] for name in spec.targets if name not in analysers]
        self.review_tags()

    def review_tags(self, newcomer: int = NEVER) -> None:
        """Works out who is waited for and who sets the watermark. A tag that turns up in a running unit has
        no vote until it has reported a step after `newcomer`, so that stray tags cannot hold it back."""
        tags, step, state = self._tags, self._spec.step, self._state
        added, self._standing = len(tags) - len(state.newest), None
        state.newest = np.append(state.newest, np.full(added, NEVER))
        state.heard = np.append(state.heard, np.full(added, state.elapsed))
        state.live = np.append(state.live, np.ones(added, bool))
        state.newcomer = np.append(state.newcomer, np.full(added, newcomer))
        live = state.live & [tag.role != "ignore" for tag in tags.specs]
        live[self._unmeasured] = False
        pace = np.maximum(np.where(tags.on_change, tags.max_age, tags.cadence), step)
        able = next(some for some in (live & (state.newcomer == NEVER), live, ~live) if some.any())
        self._voters = able & (pace == pace[able].min())
        if self._voters[self._inputs].sum() >= 3:
            self._voters &= np.isin(np.arange(len(tags)), self._inputs)
        self._quorum = (int(self._voters.sum()) + 1) // 2
        self._waited = live
        self._waited[self._essential] = True
        self._waited &= ~tags.on_change
        # A slow tag is not due until a cadence after its last sample.
        self._slack = np.where((tags.cadence > step) & ~self._voters, tags.cadence - 1, 0)

    def closable(self, started: bool, tag: Ints, time: Ints) -> int:
        """The last step that may close after these samples."""
        newest = self.newest.copy()
        np.maximum.at(newest, tag, time)
        return self._closable(started, self._median(newest), self._all_in(newest))

    def hear(self, tag: Ints, time: Ints) -> None:
        np.maximum.at(self._state.newest, tag, time)
        self._state.heard[tag], self._standing = self._state.elapsed, None

    def may_be_late(self, tag: Ints, time: Ints) -> bool:
        """False only if none of the samples can follow the closing of its step within this batch."""
        if time[0] < self.newest.max() or (time[1:] < time[:-1]).any():
            return True
        overtakable = ~self._waited | (self._slack > 0)
        return bool(overtakable.any() and (time[overtakable[tag]] % self._spec.step == 0).any())

    def progress(self, tag: Ints, time: Ints, closed: int) -> Ints:
        """The last closed step after each of the samples. The very first step always waits for its grace,
        as the unit's tags are not all known yet."""
        step, grace = self._spec.step, self._spec.grace
        voters, quorum = self._voters, self._quorum
        overdue = _reached(tag, (time - grace) // step, (self.newest - grace) // step, voters, quorum, closed)
        if closed == NEVER:
            return overdue
        level, before = (time + self._slack[tag]) // step, (self.newest + self._slack) // step
        complete = _reached(tag, level, before, self._waited, int(self._waited.sum()), closed)
        if self._flag_wait or not self._waited[voters].all():
            level, before = (time - self._flag_wait) // step, (self.newest - self._flag_wait) // step
            complete = np.minimum(complete, _reached(tag, level, before, voters, quorum, closed))
        return np.maximum(overdue, complete)

    def tick(self, elapsed: int, started: bool) -> int:
        """The last step that may close now."""
        state, step, grace = self._state, self._spec.step, self._spec.grace
        state.elapsed += elapsed
        if self._standing is None:
            self._review_votes()
            self._standing = self._median(state.newest), self._all_in(state.newest)
        (median, all_in), expired = self._standing, self._waited_for(grace)
        if self._flag_wait and started:
            expired = max(expired, min(self._waited_for(self._flag_wait), all_in))
        state.reached = {end: since for end, since in state.reached.items() if state.elapsed - since < grace}
        reached = median // step * step
        if not state.reached or reached > max(state.reached):
            state.reached[reached] = state.elapsed
        return max(expired // step, self._closable(started, median, all_in))

    @property
    def newest(self) -> Ints:
        """Each tag's newest stamp."""
        return self._state.newest

    @property
    def quiet(self) -> int:
        """The ticks since the unit's last sample."""
        return self._state.elapsed - int(self._state.heard.max())

    def _review_votes(self) -> None:
        state = self._state
        # Measured from the unit's last sample, so that its silence as a whole takes nobody's vote.
        live = state.heard >= state.heard.max() - self._tags.max_age - self._spec.grace
        proven = (state.newcomer > NEVER) & (state.newest >= state.newcomer + self._spec.step)
        if (proven | (live != state.live)).any():
            state.live, state.newcomer[proven] = live, NEVER
            self.review_tags()

    def _closable(self, started: bool, median: int, all_in: int) -> int:
        complete = min(median - self._flag_wait, all_in) if started else NEVER
        return max(complete, median - self._spec.grace) // self._spec.step

    def _waited_for(self, wait: int) -> int:
        """The latest end of a step that the watermark reached at least so long ago."""
        state = self._state
        return max(
            (end for end, since in state.reached.items() if state.elapsed - since >= wait), default=NEVER
        )

    def _all_in(self, newest: Ints) -> int:
        """The time up to which every tag that is due has reported."""
        return int((newest + self._slack)[self._waited].min())

    def _median(self, newest: Ints) -> int:
        return int(np.sort(newest[self._voters])[-self._quorum])


def _reached(tag: Ints, level: Ints, before: Ints, members: Bools, needed: int, floor: int) -> Ints:
    """After each sample, the highest level that `needed` of the member tags have reached, or `floor`."""
    end = len(tag)
    rows = np.flatnonzero(members[tag] & (level > floor))
    earlier = np.flatnonzero(members & (before > floor))
    tag, level = np.append(earlier, tag[rows]), np.append(before[earlier], level[rows])
    levels = np.unique(level[np.diff(level, prepend=floor) != 0])
    first = np.full((len(levels), len(members)), end)  # where each tag first reaches each level
    place = np.searchsorted(levels, level) * len(members) + tag
    np.minimum.at(first.reshape(-1), place, np.append(np.zeros_like(earlier), rows))
    first = np.minimum.accumulate(first[::-1, members])[::-1]
    reached = np.full(end + 1, floor)
    np.maximum.at(reached, np.partition(first, needed - 1, axis=1)[:, needed - 1], levels)
    return np.maximum.accumulate(reached[:end])
