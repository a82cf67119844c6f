"""Holds samples back until their step closes, and then hands them on once each, in the order of time."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence

import numpy as np

from softsensor.domain.durations import HOUR, format_duration, format_time
from softsensor.domain.samples import Ints, Samples
from softsensor.engine.alarms import Alarms
from softsensor.engine.ingest import deduplication
from softsensor.engine.ingest.plausibility import Plausibility
from softsensor.engine.ingest.tags import IGNORED, UNKNOWN, Tags
from softsensor.engine.ingest.watermark import Watermark
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.values import NEVER, Value

MAX_WAITING = 16_000_000  # samples; beyond it, steps close without the tags that hold them up
_MAX_CELLS = 4_000_000  # steps times tags that the watermark looks at in one go
_LATEST = 253_000_000_000_000  # the calendar ends in 9999


class Release(Value, frozen=True):
    """New samples, by column. With them, steps (closed, through] close; none do where the two are equal."""

    samples: Samples
    closed: int
    through: int
    late: int  # how many of the first samples belong to steps that were closed already


class Ingest:
    def __init__(
        self, spec: UnitSpec, tags: Tags, inputs: Sequence[str], state: schema.Ingest, alarms: Alarms
    ) -> None:
        self._step, self._tags, self._state, self._alarms = spec.step, tags, state, alarms
        self.watermark = Watermark(spec, tags, inputs, state.watermark)
        self.dropped: Counter[str] = Counter()
        self._plausibility = Plausibility(spec, tags, state.extremes, self.dropped)
        self._count, self._earliest = 0, _LATEST
        self._recount()

    @property
    def closed(self) -> int:
        """The last closed step."""
        return NEVER if self._state.closed_time == NEVER else self._state.closed_time // self._step

    @property
    def stalled(self) -> int:
        """The ticks since a step closed, or since the last sample if that is longer."""
        return max(self._state.watermark.elapsed - self._state.closed_after, self.watermark.quiet)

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
                columns[samples.tag[row]] = len(self._tags) - 1
                self.watermark.review_tags(NEVER if self.closed == NEVER else int(samples.time[row]))
        yield from self._feed_known(columns, samples[start:])

    def tick(self, elapsed: int) -> Iterator[Release]:
        """Late samples do not wait for the next step."""
        through = self.watermark.tick(elapsed, started=self.closed != NEVER)
        if self._would_close(through):
            yield self.release(through)
        elif self._earliest <= self._state.closed_time:
            yield self.release(self.closed)

    def close_through(self, time: int) -> Iterator[Release]:
        if self._would_close(time // self._step):
            yield self.release(time // self._step)

    def replay(self, samples: Samples, time: int) -> Release:
        """For samples that have been released once. They wait for nothing, and steps close up to `time`."""
        for name in samples.names:
            if name not in self._tags.column:
                self._tags.take_on(name)
        self.watermark.review_tags()
        columns = self._tags.resolve(samples.names)[samples.tag]
        if len(known := Samples(self._tags.names, columns, samples.time, samples.value)[columns >= 0]):
            self._state.waiting.append(schema.Waiting(known.tag, known.time, known.value))
        return self.release(max(time // self._step, self.closed), everything=True)

    def release(self, through: int, everything: bool = False) -> Release:
        state, closed = self._state, self.closed
        samples = self._take_waiting(_LATEST if everything else through * self._step)
        if count := len(samples):
            samples = deduplication.admit(state.deduplication, samples)
            self._drop("repeated", count - len(samples))
            samples = self._plausibility.screen(samples)
        late = int(samples.time.searchsorted(state.closed_time, side="right"))
        if through > closed:
            state.closed_time, state.closed_after = through * self._step, state.watermark.elapsed
            deduplication.forget(state.deduplication, state.closed_time - REVISION_SPAN)
            if state.closed_time > state.refused_at + HOUR:
                self._alarms.set("old_samples", False, state.refused_at + HOUR, "No more old samples come.")
        return Release(samples, closed, through, late)

    def waiting(self) -> Samples:
        """In the order of arrival."""
        names = self._tags.names
        return Samples.join(
            names, (Samples(names, own.column, own.time, own.value) for own in self._state.waiting)
        )

    def _take_waiting(self, until: int) -> Samples:
        samples = self.waiting()
        ready = samples.time <= until
        count = int(np.count_nonzero(ready))
        in_front = ready[:count].all()  # as from a punctual source, which spares a copy
        later = samples[~ready]
        self._state.waiting = [schema.Waiting(later.tag, later.time, later.value)] if len(later) else []
        self._recount()
        return samples[:count] if in_front else samples[ready]

    def _feed_known(self, columns: Ints, samples: Samples) -> Iterator[Release]:
        samples = Samples(self._tags.names, columns.take(samples.tag), samples.time, samples.value)
        if columns.min(initial=0) < 0:
            self._drop("too_many_tags", int((samples.tag == UNKNOWN).sum()))
            self._drop("ignored", int((samples.tag == IGNORED).sum()))
            samples = samples[samples.tag >= 0]
        first, last = (samples.time.min(), samples.time.max()) if len(samples) else (0, 0)
        if not -_LATEST // 5 < first <= last < _LATEST:
            possible = (samples.time > -_LATEST // 5) & (samples.time < _LATEST)
            self._drop("impossible_time", int((~possible).sum()))
            samples = samples[possible]
        most = _MAX_CELLS // len(self._tags)  # steps
        long = (int(last) - int(first)) // self._step > most
        while size := len(samples):
            while long and size > most and np.ptp(samples.time[:size]) // self._step > most:
                size //= 2
            taken = yield from self._advance(samples[:size])
            samples = samples[taken:]
        if self._count > MAX_WAITING:
            yield from self.close_through(int(np.median(self.waiting().time)))

    def _advance(self, samples: Samples) -> Generator[Release, None, int]:
        """Takes samples as if they came one by one, and returns how many it took.

        Steps may close together unless a late sample came between them, since an estimate that closed
        before that sample must not see it.
        """
        tag, time, closed = samples.tag, samples.time, self.closed
        through = self.watermark.closable(closed != NEVER, tag, time)
        if not self._would_close(through, int(time.min())):
            self._wait(samples)
            return len(samples)
        if closed != NEVER and not self.watermark.may_be_late(tag, time):
            stops, reached = [len(samples)], [through]
        else:
            progress = self.watermark.progress(tag, time, closed)
            if closed == NEVER:
                progress[progress * self._step < np.minimum.accumulate(time).clip(max=self._earliest)] = NEVER
            closings = np.flatnonzero(np.diff(progress, prepend=closed) > 0)
            late = np.flatnonzero(time[1:] <= progress[:-1] * self._step) + 1
            before_late = np.searchsorted(closings, late) - 1
            cuts = closings[:1] if closed == NEVER else closings[[*before_late[before_late >= 0], -1]]
            stops, reached = (np.unique(cuts) + 1).tolist(), progress[np.unique(cuts)].tolist()
        for start, stop, through in zip([0, *stops], stops, reached, strict=False):
            self._wait(samples[start:stop])
            yield self.release(through)
        return stops[-1]

    def _would_close(self, through: int, earliest: int = _LATEST) -> bool:
        """The first step to close is one that holds a sample."""
        if self.closed == NEVER:
            return through * self._step >= min(earliest, self._earliest)
        return through > self.closed

    def _wait(self, samples: Samples) -> None:
        sent, earliest = samples, int(samples.time.min())
        if earliest < self._state.closed_time - REVISION_SPAN:
            samples = self._restamp_states(samples)
            old = samples.time < self._state.closed_time - REVISION_SPAN
            if old.any():
                self._refuse(samples[old])
            samples = samples[~old]
            earliest = int(samples.time.min(initial=_LATEST))
        self.watermark.hear(sent.tag, sent.time)
        if len(samples):
            value = self._tags.bounded(samples.tag, samples.value)
            self._state.waiting.append(schema.Waiting(samples.tag, samples.time, value))
            self._count, self._earliest = self._count + len(samples), min(self._earliest, earliest)

    def _restamp_states(self, samples: Samples) -> Samples:
        """A tag that reports on change may have rested for weeks. Its latest message holds from now on."""
        state, time = self._state, samples.time.copy()
        old, latest = time < state.closed_time - REVISION_SPAN, np.zeros(len(time), bool)
        for column in np.unique(samples.tag[old & self._tags.on_change[samples.tag]]).tolist():
            rows = samples.rows_of(column)
            latest[rows] = time[rows] >= np.maximum.accumulate(time[rows]).clip(self.watermark.newest[column])
        for row in (old & latest).nonzero()[0].tolist():
            time[row] = state.restamped = max(state.closed_time, state.restamped) + 1
        return Samples(samples.names, samples.tag, time, samples.value)

    def _refuse(self, old: Samples) -> None:
        self._drop("too_old", len(old))
        self._state.refused_at = self._state.closed_time
        label = self._tags.specs[old.tag[0]].label or old.names[old.tag[0]]
        message = (
            f"{label} sent a sample stamped {format_time(old.time[0])}, more than "
            f"{format_duration(REVISION_SPAN)} behind the unit. Such samples are refused. Set the source's "
            "clock. To go through old data, use `softsensor backtest`, `run --replay` or another state_dir. "
            "If the unit itself is ahead, start once with `softsensor run CONFIG --reset UNIT`."
        )
        self._alarms.set("old_samples", True, self._state.closed_time, message)

    def _recount(self) -> None:
        self._count = sum(len(part.time) for part in self._state.waiting)
        self._earliest = min((int(part.time.min()) for part in self._state.waiting), default=_LATEST)

    def _drop(self, reason: str, count: int) -> None:
        if count:
            self.dropped[reason] += count
