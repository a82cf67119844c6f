"""`report` on 37 days and on a year of 30 s data, for which the engine's records of a week are repeated."""

import tomllib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from msgspec.structs import asdict, replace

from benchmarks.rig import plant, usage
from benchmarks.scaling.row import row
from softsensor.bundle.folder import load_bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.settings import Settings
from softsensor.domain.durations import DAY, to_datetime
from softsensor.domain.records import Record, moment_of
from softsensor.domain.samples import Samples
from softsensor.evaluation.records import RecordTables
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.record_batches import pack
from softsensor.service.storage.store import Store
from tests.commands import BIN

_READ = "average", "rolling", "alarm", "estimate"
_PERMIT = '[units.boiler.averages]\npreset = "eu-waste"\nperiods = ["30m", "24h"]\n'


def report(folder: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    config, week = plant.unit_toml(cadence=plant.STEP) + _PERMIT, 1 if quick else 7
    settings = Settings.model_validate(tomllib.loads(config))
    lengths, used = (1, 10) if quick else (37, 365), {"the daemon's state": [], "a backtest's files": []}
    records = _records(settings, week)
    for days in lengths:
        (own := folder / str(days)).mkdir()
        (own / "plant.toml").write_text(config)
        _store(_repeated(records, week, days), settings, own)
        for results, source in zip(used.values(), ([], ["--records", "records"]), strict=True):
            results.append(
                usage.run([BIN / "softsensor", "report", "plant.toml", *source, "--out", "out"], own)
            )
    for source, results in used.items():
        yield row(f"`report` from {source}, {lengths[0]} → {lengths[1]} days", *results)


def _records(settings: Settings, days: int) -> list[Record]:
    table = plant.boiler(days * DAY // plant.STEP, plant.STEP)
    engine = engine_maker(settings.units["boiler"], load_bundle(plant.BUNDLE), step_means=False)()
    records = engine.feed(Samples.from_table(list(table), table.index.to_numpy(), table.to_numpy()))
    return sorted((record for record in records + engine.finish() if record.kind in _READ), key=moment_of)


def _repeated(records: list[Record], length: int, days: int) -> Iterator[list[Record]]:
    for first in range(0, days, length):
        shift, end = timedelta(first), to_datetime(plant.FIRST + min(length, days - first) * DAY)
        yield [
            replace(own, **{key: at + shift for key, at in asdict(own).items() if isinstance(at, datetime)})
            for own in records
            if moment_of(own) < end
        ]


def _store(weeks: Iterator[list[Record]], settings: Settings, folder: Path) -> None:
    """In as many batches as the daemon makes."""
    tables = RecordTables()
    with closing(Store(folder / "state")) as store, store.transaction():
        outbox = Outbox(store)
        outbox.configure(settings.store, influx=False)
        for records in weeks:
            tables.add(records)
            for _, together in groupby((own for own in records if own.kind != "estimate"), moment_of):
                outbox.add("boiler", pack(together))
    tables.write(folder / "records")
