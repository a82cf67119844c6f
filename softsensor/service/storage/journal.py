"""One unit's last checkpoint, and all that its engine has been given since."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from softsensor.domain.records import Record
from softsensor.domain.samples import Samples
from softsensor.engine.tables.arrays import run_lengths, run_starts
from softsensor.engine.unit import Engine
from softsensor.service.storage.sealing import checksum, seal, unpack, unseal
from softsensor.service.storage.store import Notes

_MAX_WAITING_TICKS = 600
NO_SAMPLES = Samples.from_rows(())


class Entry(NamedTuple):
    """Ticks, and then the samples that followed."""

    ticks: list[int]
    samples: Samples

    def play(self, engine: Engine) -> list[Record]:
        """Returns the records of its last part: the ticks before that never caused any."""
        records = []
        for tick in self.ticks:
            records = engine.tick(tick)
        return engine.feed(self.samples) if len(self.samples) else records


class _Stored(msgspec.Struct, omit_defaults=True):
    tags: bytes
    times: bytes
    lengths: bytes  # how many samples in a row have each time
    values: bytes
    ticks: list[int] = []
    names: tuple[str, ...] | None = None  # unless they are as before
    only_estimates_stored: bool = False  # format 1 was killed between a step's two commits


class Journal:
    def __init__(self, store: Notes, unit: str) -> None:
        self._db, self._unit = store.db, unit
        self.size = 0  # bytes since the checkpoint
        self._ticks: list[int] = []
        self._names: Sequence[str] = ()  # the last that were stored

    def append(self, entry: Entry, at_once: bool) -> None:
        """Ticks may wait for the next entry, unless they caused something: losing them would only lengthen
        a grace."""
        self._ticks += entry.ticks
        samples = entry.samples
        if not (at_once or len(samples) or len(self._ticks) >= _MAX_WAITING_TICKS):
            return
        names = None if samples.names == self._names or not len(samples) else tuple(samples.names)
        starts = run_starts(samples.time)
        lengths = run_lengths(starts, len(samples))
        self._names = names or self._names
        arrays = zip((samples.tag, samples.time[starts], lengths, samples.value), self._kinds, strict=True)
        tags, times, runs, values = [np.ascontiguousarray(array, kind).tobytes() for array, kind in arrays]
        body = seal(msgspec.msgpack.encode(_Stored(tags, times, runs, values, self._ticks, names)))
        self._db.execute("INSERT INTO journal (unit, body) VALUES (?, ?)", (self._unit, body))
        self._ticks = []
        self.size += len(body)

    def entries(self) -> Iterator[tuple[Entry, bool]]:
        """Each with whether the records after its first estimates are still to be stored."""
        self.size, self._ticks, self._names = 0, [], ()
        for (body,) in self._db.execute("SELECT body FROM journal WHERE unit = ? ORDER BY id", (self._unit,)):
            stored = unpack(unseal(body), _Stored)
            self._names, columns = (
                stored.names or self._names,
                (stored.tags, stored.times, stored.lengths, stored.values),
            )
            tag, times, lengths, value = map(np.frombuffer, columns, self._kinds)
            self.size += len(body)
            samples = Samples(self._names, tag.astype(np.int32), times.repeat(lengths), value.copy())
            yield Entry(stored.ticks, samples), stored.only_estimates_stored

    def last_checkpoint(self) -> memoryview | None:
        row = self._db.execute("SELECT rowid FROM checkpoints WHERE unit = ?", (self._unit,)).fetchone()
        if row is None:
            return None
        with self._db.blobopen("checkpoints", "body", row[0], readonly=True) as blob:
            return unseal(blob.read())

    def set_aside(self) -> None:
        """Keeps a damaged checkpoint and journal under another name, in place of any earlier ones."""
        names = {"unit": self._unit, "damaged": f"{self._unit}\ndamaged"}
        for table in ("checkpoints", "journal"):
            self._db.execute(f"DELETE FROM {table} WHERE unit = :damaged", names)
            self._db.execute(f"UPDATE {table} SET unit = :damaged WHERE unit = :unit", names)

    def checkpoint(self, state: bytes) -> None:
        """Written into a blank of its size: a statement would hold two more copies of it in memory."""
        check, blank = checksum(state), "REPLACE INTO checkpoints VALUES (?, zeroblob(?))"
        row = self._db.execute(blank, (self._unit, len(check) + len(state))).lastrowid
        with self._db.blobopen("checkpoints", "body", row or 0) as blob:
            blob.write(check)
            blob.write(state)
        self._db.execute("DELETE FROM journal WHERE unit = ?", (self._unit,))
        self.size, self._ticks, self._names = 0, [], ()

    @property
    def _kinds(self) -> tuple[str, ...]:
        """Of the stored tags, times, lengths and values."""
        return "u1" if len(self._names) <= 256 else "<u4", "<i8", "<u4", "<f8"
