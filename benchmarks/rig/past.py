"""Units as they are after running for long."""

import tomllib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import structlog

from benchmarks.rig import plant
from softsensor.bundle.folder import load_bundle, write_bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.settings import Settings
from softsensor.domain.durations import DAY, HOUR, SECOND
from softsensor.domain.samples import Samples
from softsensor.engine.state.encoding import decode, encode
from softsensor.engine.state.schema import Unit
from softsensor.service.clock import HostClock
from softsensor.service.options import Options
from softsensor.service.storage.journal import Journal
from softsensor.service.storage.store import Store
from softsensor.service.units.hub import Hub

LONG = 75 * HOUR  # past the longest that the engine keeps anything
_NEWEST = "SELECT max(id) FROM record_batches"


def age(folder: Path, names: Sequence[str], table: pd.DataFrame, span: int) -> str:
    """Stores the state of units that have had `table` over and over for `span`, each with a bundle of its
    own. Returns their TOML."""
    bundle = load_bundle(plant.BUNDLE)
    unit = Settings.model_validate(tomllib.loads(plant.unit_toml())).units["boiler"]
    engine = engine_maker(unit, bundle)()
    for shift in range(0, span, len(table) * SECOND):
        part = table[: (span - shift) // SECOND]
        engine.feed(Samples.from_table(list(part), part.index.to_numpy() + shift, part.to_numpy()))
        engine.compact()
    state, tables = decode(engine.state(), Unit), []
    with closing(Store(folder / "state")) as store, store.transaction():
        for name in names:
            # Equal networks would share one copy in memory.
            graphs = [_marked(plant.BUNDLE / f"{role}.onnx", name) for role in ("estimator", "forecaster")]
            state.model.id = write_bundle(folder / name, bundle.manifest, *graphs, bundle.learned).id
            Journal(store, name).checkpoint(encode(state))
            tables.append(plant.unit_toml(name, bundle=folder / name))
    return "".join(tables)


def live(config: Path, days: int, estimated: int) -> int:
    """Takes the boiler through so many days of scans as the daemon does, and returns their end.

    Only the last are `estimated`, which saves time: the others lie before the end of the bundle's training.
    """
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())  # a year has thousands of alarms
    settings, recipes = Options(config).load()
    day, arrival = plant.boiler(DAY // SECOND), HostClock().read(fresh=False)
    with closing(Store(settings.state_dir)) as store:
        hub = Hub(store, settings, recipes, replay=False)
        for number in range(estimated - days, estimated):
            for part in np.split(np.arange(len(day)), 4 if number >= 0 else 1):
                times = day.index.to_numpy()[part] + number * DAY
                with hub.outbox.transaction():
                    hub.units["boiler"].take(
                        0, Samples.from_table(list(day), times, day.to_numpy()[part]), arrival
                    )
                    for destination in hub.outbox.queues:
                        hub.outbox.delivered(destination, *store.db.execute(_NEWEST).fetchone())
                hub.finish()
    return int(times[-1])


def _marked(path: Path, name: str) -> bytes:
    network = onnx.load(path)
    network.doc_string = name
    return network.SerializeToString()
