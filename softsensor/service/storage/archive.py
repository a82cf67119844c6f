"""What is read from a daemon's state while it runs: its records, and a backup."""

import os
import sqlite3
from collections.abc import Container, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from softsensor.domain.durations import to_time
from softsensor.domain.errors import UserError
from softsensor.domain.records import Acknowledgement, Record, moment_of
from softsensor.service.storage.record_batches import Retention, open_batch
from softsensor.service.storage.store import APPLICATION_ID, FILE_NAME, reading

_ALWAYS = 2**62


def published_records(
    state_dir: Path, unit: str, start: int | None = None, until: int | None = None
) -> Iterator[Record]:
    """Those of [start, until), each once and each kind in the order published, revisions included."""
    start, until = -_ALWAYS if start is None else start, _ALWAYS if until is None else until
    where = "retention IN (?, ?, ?) AND last >= ? AND first < ?"
    for record in _records(
        state_dir, unit, where, Retention.LONG, Retention.SHORT, Retention.ESTIMATES, start, until
    ):
        if start <= to_time(moment_of(record)) < until:
            yield record


def lasting_records(
    state_dir: Path, unit: str, targets: Container[str], start: int | None, until: int | None
) -> Iterator[Record]:
    """The targets' averages and the alarms of at least that span, and the notes of any time, since one
    may come long after its alarm. Each note is a batch, so few others are opened for them."""
    start, until = -_ALWAYS if start is None else start, _ALWAYS if until is None else until
    where = "retention = ? AND last >= ? AND first < ?"
    yield from _records(state_dir, unit, where, Retention.LONG, start, until, tags=targets)
    where = "retention = ? AND count = 1 AND (last < ? OR first >= ?)"
    for record in _records(state_dir, unit, where, Retention.LONG, start, until):
        if isinstance(record, Acknowledgement):
            yield record


def _records(
    state_dir: Path, unit: str, where: str, *values: int, tags: Container[str] | None = None
) -> Iterator[Record]:
    with reading(state_dir) as db:
        # One short read a batch: a long one would keep the daemon's write-ahead log growing.
        query = f"SELECT id FROM record_batches WHERE unit = ? AND {where} ORDER BY id"
        for batch_id in db.execute(query, (unit, *values)).fetchall():
            for (body,) in db.execute("SELECT body FROM record_batches WHERE id = ?", batch_id).fetchall():
                yield from open_batch(body, tags)


def stored_units(state_dir: Path) -> dict[str, bytes | None]:
    """Every unit that has run, with the last settings that it had. Format 1 has kept none."""
    with reading(state_dir) as db:
        units = dict.fromkeys(unit for (unit,) in db.execute("SELECT unit FROM checkpoints ORDER BY unit"))
        return units | dict(db.execute("SELECT unit, settings FROM epochs ORDER BY id"))


def back_up(state_dir: Path, target: Path) -> None:
    """The state as of one commit. The copy appears whole or not at all, and replaces only an earlier one."""
    if target.exists():
        with target.open("rb") as file:
            header = file.read(72)
        if header[68:] != APPLICATION_ID.to_bytes(4) or (state_dir / FILE_NAME).resolve() == target.resolve():
            raise UserError(f"{target}: this is not a backup, so it is not replaced. Give another file.")
    with reading(state_dir) as db, TemporaryDirectory(dir=target.parent) as folder:
        try:
            db.execute("VACUUM INTO ?", (str(draft := Path(folder) / FILE_NAME),))
        except sqlite3.OperationalError as error:
            raise UserError(f"{target}: {error}. Free some disk space, or give another file.") from None
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
