"""Forgets a unit's old records. Its estimates outlast their batches, packed together, for a later audit."""

import sqlite3
from contextlib import suppress

from softsensor.config.service import StoreSettings
from softsensor.domain.records import Estimate, Record
from softsensor.service.storage.record_batches import Retention, batches_of, open_batch
from softsensor.service.storage.sealing import Damaged

_MOST_OPENED = 100_000  # records in one call, which holds up the live steps
_OLDER = (
    "FROM record_batches INDEXED BY record_batches_by_age "
    "WHERE unit = ? AND retention = ? AND last < ? AND id <= ? LIMIT 20000"
)


def expire(db: sqlite3.Connection, unit: str, newest: int, delivered: int, settings: StoreSettings) -> None:
    """Of the batches up to `delivered`. By the unit's own time, so that the host's clock cannot wipe them."""
    _keep_only_estimates(db, unit, newest - settings.keep_records, delivered)
    spans = {Retention.LONG: settings.keep_averages, Retention.ESTIMATES: settings.keep_estimates}
    for retention, span in spans.items():
        query = f"DELETE FROM record_batches WHERE id IN (SELECT id {_OLDER})"
        db.execute(query, (unit, retention, newest - span, delivered))


def _keep_only_estimates(db: sqlite3.Connection, unit: str, before: int, delivered: int) -> None:
    """The new batches take the last ids of the old ones. So they stay in the order published and behind
    every cursor, and a command that is reading just now still comes to them."""
    estimates: list[Record] = []
    ids, opened = [], 0
    for batch_id, count in sorted(
        db.execute(f"SELECT id, count {_OLDER}", (unit, Retention.SHORT, before, delivered))
    ):
        if opened >= _MOST_OPENED:
            break
        (body,) = db.execute("SELECT body FROM record_batches WHERE id = ?", (batch_id,)).fetchone()
        with suppress(Damaged):  # it has expired, and must not stop the daemon
            estimates += [record for record in open_batch(body) if type(record) is Estimate]
        ids.append(batch_id)
        opened += count
    db.executemany("DELETE FROM record_batches WHERE id = ?", zip(ids))
    for batch in reversed([*batches_of(Retention.ESTIMATES, estimates)]):
        db.execute("INSERT INTO record_batches VALUES (?, ?, ?, ?, ?, ?, ?)", (ids.pop(), unit, *batch))
