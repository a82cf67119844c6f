"""A report's facts, from the daemon's state or from the files of a backtest or an export."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import DAY, to_time
from softsensor.domain.errors import UserError
from softsensor.domain.records import Acknowledgement, Alarm, Average, Estimate, Record, Rolling
from softsensor.evaluation.records import FILES, read_table
from softsensor.evaluation.report import METRICS, REPORT
from softsensor.reporting.core.facts import Facts, Served
from softsensor.reporting.core.local import LocalTime
from softsensor.service.models.register import Register
from softsensor.service.storage.archive import lasting_records
from softsensor.service.storage.store import Notes, reading
from softsensor.service.units.marks import read_facts

_MARGIN = 31 * DAY  # for alarms that were raised before the year, or cleared after the span


def from_state(state_dir: Path, name: str, unit: UnitSettings, start: int | None, until: int | None) -> Facts:
    if start is not None:
        local = LocalTime(unit.timezone)
        start = to_time(local.year(local.of(start).date()).start) - _MARGIN
    by_kind: defaultdict[type, list[Any]] = defaultdict(list)
    for record in lasting_records(state_dir, name, unit.targets, start, until and until + _MARGIN):
        by_kind[type(record)].append(record)
    alarms = [alarm for alarm in by_kind[Alarm] if to_time(alarm.time) >= (start or 0)]  # each with its end
    records = by_kind[Average], by_kind[Rolling], alarms, by_kind[Acknowledgement]
    with reading(state_dir) as db:
        swaps = Register.read(Notes(db), name).swaps
    ends = [swap.since or 0 for swap in swaps[1:]]
    models = [Served(own.id, own.since or 0, end) for own, end in zip_longest(swaps, ends) if own.id]
    return Facts(name, unit, *records, read_facts(state_dir, name), models)


def files_in(folder: Path, name: str) -> list[Path]:
    """Those that a report must not replace. A backtest has a report.html of its own, and names its unit."""
    if not (folder / FILES[Average]).is_file():
        raise UserError(
            f"--records: {folder} has no {FILES[Average]}. Give the folder of a backtest or an export."
        )
    files = [folder / file for file in FILES.values()]
    with suppress(FileNotFoundError, msgspec.DecodeError):
        unit = msgspec.json.decode((folder / METRICS).read_bytes(), type=dict).get("unit", name)
        if unit != name:
            raise UserError(f"--records: {folder} has a backtest of {unit!r}, not of {name!r}. Check --unit.")
        files.append(folder / REPORT)
    return files


def from_files(folder: Path, state_dir: Path, name: str, unit: UnitSettings) -> Facts:
    """Marks, lab results and factors are the state's, as a backtest honours those."""
    averages, rolling = (_read(folder, kind, [*unit.targets]) for kind in (Average, Rolling))
    alarms, notes = _read(folder, Alarm), _read(folder, Acknowledgement)
    return Facts(
        name,
        unit,
        averages,
        rolling,
        alarms,
        notes,
        read_facts(state_dir, name),
        _estimated_by(folder, unit.step),
    )


def _read(folder: Path, kind: type[Record], names: Sequence[str] = ()) -> list[Any]:
    path = folder / FILES[kind]
    if kind in (Rolling, Acknowledgement) and not path.exists():  # 0.1.0 wrote neither
        return []
    try:
        return msgspec.convert(read_table(path, kind, names=names).to_pylist(), list[kind])  # type: ignore[valid-type]
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: {error}. Give the file as backtest or export wrote it.") from None


def _estimated_by(folder: Path, step: int) -> list[Served]:
    if not (path := folder / FILES[Estimate]).exists():
        return []
    table = read_table(path, Estimate, ["time", "bundle_id"]).drop_null()
    if not len(table):
        return []
    ids = table["bundle_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    firsts = np.flatnonzero(np.diff(ids, prepend=-1)).tolist()
    times = table["time"].to_numpy().astype("M8[ms]").astype(int)
    return [
        Served(table["bundle_id"][first].as_py(), int(times[first]) - step, int(times[stop - 1]))
        for first, stop in zip(firsts, [*firsts[1:], len(ids)], strict=True)
    ]
