"""Decides when a step closes. Steps are numbered: step n covers ((n - 1) * step, n * step].

A step closes with the sample that completes it: every tag due in it has reported at or after its end.
Otherwise it closes `grace` after the unit's clock reached its end, by that clock or by ticks. The unit's
clock is the median of its fastest inputs' newest stamps, so no single tag can stall or hurry it.

The rule is defined sample by sample, and who is waited for changes only at ticks and when a tag is new.
Where a stream is cut into batches therefore changes nothing.
"""

from collections.abc import Sequence

import numpy as np

from softsensor.domain.samples import Bools, Ints
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import Stateful
from softsensor.engine.tags import Tags

NEVER = -(2**50)


class Clock(Stateful):
    SAVED = ("newest", "heard", "live", "newcomer", "elapsed", "timers")

    def __init__(self, spec: UnitSpec, tags: Tags, inputs: Sequence[str]) -> None:
        self._spec, self._tags = spec, tags
        companions = [name for target in spec.targets.values() for name in target.companions]
        self._inputs = [tags.column[name] for name in inputs]
        self._essential = self._inputs + [tags.column[name] for name in (*spec.targets, *companions)]
        self.newest: Ints = np.zeros(0, np.int64)  # stamp, by tag
        self.heard = np.zeros(0, np.int64)  # `elapsed` at its last sample, by tag
        self.live = np.zeros(0, bool)
        self.newcomer = np.zeros(0, np.int64)  # a stamp that a tag must pass before it votes, or NEVER
        self.elapsed = 0
        self.timers: list[list[int]] = []  # the time that the clock reached, and `elapsed` when it did
        self.review_tags()

    def review_tags(self, newcomer: int = NEVER) -> None:
        """Works out who is waited for and who keeps the clock. A tag that turns up in a running unit has
        no vote until it has reported a step after `newcomer`, so that stray tags cannot stop the clock."""
        tags, step = self._tags, self._spec.step
        added = len(tags) - len(self.newest)
        self.newest = np.append(self.newest, np.full(added, NEVER))
        self.heard = np.append(self.heard, np.full(added, self.elapsed))
        self.live = np.append(self.live, np.ones(added, bool))
        self.newcomer = np.append(self.newcomer, np.full(added, newcomer))
        live = self.live & [tag.role != "ignore" for tag in tags.specs]
        pace = np.maximum(np.where(tags.on_change, tags.max_age, tags.cadence), step)
        able = next(some for some in (live & (self.newcomer == NEVER), live, ~live) if some.any())
        self._voters = able & (pace == pace[able].min())
        if self._voters[self._inputs].sum() >= 3:
            self._voters &= np.isin(np.arange(len(tags)), self._inputs)
        self._quorum = (int(self._voters.sum()) + 1) // 2
        self._waited = live
        self._waited[self._essential] = True
        self._waited &= ~tags.on_change
        # A slow tag is not due until a cadence after its last sample.
        self._slack = np.where((tags.cadence > step) & ~self._voters, tags.cadence - 1, 0)

    def closable(self, newest: Ints, started: bool) -> int:
        """The last step that may close once the tags have reached these stamps."""
        reached = self._median(newest)
        complete = min(reached, int((newest + self._slack)[self._waited].min())) if started else NEVER
        return max(complete, reached - self._spec.grace) // self._spec.step

    def after(self, tag: Ints, time: Ints) -> Ints:
        """What `newest` would be after these samples."""
        newest = self.newest.copy()
        np.maximum.at(newest, tag, time)
        return newest

    def hear(self, tag: Ints, newest: Ints) -> None:
        self.newest = newest
        if self.elapsed:  # a backtest has no ticks
            self.heard[tag] = self.elapsed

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
        if not self._waited[voters].all():
            complete = np.minimum(complete, _reached(tag, level, before, voters, quorum, closed))
        return np.maximum(overdue, complete)

    def tick(self, elapsed: int) -> int:
        """The last step whose grace has run out."""
        self.elapsed += elapsed
        # Measured from the unit's last sample, so that its silence as a whole takes nobody's vote.
        live = self.heard >= self.heard.max() - self._tags.max_age - self._spec.grace
        proven = (self.newcomer > NEVER) & (self.newest >= self.newcomer + self._spec.step)
        if proven.any() or (live != self.live).any():
            self.live, self.newcomer[proven] = live, NEVER
            self.review_tags()
        reached = self._median(self.newest) // self._spec.step * self._spec.step
        expired = [time for time, since in self.timers if self.elapsed - since >= self._spec.grace]
        del self.timers[: len(expired)]
        if not self.timers or reached > self.timers[-1][0]:
            self.timers.append([reached, self.elapsed])
        return max(expired, default=NEVER) // self._spec.step

    @property
    def quiet(self) -> int:
        """The ticks since the unit's last sample."""
        return self.elapsed - int(self.heard.max())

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
