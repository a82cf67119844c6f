"""The daemon's one SQLite file: its format, its lock and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from softsensor.domain.errors import UserError
from softsensor.service.storage import migrations
from softsensor.service.storage.sealing import Damaged, seal, unpack, unseal

FORMAT = 2
FILE_NAME = "state.db"
APPLICATION_ID = int.from_bytes(b"SOFT")
_SCHEMA = f"""
BEGIN;
CREATE TABLE notes (key TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE checkpoints (unit TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE journal (id INTEGER PRIMARY KEY, unit TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX journal_by_unit ON journal (unit);
CREATE TABLE record_batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT, unit TEXT NOT NULL, retention INTEGER NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, count INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX record_batches_by_age ON record_batches (unit, retention, last);
CREATE TABLE set_aside (id INTEGER PRIMARY KEY, time INTEGER, destination TEXT, item TEXT, reply TEXT);
{"; ".join(migrations.NEW_IN_FORMAT_2)};
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class InUse(UserError):
    """A daemon has the state open."""


class StoreFailed(Exception):
    """The state cannot be written, so the process has to end."""


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turns trouble with the state file into one message."""
    path = folder / FILE_NAME
    try:
        yield
    except (sqlite3.DatabaseError, Damaged) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise UserError(
                f"{path} is damaged ({error}) and has been kept. Put a backup in its place, or move the "
                f"folder {folder} away to start afresh, without the open averages and unsent records."
            ) from None
        raise StoreFailed(
            f"{path}: {error}. Free some disk space or mend the folder's permissions, then start again. "
            "The broker keeps the messages that were not stored."
        ) from None


def _format(db: sqlite3.Connection, folder: Path) -> int:
    """0 for an empty file."""
    db.execute("PRAGMA trusted_schema = OFF")
    if not db.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0]:
        return 0
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise Damaged("it is another program's database")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise UserError(
            f"{folder / FILE_NAME} has format {version}, and this softsensor reads up to {FORMAT}. "
            "Upgrade softsensor, or use another state_dir."
        )
    return version


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """The state, read-only, whether or not a daemon is writing it."""
    path = folder.absolute() / FILE_NAME
    absent = UserError(f"{path}: no daemon has stored anything here. Check state_dir, or start one first.")
    if not path.is_file():
        raise absent
    try:
        with explained(folder), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            if not (version := _format(db, folder)):
                raise absent
            if version == 1:
                db.executescript(migrations.VIEWS)
            yield db
    except StoreFailed as error:
        raise UserError(f"{path} cannot be read: {error.__context__}. Run as the daemon's user.") from None


def commands_turn(folder: Path) -> FileLock:
    """Held by a command while it has the state open. A daemon that starts meanwhile waits for it."""
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / "commands.lock")


def read_note(db: sqlite3.Connection, key: str, shape: Any, default: Any) -> Any:
    row = db.execute("SELECT body FROM notes WHERE key = ?", (key,)).fetchone()
    return unpack(unseal(row[0]), shape) if row else default


class Notes:
    """Small values by key. Over a connection from `reading`, it stands in for a store."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def note(self, key: str, shape: Any, default: Any) -> Any:
        return read_note(self.db, key, shape, default)

    def note_keys(self, prefix: str) -> list[str]:
        """Those that start so, without that start."""
        keys = self.db.execute("SELECT key FROM notes").fetchall()
        return [key.removeprefix(prefix) for (key,) in keys if key.startswith(prefix)]

    def put_note(self, key: str, value: Any) -> None:
        self.db.execute("REPLACE INTO notes VALUES (?, ?)", (key, seal(msgspec.msgpack.encode(value))))

    def drop_note(self, key: str) -> None:
        self.db.execute("DELETE FROM notes WHERE key = ?", (key,))


class Store(Notes):
    """Statements outside a `transaction` are stored with the next one."""

    def __init__(self, folder: Path) -> None:
        self._failure: BaseException | None = None
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(folder / "lock", blocking=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InUse(
                f"state_dir {folder} is in use by another daemon. Stop that one, or give this one "
                "its own state_dir and mqtt.instance."
            ) from None
        super().__init__(sqlite3.connect(folder / FILE_NAME))
        version = _format(self.db, folder)
        self.db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16000000;"
            "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
        )
        if not version:
            self.db.executescript(_SCHEMA)
        elif version == 1:
            migrations.v1_to_v2(self.db)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Ends once all is on the disk. A failure shuts the store, as the engines are now ahead of it."""
        if self._failure:
            raise self._failure
        try:
            yield
            self.db.commit()
        except BaseException as error:
            self._failure = error
            self.db.close()
            raise

    def close(self) -> None:
        """Raises what shut the store, which other tasks' errors only follow from."""
        self.db.close()
        self._lock.release()
        if self._failure:
            raise self._failure
