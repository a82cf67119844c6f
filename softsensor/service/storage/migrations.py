"""The state file from format 1 to format 2."""

import sqlite3
from contextlib import suppress

import msgspec

from softsensor.engine.state import migrations
from softsensor.service.storage.sealing import Damaged, seal, unpack, unseal

# For commands that only read a format 1 file.
VIEWS = """
CREATE TEMP VIEW record_batches AS SELECT *, shelf AS retention FROM parcels;
CREATE TEMP TABLE epochs (id, unit, since, settings);
"""

NEW_IN_FORMAT_2 = (
    "CREATE TABLE history (id INTEGER PRIMARY KEY AUTOINCREMENT, unit TEXT NOT NULL, kind INTEGER NOT NULL, "
    "first INTEGER NOT NULL, last INTEGER NOT NULL, size INTEGER NOT NULL, body BLOB NOT NULL)",
    "CREATE INDEX history_by_age ON history (unit, last, first, kind, size)",
    "CREATE TABLE snapshots (id INTEGER PRIMARY KEY, unit TEXT NOT NULL, closed INTEGER NOT NULL, "
    "chunk INTEGER NOT NULL, epoch INTEGER NOT NULL, state BLOB NOT NULL)",
    "CREATE INDEX snapshots_by_age ON snapshots (unit, closed)",
    "CREATE TABLE epochs (id INTEGER PRIMARY KEY, unit TEXT NOT NULL, since INTEGER NOT NULL, settings BLOB)",
)


def v1_to_v2(db: sqlite3.Connection) -> None:
    """Leaves its transaction open. The file stays format 1 until all units have been restored from it."""
    db.execute("BEGIN")
    db.execute("DROP INDEX parcels_by_age")
    db.execute("ALTER TABLE parcels RENAME TO record_batches")
    db.execute("ALTER TABLE record_batches RENAME COLUMN shelf TO retention")
    db.execute("CREATE INDEX record_batches_by_age ON record_batches (unit, retention, last)")
    for statement in NEW_IN_FORMAT_2:
        db.execute(statement)
    for (unit,) in db.execute("SELECT unit FROM checkpoints").fetchall():
        (body,) = db.execute("SELECT body FROM checkpoints WHERE unit = ?", (unit,)).fetchone()
        with suppress(Damaged):  # it stays as it is, for its unit to find
            db.execute(
                "REPLACE INTO checkpoints VALUES (?, ?)", (unit, seal(migrations.v1_to_v2(unseal(body))))
            )
    newest = {row for (row,) in db.execute("SELECT max(id) FROM journal GROUP BY unit")}
    for row, body in db.execute("SELECT id, body FROM journal").fetchall():
        with suppress(Damaged):
            ticks, names, columns, half_stored = unpack(unseal(body), list)
            entry = dict(zip(("tags", "times", "lengths", "values"), columns, strict=True))
            entry |= {"ticks": ticks, "names": names, "only_estimates_stored": half_stored and row in newest}
            db.execute("UPDATE journal SET body = ? WHERE id = ?", (seal(msgspec.msgpack.encode(entry)), row))
    db.execute("PRAGMA user_version = 2")
