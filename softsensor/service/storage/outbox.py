"""Records on their way to MQTT and InfluxDB. Each is stored once; a destination has a cursor into them."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import msgspec

from softsensor.config.service import StoreSettings
from softsensor.domain.durations import format_time
from softsensor.domain.records import Record
from softsensor.service.storage import expiry
from softsensor.service.storage.notices import Notices
from softsensor.service.storage.record_batches import RecordBatch, Retention, open_batch
from softsensor.service.storage.store import Store

Destination = Literal["mqtt", "influxdb"]
_LAST_CLASS: dict[Destination, Retention] = {"mqtt": Retention.SHORT, "influxdb": Retention.NONE}
_MOST_SET_ASIDE = 10_000


class Queue(msgspec.Struct):
    cursor: int = 0  # the last batch delivered
    records: int = 0  # waiting
    size: int = 0  # their bytes


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self.queues: dict[Destination, Queue] = store.note("queues", dict[Destination, Queue], {})
        self._filled = {destination: asyncio.Event() for destination in _LAST_CLASS}
        self.queues.setdefault("mqtt", Queue())
        self.notices = Notices(store)
        self._unsaved = False

    def configure(self, settings: StoreSettings, influx: bool) -> int:
        """Returns how many records were waiting for an InfluxDB that is no longer configured."""
        self.settings, self._unsaved = settings, True
        newest = self._db.execute("SELECT coalesce(max(id), 0) FROM record_batches").fetchone()[0]
        if influx:
            self.queues.setdefault("influxdb", Queue(newest))
        elif "influxdb" in self.queues:
            waiting = self.queues["influxdb"].records
            self.delivered("influxdb", newest)
            del self.queues["influxdb"]
            return waiting
        return 0

    def add(self, unit: str, batches: Iterable[RecordBatch]) -> None:
        for batch in batches:
            takers = [name for name in self.queues if batch.retention <= _LAST_CLASS[name]]
            if takers:
                self._db.execute("INSERT INTO record_batches VALUES (NULL, ?, ?, ?, ?, ?, ?)", (unit, *batch))
                self._unsaved = True
            for name in takers:
                self.queues[name].records += batch.records
                self.queues[name].size += len(batch.body)
                self._filled[name].set()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The store's, with the cursors. Never wait in it, or records could leave unstored."""
        with self._store.transaction():
            yield
            self.notices.save()
            if self._unsaved:
                self._store.put_note("queues", self.queues)
                self._unsaved = False

    async def waiting(self, destination: Destination, size: int) -> tuple[list[tuple[str, Record]], int]:
        """The next records with their units, about `size` stored bytes, and the cursor after them."""
        filled = self._filled[destination]
        while not ((queue := self.queues.get(destination)) and queue.records):
            filled.clear()
            await filled.wait()
        records, cursor = [], queue.cursor
        query = "SELECT id, unit, body FROM record_batches WHERE id > ? AND retention <= ? ORDER BY id"
        for cursor, unit, body in self._db.execute(query, (queue.cursor, _LAST_CLASS[destination])):  # noqa: B007
            records += [(unit, record) for record in open_batch(body)]
            size -= len(body)
            if size <= 0:
                break
        if not records:
            queue.records = queue.size = 0
        return records, cursor

    def delivered(self, destination: Destination, cursor: int) -> None:
        """Stored with the next commit; a crash before that only means sending them again."""
        queue = self.queues.get(destination)
        if queue is None:  # a reload has just removed it
            return
        span = "FROM record_batches WHERE id > ? AND id <= ?"
        count, size = self._db.execute(
            f"SELECT total(count), total(length(body)) {span} AND retention <= ?",
            (queue.cursor, cursor, _LAST_CLASS[destination]),
        ).fetchone()
        if destination == "influxdb":
            self._db.execute(f"DELETE {span} AND retention = ?", (queue.cursor, cursor, Retention.NONE))
        queue.cursor, queue.records, queue.size = cursor, queue.records - int(count), queue.size - int(size)
        self._unsaved = True

    def enforce_cap(self) -> list[tuple[str, int]]:
        """Drops the oldest waiting records, averages and alarms last. Gives their units and numbers."""
        dropped = []
        cap = self.settings.outbox_mb * 1e6
        for name, queue in self.queues.items():
            while queue.size > cap and (batch := self._first_to_go(name)):
                batch_id, unit, retention, count, size = batch
                self._db.execute("DELETE FROM record_batches WHERE id = ?", (batch_id,))
                for other_name, other in self.queues.items():
                    if other.cursor < batch_id and retention <= _LAST_CLASS[other_name]:
                        other.records, other.size = other.records - count, other.size - size
                dropped.append((unit, count))
                self._unsaved = True
        return dropped

    def _first_to_go(self, name: Destination) -> Any:
        query = (
            "SELECT id, unit, retention, count, length(body) FROM record_batches "
            "WHERE id > ? AND retention BETWEEN ? AND ? ORDER BY id LIMIT 1"
        )
        cursor = self.queues[name].cursor
        return (
            self._db.execute(query, (cursor, Retention.SHORT, _LAST_CLASS[name])).fetchone()
            or self._db.execute(query, (cursor, Retention.LONG, Retention.LONG)).fetchone()
        )

    def has_records(self, unit: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM record_batches WHERE unit = ?", (unit,)).fetchone())

    def lasting(
        self, unit: str, since: int, cursor: int, retention: Retention = Retention.LONG, until: int = 2**62
    ) -> Iterator[tuple[int, list[Record]]]:
        """The batches of one retention class that reach that time, after a cursor, each with its own."""
        query = "SELECT id FROM record_batches WHERE unit = ? AND retention = ? AND last >= ? AND id > ?"
        for row in sorted(
            self._db.execute(query + " AND first < ?", (unit, retention, since, cursor, until))
        ):
            for (body,) in self._db.execute("SELECT body FROM record_batches WHERE id = ?", row).fetchall():
                yield row[0], open_batch(body)

    def expire(self, unit: str, newest: int) -> None:
        """An unsent record never expires."""
        delivered = min(queue.cursor for queue in self.queues.values())
        expiry.expire(self._db, unit, newest, delivered, self.settings)

    def set_aside(self, time: int, destination: Destination, item: str, reply: str) -> None:
        """Keeps what a server has refused for good."""
        row = self._db.execute(
            "INSERT INTO set_aside VALUES (NULL, ?, ?, ?, ?)", (time, destination, item, reply)
        )
        self._db.execute("DELETE FROM set_aside WHERE id <= ?", ((row.lastrowid or 0) - _MOST_SET_ASIDE,))

    def all_set_aside(self, destination: Destination) -> tuple[list[str], int]:
        """The items, oldest first and each once, and the id of the last."""
        query = "SELECT item, id FROM set_aside WHERE destination = ? ORDER BY id"
        ids = dict(self._db.execute(query, (destination,)))
        return list(ids), max(ids.values(), default=0)

    def forget_set_aside(self, destination: Destination, last: int) -> None:
        self._db.execute("DELETE FROM set_aside WHERE destination = ? AND id <= ?", (destination, last))

    def forget_item(self, item: str) -> None:
        self._db.execute("DELETE FROM set_aside WHERE item = ?", (item,))

    def latest_set_aside(self, count: int) -> list[dict[str, str]]:
        rows = self._db.execute("SELECT * FROM set_aside ORDER BY id DESC LIMIT ?", (count,))
        return [
            {"time": format_time(time), "destination": destination, "item": item, "reply": reply}
            for _, time, destination, item, reply in rows
        ]
