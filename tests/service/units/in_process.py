"""A unit with its store and a real bundle, but no broker. The plant is synthetic."""

import tomllib
from math import inf
from pathlib import Path

import numpy as np

from softsensor.config.service import StoreSettings
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import MINUTE
from softsensor.domain.marks import Mark, Signature
from softsensor.domain.samples import Samples
from softsensor.service.clock import Arrival
from softsensor.service.counters import Counters, Drops
from softsensor.service.storage.archive import published_records
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.store import Store
from softsensor.service.units import marks, references
from softsensor.service.units.recipe import Recipe
from softsensor.service.units.unit import LiveUnit
from tests.service.site import START

BUNDLE = Path(__file__).parents[2] / "formats/bundle-1"
SETTINGS = f"""
topics = "plant/#"
step = "1m"
bundle = "{BUNDLE}"
hurst_window = 64
tags.fuel_total.role = "totaliser"
tags.CAL = {{ on_change = true, max_age = "48h" }}
[targets.NOx]
delay = "2m"
invalid_when = "CAL == 1"
limits = {{ "1h" = 150, "24h" = 140 }}
"""


def plant(minutes, seed=0):
    """Rows of (tag, time, value), two scans a step. NOx is about 132."""
    random, rows = np.random.default_rng(seed), [("CAL", START, 0.0)]
    for minute in np.arange(0, minutes, 0.5):
        values = {"load": 10 + np.sin(minute / 9), "air": 10 + np.cos(minute / 3), "dust": random.random()}
        values |= {"fuel_total": 10 * minute + np.sin(minute / 2), "NOx": 132 + 4 * np.sin((minute - 2) / 9)}
        rows += [(tag, at(minute), value + random.normal(0, 0.02)) for tag, value in values.items()]
    return rows


def at(minute):
    return START + round(minute * MINUTE)


def with_readings(rows, first, stop, reading):
    return [(n, t, reading(v) if n == "NOx" and at(first) <= t < at(stop) else v) for n, t, v in rows]


def between(rows, first, stop):
    return [row for row in rows if at(first) <= row[1] < at(stop)]


class Running:
    def __init__(self, folder, settings=SETTINGS, **store):
        self.folder, self._settings = folder, StoreSettings(**store)
        self.start(settings)

    def start(self, settings=SETTINGS):
        self.store, counters = Store(self.folder), Counters()
        self.outbox = Outbox(self.store)
        self.outbox.configure(self._settings, influx=False)
        recipe = Recipe.load(UnitSettings.model_validate(tomllib.loads(settings)))
        self.unit = LiveUnit(
            "a", marks.marked(recipe, "a", self.store), self.store, self.outbox, counters, Drops(counters)
        )
        with self.outbox.transaction():
            self.unit.resume()

    def kill_and_start(self, settings=SETTINGS):
        self.store.close()
        self.start(settings)

    def feed(self, rows, batch=500):
        """As the daemon does, with a checkpoint where one is due."""
        for first in range(0, len(rows), batch):
            with self.outbox.transaction():
                self.unit.take(
                    0, Samples.from_rows(rows[first : first + batch]), Arrival(2**42, 2**42, fresh=False)
                )
                if self.unit.needs_checkpoint(inf):
                    self.unit.checkpoint()

    def wait(self, seconds=3):
        with self.outbox.transaction():
            for _ in range(seconds):
                self.unit.take(1000, Samples.from_rows([]), Arrival(2**42, 2**42, fresh=False))

    def mark(self, first, stop, valid=False):
        return self.apply(Mark("a", "NOx", at(first), at(stop), valid, Signature("tester", 0, "a test")))

    def apply(self, mark):
        with self.outbox.transaction():
            return marks.apply(mark, self.unit, self.store)

    def give(self, change):
        """Results, a factor or a decision. Gives the unit's list."""
        references.check(change, self.unit, self.store)
        with self.outbox.transaction():
            references.apply(change, self.unit, self.store, self.outbox)
        return marks.references_of("a", self.store)

    def rework(self, deadline=inf):
        with self.outbox.transaction():
            self.unit.rework(deadline)
        assert "failure" not in self.unit.alarms.active

    def records(self, kind, start=None):
        return [record for record in published_records(self.folder, "a", start) if record.kind == kind]

    def averages(self):
        """The target's last revisions, by period and start. Each revision must follow the one before."""
        last = {}
        for average in self.records("average"):
            if average.tag == "NOx":
                before = last.get(key := (average.period, average.time))
                assert average.revision == (before.revision + 1 if before else 0)
                last[key] = average
        return last
