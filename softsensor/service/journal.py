"""One unit's last checkpoint, and all that its engine has been given since."""

from collections.abc import Iterator

import msgspec
import numpy as np

from softsensor.domain.samples import Samples
from softsensor.service.store import Store, seal, unpack, unseal

_MAX_WAITING_TICKS = 600
_COLUMNS = ("<i4", "<i8", "<f8")  # tag, time, value
_Entry = tuple[list[int], list[str], tuple[bytes, bytes, bytes]]  # ticks, then the samples that followed
NO_SAMPLES = Samples.from_rows(())


class Journal:
    def __init__(self, store: Store, unit: str) -> None:
        self.size = 0  # bytes since the checkpoint
        self._db, self._unit = store.db, unit
        self._ticks: list[int] = []

    def append(self, tick: int, samples: Samples, caused_records: bool) -> None:
        """A tick that caused nothing waits for the next entry: losing it would only lengthen a grace."""
        if tick:
            self._ticks.append(tick)
        if caused_records or len(samples) or len(self._ticks) >= _MAX_WAITING_TICKS:
            arrays = zip((samples.tag, samples.time, samples.value), _COLUMNS, strict=True)
            columns = [array.astype(kind, copy=False).tobytes() for array, kind in arrays]
            body = seal(msgspec.msgpack.encode((self._ticks, samples.names, columns)))
            self._db.execute("INSERT INTO journal (unit, body) VALUES (?, ?)", (self._unit, body))
            self._ticks = []
            self.size += len(body)

    def entries(self) -> Iterator[tuple[list[int], Samples]]:
        self.size = 0
        for (body,) in self._db.execute("SELECT body FROM journal WHERE unit = ? ORDER BY id", (self._unit,)):
            ticks, names, columns = unpack(unseal(body), _Entry)
            arrays = (
                np.frombuffer(column, kind).copy() for column, kind in zip(columns, _COLUMNS, strict=True)
            )
            self.size += len(body)
            yield ticks, Samples(tuple(names), *arrays)

    def last_checkpoint(self) -> bytes | None:
        row = self._db.execute("SELECT body FROM checkpoints WHERE unit = ?", (self._unit,)).fetchone()
        return unseal(row[0]) if row else None

    def checkpoint(self, state: bytes) -> None:
        self._db.execute("REPLACE INTO checkpoints VALUES (?, ?)", (self._unit, seal(state)))
        self._db.execute("DELETE FROM journal WHERE unit = ?", (self._unit,))
        self._ticks, self.size = [], 0
