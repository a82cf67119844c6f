"""Holds samples back until their step closes, and then hands them on once each, in the order of time."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softsensor.domain.durations import HOUR, format_duration, format_time
from softsensor.domain.samples import Floats, Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.clock import NEVER, Clock
from softsensor.engine.seen import Seen
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.state import Stateful
from softsensor.engine.tags import IGNORED, UNKNOWN, Tags

MAX_WAITING = 16_000_000  # samples; beyond it, steps close without the tags that hold them up
_MAX_CELLS = 4_000_000  # steps times tags that the clock looks at in one go
_NONE = np.zeros(0, np.intp), np.zeros(0, np.int64), np.zeros(0)
_LATEST = 253_000_000_000_000  # the calendar ends in 9999


@dataclass(frozen=True)
class Release:
    """New samples, by column. With them, steps (closed, through] close; none do where the two are equal."""

    samples: Samples
    closed: int
    through: int
    late: int  # how many of the first samples belong to steps that were closed already


class Intake(Stateful):
    SAVED = ("clock", "seen", "waiting", "closed_time", "refused_at")

    def __init__(self, spec: UnitSpec, tags: Tags, inputs: Sequence[str], alarms: Alarms) -> None:
        self._step, self._tags, self._alarms = spec.step, tags, alarms
        self.clock = Clock(spec, tags, inputs)
        self.seen = Seen()
        self.waiting: list[tuple[Ints, Ints, Floats]] = []
        self.closed_time = NEVER
        self.refused_at = NEVER
        self.dropped: Counter[str] = Counter()
        self._count, self._earliest = 0, _LATEST

    @property
    def closed(self) -> int:
        return NEVER if self.closed_time == NEVER else self.closed_time // self._step

    def load(self, saved: dict[str, Any]) -> None:
        super().load(saved)
        self.clock.review_tags()
        self._recount()

    def feed(self, samples: Samples) -> Iterator[Release]:
        columns = self._tags.resolve(samples.names)
        start = 0
        if (columns == UNKNOWN).any():
            rows = np.flatnonzero(columns[samples.tag] == UNKNOWN)
            for row in np.sort(rows[np.unique(samples.tag[rows], return_index=True)[1]]).tolist():
                yield from self._feed_known(columns, samples[start:row])
                start = row
                if not self._tags.take_on(samples.names[samples.tag[row]]):
                    break
                columns = columns.copy()
                columns[samples.tag[row]] = len(self._tags) - 1
                self.clock.review_tags(NEVER if self.closed == NEVER else int(samples.time[row]))
        yield from self._feed_known(columns, samples[start:])

    def tick(self, elapsed: int) -> Iterator[Release]:
        """Late samples do not wait for the next step."""
        through = max(self.clock.tick(elapsed), self.clock.closable(self.clock.newest, self.closed != NEVER))
        if self._would_close(through):
            yield from self._hand_on(through)
        elif self._earliest <= self.closed_time:
            yield from self._hand_on(self.closed)

    def close_through(self, time: int) -> Iterator[Release]:
        if self._would_close(time // self._step):
            yield from self._hand_on(time // self._step)

    def release(self, through: int, everything: bool = False) -> Release:
        closed, until = self.closed, _LATEST if everything else through * self._step
        samples = self._take_waiting(until)
        if count := len(samples):
            samples = self.seen.admit(samples)
            self.drop("repeated", count - len(samples))
        late = int(samples.time.searchsorted(self.closed_time, side="right"))
        if through > closed:
            self.closed_time = through * self._step
            self.seen.forget(self.closed_time - REVISION_SPAN)
            if self.closed_time > self.refused_at + HOUR:
                self._alarms.set("old_samples", False, self.refused_at + HOUR, "No more old samples come.")
        return Release(samples, closed, through, late)

    def _hand_on(self, through: int) -> Iterator[Release]:
        yield self.release(through)
        self.seen.compact()  # only now, so that no estimate waits for it

    def _take_waiting(self, until: int) -> Samples:
        """Those stamped up to then, in the order of arrival, as arrays of their own."""
        samples = Samples(self._tags.names, *map(np.concatenate, zip(_NONE, *self.waiting, strict=True)))
        ready = samples.time <= until
        count = int(np.count_nonzero(ready))
        in_front = ready[:count].all()  # as they are from a punctual source, which spares a copy
        later = samples[count:] if in_front else samples[~ready]
        self.waiting = [(later.tag.copy(), later.time.copy(), later.value.copy())] if len(later) else []
        self._recount()
        return samples[:count] if in_front else samples[ready]

    def _feed_known(self, columns: Ints, samples: Samples) -> Iterator[Release]:
        samples = Samples(self._tags.names, columns.take(samples.tag), samples.time, samples.value)
        if columns.min(initial=0) < 0:
            self.drop("too_many_tags", int((samples.tag == UNKNOWN).sum()))
            self.drop("ignored", int((samples.tag == IGNORED).sum()))
            samples = samples[samples.tag >= 0]
        first, last = (samples.time.min(), samples.time.max()) if len(samples) else (0, 0)
        if not -_LATEST // 5 < first <= last < _LATEST:
            possible = (samples.time > -_LATEST // 5) & (samples.time < _LATEST)
            self.drop("impossible_time", int((~possible).sum()))
            samples = samples[possible]
        most = _MAX_CELLS // len(self._tags)  # steps
        long = (int(last) - int(first)) // self._step > most
        while size := len(samples):
            while long and size > most and np.ptp(samples.time[:size]) // self._step > most:
                size //= 2
            taken = yield from self._advance(samples[:size])
            samples = samples[taken:]
        if self._count > MAX_WAITING:
            yield from self.close_through(int(np.median(np.concatenate([part[1] for part in self.waiting]))))

    def _advance(self, samples: Samples) -> Generator[Release, None, int]:
        """Takes samples as if they came one by one, and returns how many it took.

        Steps may close together unless a late sample came between them, since an estimate that closed
        before that sample must not see it.
        """
        tag, time, closed = samples.tag, samples.time, self.closed
        newest = self.clock.after(tag, time)
        through = self.clock.closable(newest, closed != NEVER)
        if not self._would_close(through, int(time.min())):
            self.clock.hear(tag, newest)
            self._wait(samples)
            return len(samples)
        if closed != NEVER and not self.clock.may_be_late(tag, time):
            stops, reached = [len(samples)], [through]
        else:
            progress = self.clock.progress(tag, time, closed)
            if closed == NEVER:
                progress[progress * self._step < np.minimum.accumulate(time).clip(max=self._earliest)] = NEVER
            closings = np.flatnonzero(np.diff(progress, prepend=closed) > 0)
            late = np.flatnonzero(time[1:] <= progress[:-1] * self._step) + 1
            before_late = np.searchsorted(closings, late) - 1
            cuts = closings[:1] if closed == NEVER else closings[[*before_late[before_late >= 0], -1]]
            stops, reached = (np.unique(cuts) + 1).tolist(), progress[np.unique(cuts)].tolist()
        for start, stop, through in zip([0, *stops], stops, reached, strict=False):
            part = samples[start:stop]
            self.clock.hear(
                part.tag, newest if len(part) == len(samples) else self.clock.after(part.tag, part.time)
            )
            self._wait(part)
            yield from self._hand_on(through)
        return stops[-1]

    def _would_close(self, through: int, earliest: int = _LATEST) -> bool:
        """The first step to close is one that holds a sample."""
        if self.closed == NEVER:
            return through * self._step >= min(earliest, self._earliest)
        return through > self.closed

    def _wait(self, samples: Samples) -> None:
        earliest = int(samples.time.min())
        if earliest < self.closed_time - REVISION_SPAN:
            old = samples.time < self.closed_time - REVISION_SPAN
            self._refuse(samples[old])
            samples = samples[~old]
            earliest = int(samples.time.min(initial=_LATEST))
        if len(samples):
            self.waiting.append((samples.tag, samples.time, self._tags.bounded(samples.tag, samples.value)))
            self._count, self._earliest = self._count + len(samples), min(self._earliest, earliest)

    def _refuse(self, old: Samples) -> None:
        self.drop("too_old", len(old))
        self.refused_at = self.closed_time
        message = (
            f"{old.names[old.tag[0]]} sent a sample stamped {format_time(old.time[0])}, more than "
            f"{format_duration(REVISION_SPAN)} behind the unit. Such samples are refused. Set the source's "
            "clock. To go through old data, use `softsensor backtest`, `run --replay` or another state_dir. "
            "If the unit itself is ahead, start once with `softsensor run CONFIG --reset UNIT`."
        )
        self._alarms.set("old_samples", True, self.closed_time, message)

    def _recount(self) -> None:
        self._count = sum(len(part[1]) for part in self.waiting)
        self._earliest = min((int(part[1].min()) for part in self.waiting), default=_LATEST)

    def drop(self, reason: str, count: int) -> None:
        if count:
            self.dropped[reason] += count
