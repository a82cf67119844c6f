"""Where a search keeps its trials, and the configuration that it ends with."""

from pathlib import Path

import tomlkit
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from softsensor.domain.errors import UserError
from softsensor.workflows.tune import Changes


def open_storage(place: str) -> BaseStorage:
    """A database by its URL, or else a file, which machines can share over a network drive."""
    if "://" in place:
        try:
            return RDBStorage(place)
        except Exception as error:  # each database driver has errors of its own
            cause = error.__cause__ or error
            # A missing driver is named; other messages may hold the password.
            reason = cause if isinstance(cause, ImportError) else type(cause).__name__
            raise UserError(
                f"--storage: the database cannot be opened ({reason}). Check the URL, or give a file."
            ) from None
    file = Path(place)
    if file.exists() and file.stat().st_size:
        with file.open("rb") as lines:
            if not lines.readline(1000).startswith(b'{"op_code"'):
                raise UserError(f"--storage: {place} holds something other than trials. Give another file.")
    return JournalStorage(JournalFileBackend(place, JournalFileOpenLock(place)))


def write_tuned(config: Path, unit_name: str, changes: Changes, out: Path) -> None:
    """The user's own file, with its comments, and the best trial's keys."""
    document = tomlkit.parse(config.read_text(encoding="utf-8-sig"))
    for section, keys in changes.items():
        for key, value in keys.items():
            table = document.setdefault("units", {}).setdefault(unit_name, {}).setdefault(section, {})
            if value is None:
                table.pop(key, None)
            else:
                table[key] = _inline(value) if isinstance(value, dict) else value
    out.touch(config.stat().st_mode & 0o777 | 0o200)  # it may hold passwords
    out.write_text(tomlkit.dumps(document), encoding="utf-8")


def _inline(values: dict[str, object]) -> object:
    table = tomlkit.inline_table()
    table.update(values)
    return table
