"""One unit's stored past: what its engine has kept, snapshots of it, and the settings of each time."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
import numpy as np

from softsensor.config.service import StoreSettings
from softsensor.domain.durations import DAY
from softsensor.domain.samples import MAX_TAGS, Samples
from softsensor.engine.history import Kept
from softsensor.engine.state.encoding import decode, encode
from softsensor.engine.values import NEVER
from softsensor.service.storage.sealing import seal, unseal
from softsensor.service.storage.store import Notes

_SNAPSHOT_STEPS, _LONGEST_GAP = 512, 30 * DAY  # between two snapshots


class Chunk(NamedTuple):
    id: int
    kind: int
    first: int
    last: int


class Snapshot(NamedTuple):
    closed: int  # the time of its newest step
    chunk: int  # up to that time, it has had all of the chunks up to this one
    epoch: int
    state: bytes


class Epoch(NamedTuple):
    """The steps after `since` closed under these settings."""

    id: int
    since: int
    settings: bytes


class _Packed(msgspec.Struct):
    names: list[str]
    tag: np.ndarray
    gaps: np.ndarray  # between the times
    value: np.ndarray


class History:
    def __init__(self, store: Notes, unit: str) -> None:
        self._store, self._db, self._unit = store, store.db, unit
        self._floor = store.note(f"history/{unit}", int, 0)  # chunks up to this one are from before a reset
        self._newest_snapshot = max((closed for _, closed in self._snapshots()), default=None)

    def append(self, kept: Mapping[Kept, Samples]) -> None:
        for kind, samples in kept.items():
            if len(samples):
                used = np.bincount(samples.tag) > 0
                names, tag = (
                    [samples.names[i] for i in used.nonzero()[0].tolist()],
                    (used.cumsum() - 1).astype("u2"),
                )
                packed = _Packed(names, tag[samples.tag], np.diff(samples.time, prepend=0), samples.value)
                body, span = (
                    zlib.compress(encode(packed), 1),
                    (int(samples.time.min()), int(samples.time.max())),
                )
                row = self._unit, kind, *span, len(body), body
                self._db.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)

    def chunks(self, after: int = NEVER, or_beyond: int = 2**62) -> list[Chunk]:
        """Those that reach past a time, or were stored after a chunk."""
        query = "SELECT id, kind, first, last FROM history WHERE unit = ? AND id > ? AND (last > ? OR id > ?)"
        return sorted(map(Chunk._make, self._db.execute(query, (self._unit, self._floor, after, or_beyond))))

    def read(self, chunks: Iterable[Chunk], after: int, until: int) -> Samples:
        """Those stamped in (after, until]. Of two with one tag and time, the later stands."""
        columns: dict[str, int] = {}
        parts = []
        for chunk in chunks:
            for (body,) in self._db.execute("SELECT body FROM history WHERE id = ?", (chunk.id,)).fetchall():
                packed = decode(zlib.decompress(body), _Packed)
                tags = np.array([columns.setdefault(name, len(columns)) for name in packed.names])
                part = Samples((), tags[packed.tag], packed.gaps.cumsum(), packed.value)
                parts.append(part[(part.time > after) & (part.time <= until)])
        newest_first = Samples.join(tuple(columns), parts)[::-1]
        return newest_first[np.unique(newest_first.time * MAX_TAGS + newest_first.tag, return_index=True)[1]]

    def stretches(self, after: int, until: int, step: int, steps: int) -> Iterator[tuple[Samples, int]]:
        """All of (after, until], so many steps at a time, each with its end."""
        chunks = self.chunks(after)
        while after < until:
            chunks = [chunk for chunk in chunks if chunk.last > after]
            start = max(after, min((chunk.first for chunk in chunks), default=until))  # past a gap
            end = min((start // step + steps) * step, until)
            yield self.read([chunk for chunk in chunks if chunk.first <= end], after, end), end
            after = end

    @property
    def newest_chunk(self) -> int:
        return self._db.execute("SELECT coalesce(max(id), 0) FROM history").fetchone()[0]

    def epochs(self, first: int = 0) -> list[Epoch]:
        query = "SELECT id, since, settings FROM epochs WHERE unit = ? AND id >= ? ORDER BY id"
        return [*map(Epoch._make, self._db.execute(query, (self._unit, first)))]

    def note_settings(self, settings: bytes, since: int) -> int:
        """Gives the id of their epoch."""
        if (last := self.epochs()[-1:]) and last[0].settings == settings:
            return last[0].id
        query = "INSERT INTO epochs VALUES (NULL, ?, ?, ?)"
        return self._db.execute(query, (self._unit, since, settings)).lastrowid or 0

    def wants_snapshot(self, closed: int, step: int, age: int = 0) -> bool:
        """Fewer are needed of older times."""
        gap = max(_SNAPSHOT_STEPS * step, min(age, _LONGEST_GAP // 2))
        return self._newest_snapshot is None or closed - self._newest_snapshot >= gap

    def add_snapshot(self, new: Snapshot) -> None:
        """Thins the older ones, so that a rework replays at most about four times its stretch's age."""
        row = self._unit, new.closed, new.chunk, new.epoch, seal(zlib.compress(new.state, 1))
        self._db.execute("INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?)", row)
        self._newest_snapshot, kept = new.closed, self._snapshots()
        for place in range(len(kept) - 2, 0, -1):
            (_, earlier), (own, _), (_, later) = kept[place - 1 : place + 2]
            if later - earlier <= min(3 * (new.closed - later), _LONGEST_GAP):
                self._db.execute("DELETE FROM snapshots WHERE id = ?", (own,))
                del kept[place]

    @property
    def reach(self) -> int | None:
        """The time after which a stretch can be worked out again."""
        return min((closed for _, closed in self._snapshots()), default=None)

    def snapshot_before(self, time: int) -> Snapshot | None:
        """The newest of them, or else the oldest of all."""
        if not (kept := self._snapshots()):
            return None
        own, _ = next((each for each in reversed(kept) if each[1] < time), kept[0])
        query = "SELECT closed, chunk, epoch, state FROM snapshots WHERE id = ?"
        closed, chunk, epoch, state = self._db.execute(query, (own,)).fetchone()
        return Snapshot(closed, chunk, epoch, zlib.decompress(unseal(state)))

    def go_back(self, since: int) -> Snapshot:
        """The newest snapshot before then. The later ones are outdated, and go."""
        self._db.execute("DELETE FROM snapshots WHERE unit = ? AND closed >= ?", (self._unit, since))
        if not (start := self.snapshot_before(since)):
            raise ValueError("the history does not reach that far")
        self._newest_snapshot = start.closed
        return start

    def restart(self) -> None:
        """After a reset, nothing leads up to the present. The chunks stay until they expire."""
        for table in ("snapshots", "epochs"):
            self._db.execute(f"DELETE FROM {table} WHERE unit = ?", (self._unit,))
        self._floor, self._newest_snapshot = self.newest_chunk, None
        self._store.put_note(f"history/{self._unit}", self._floor)

    def expire(self, newest: int, settings: StoreSettings) -> None:
        """By age, and then by size. Tags that the model does not need go first. Two snapshots and
        what follows them always stay, for late flags."""
        kept, horizon = self._snapshots(), newest - settings.keep_history
        while len(kept) > 2 and kept[1][1] <= horizon:
            self._db.execute("DELETE FROM snapshots WHERE id = ?", (kept.pop(0)[0],))
        self._drop_until(min(horizon, kept[0][1]))
        if (excess := self._size() - settings.history_mb * 1e6) > 0:
            query = "SELECT id, size FROM history WHERE unit = ? AND (kind = ? OR id <= ?) ORDER BY id"
            for chunk, size in self._db.execute(
                query, (self._unit, Kept.OTHER_MEANS, self._floor)
            ).fetchall():
                if excess > 0:
                    self._db.execute("DELETE FROM history WHERE id = ?", (chunk,))
                    excess -= size
        while len(kept) > 2 and excess > 0:
            self._db.execute("DELETE FROM snapshots WHERE id = ?", (kept.pop(0)[0],))
            self._drop_until(kept[0][1])
            excess = self._size() - settings.history_mb * 1e6
        oldest = "SELECT min(epoch) FROM snapshots WHERE unit = :unit"
        self._db.execute(f"DELETE FROM epochs WHERE unit = :unit AND id < ({oldest})", {"unit": self._unit})

    def _drop_until(self, time: int) -> None:
        self._db.execute("DELETE FROM history WHERE unit = ? AND last <= ?", (self._unit, time))

    def _size(self) -> float:
        sizes = ("total(size) FROM history", "total(length(state)) FROM snapshots")
        return sum(
            self._db.execute(f"SELECT {each} WHERE unit = ?", (self._unit,)).fetchone()[0] for each in sizes
        )

    def _snapshots(self) -> list[tuple[int, int]]:
        query = "SELECT id, closed FROM snapshots WHERE unit = ? ORDER BY closed"
        return self._db.execute(query, (self._unit,)).fetchall()
