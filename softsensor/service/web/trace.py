"""A unit's recent records, read back from the store when someone looks. So they outlast a restart."""

import sqlite3
from collections import defaultdict
from weakref import WeakKeyDictionary

from softsensor.domain.durations import to_time
from softsensor.domain.records import Advice, Estimate, Forecast, Hurst, Outlook, Record
from softsensor.engine.status import RECENT_STEPS, Status
from softsensor.service.storage.record_batches import Retention, open_batch
from softsensor.service.units.unit import LiveUnit
from softsensor.service.web.periods import Periods

_GLANCE_STEPS = 2
_CHARTS_KEPT = 8


class Trace:
    """The estimates of the last few steps, and the newest record of the other kinds. All by target."""

    def __init__(self, steps: int) -> None:
        self.estimates: defaultdict[str, dict[int, Estimate]] = defaultdict(dict)  # by time
        self.estimate: dict[str, Estimate] = {}
        self.forecast: dict[str, Forecast] = {}
        self.hurst: dict[str, Hurst] = {}
        self.outlooks: defaultdict[str, dict[str, Outlook]] = defaultdict(dict)  # by period
        self.advice: defaultdict[str, dict[str, Advice]] = defaultdict(dict)  # by period
        self._steps, self._cursor = steps, 0

    def catch_up(self, db: sqlite3.Connection, unit: LiveUnit) -> "Trace":
        if (newest := unit.engine.newest_step) is None:
            return self
        start = newest - self._steps * unit.recipe.settings.step
        batches = db.execute(  # those after `newest` are from before a reset
            "SELECT id, body FROM record_batches INDEXED BY record_batches_by_age "
            "WHERE unit = ? AND retention = ? AND last BETWEEN ? AND ? AND id > ? ORDER BY id",
            (unit.name, Retention.SHORT, start, newest, self._cursor),
        ).fetchall()
        for self._cursor, body in batches:
            for record in open_batch(body):
                self._take(record)
        for estimates in self.estimates.values() if batches else ():
            for time in [time for time in estimates if not start < time <= newest]:
                del estimates[time]
        for target, estimate in list(self.estimate.items()):
            if to_time(estimate.valid_until) < newest:  # since a reload, steps close without one
                del self.estimate[target]
                self.forecast.pop(target, None)
        for outlooks in self.outlooks.values():
            for period in [period for period, each in outlooks.items() if to_time(each.period_end) < newest]:
                del outlooks[period]
        return self

    def _take(self, record: Record) -> None:
        match record:
            case Estimate():
                self.estimate[record.target] = self.estimates[record.target][to_time(record.time)] = record
            case Forecast():
                self.forecast[record.target] = record
            case Hurst():
                self.hurst[record.target] = record
            case Outlook():
                self.outlooks[record.target][record.period] = record
            case Advice():
                self.advice[record.target][record.period] = record


class Traces:
    """Kept by engine, so that they go when a reload replaces it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._glances: WeakKeyDictionary[object, Trace] = WeakKeyDictionary()
        self._periods: WeakKeyDictionary[object, Periods] = WeakKeyDictionary()
        self._charts: WeakKeyDictionary[object, Trace] = WeakKeyDictionary()

    def glance(self, unit: LiveUnit) -> Trace:
        if unit.engine not in self._glances:
            self._glances[unit.engine] = Trace(_GLANCE_STEPS)
        return self._glances[unit.engine].catch_up(self._db, unit)

    def periods(self, unit: LiveUnit, status: Status) -> Periods:
        return self._periods.setdefault(unit.engine, Periods()).catch_up(self._db, unit.name, status)

    def chart(self, unit: LiveUnit) -> Trace:
        trace = self._charts[unit.engine] = self._charts.pop(unit.engine, Trace(RECENT_STEPS))
        if len(self._charts) > _CHARTS_KEPT:
            del self._charts[next(iter(self._charts))]  # the one looked at longest ago
        return trace.catch_up(self._db, unit)
