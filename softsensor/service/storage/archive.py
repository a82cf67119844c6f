"""What is read from a daemon's state while it runs: its records, and a backup."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from softsensor.domain.durations import to_time
from softsensor.domain.errors import UserError
from softsensor.domain.records import Acknowledgement, Record, moment_of
from softsensor.service.storage.record_batches import Retention, open_batch
from softsensor.service.storage.store import APPLICATION_ID, FILE_NAME, reading


def published_records(
    state_dir: Path, unit: str, start: int | None = None, until: int | None = None, lasting: bool = False
) -> Iterator[Record]:
    """Those of [start, until), each once and each kind in the order published, revisions included.
    With `lasting`, only averages, alarms and acknowledgements."""
    start, until = -(2**62) if start is None else start, 2**62 if until is None else until
    classes = [Retention.LONG] if lasting else [Retention.LONG, Retention.SHORT, Retention.ESTIMATES]
    where = f"retention IN ({', '.join('?' * len(classes))}) AND last >= ? AND first < ?"
    for first, last, records in _batches(state_dir, unit, where, *classes, start, until):
        if start <= first and last < until:
            yield from records
        else:
            yield from (record for record in records if start <= to_time(moment_of(record)) < until)


def acknowledgements(state_dir: Path, unit: str) -> Iterator[Acknowledgement]:
    """Of any time, as a note may come long after its alarm. Each is a batch, so few need opening."""
    for _, _, records in _batches(state_dir, unit, "retention = ? AND count = 1", Retention.LONG):
        yield from (record for record in records if isinstance(record, Acknowledgement))


def _batches(state_dir: Path, unit: str, where: str, *values: int) -> Iterator[tuple[int, int, list[Record]]]:
    with reading(state_dir) as db:
        # One short read a batch: a long one would keep the daemon's write-ahead log growing.
        query = f"SELECT id FROM record_batches WHERE unit = ? AND {where} ORDER BY id"
        for batch_id in db.execute(query, (unit, *values)).fetchall():
            query = "SELECT first, last, body FROM record_batches WHERE id = ?"
            for first, last, body in db.execute(query, batch_id).fetchall():
                yield first, last, open_batch(body)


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
