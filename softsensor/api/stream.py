"""A model that runs while its rows come in."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from softsensor.api.arguments import Time, name_of
from softsensor.api.frames import FrameReader, NoTimes
from softsensor.api.messages import python_errors, warn
from softsensor.api.results import Records
from softsensor.api.what_if import WhatIf
from softsensor.domain.durations import to_time
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.records import Forecast, Outlook, Record, moment_of
from softsensor.domain.samples import MAX_MAGNITUDE, Samples
from softsensor.engine.unit import Engine
from softsensor.evaluation.records import RecordTables
from softsensor.history import History
from softsensor.history.spool import CHUNK
from softsensor.history.tag_names import TagNames

_EXPECTED_DROPS = ("ignored", "repeated")


class Stream:
    """Comes from `Model.stream`. Its memory is bounded, however long it runs."""

    def __init__(self, engine: Engine, reader: FrameReader, inputs: Sequence[str]) -> None:
        self._engine, self._reader, spec = engine, reader, engine.spec
        self._names = TagNames(
            {each: name for name in (*inputs, *spec.tags) for each in (name, *spec.tag(name).sources)}
        )
        self._awaited = dict.fromkeys(inputs)  # those that no row has had
        self._newest: dict[tuple[str, str | None], Forecast | Outlook] = {}  # by target and period

    def push(self, row: pd.Series | pd.DataFrame | Mapping[Any, Any], time: Time | None = None) -> Records:
        """Takes one row, or a DataFrame of several, and gives the records of the steps that it closes.

        A row's time is `time`, its field "time", or the name of a Series. All that was measured up to then
        must have been pushed: what comes later counts as late, as it does in the daemon.
        """
        with python_errors():
            try:
                block = self._reader.block(_as_frame(row, time))
            except NoTimes:
                if isinstance(row, pd.DataFrame):
                    raise
                raise UserError(
                    'The row has no date and time. Give them as in push(row, "2025-03-14T09:00").'
                ) from None
        order, rows = np.argsort(block.time, kind="stable"), CHUNK // (len(block.names) + 1)
        table = np.where(abs(block.table) < MAX_MAGNITUDE, block.table, np.nan).T
        parts = (order[first : first + rows] for first in range(0, len(order), rows))
        names, tables = self._named(block.names), RecordTables()
        tables.add(self._take(Samples.from_table(names, block.time[p], table[p]) for p in parts))
        if self._awaited and len(tables.published("estimate")):  # until then, a slow tag may still come
            lacking, self._awaited = [*self._awaited], {}
            hint = did_you_mean(lacking[0], set(names) - self._names.configured.keys())
            warn(f"The model needs {', '.join(map(repr, lacking))}, which no row has had.{hint}")
        return Records(tables)

    def what_if(self, settings: Mapping[Any, float]) -> WhatIf:
        """What would follow if the controls were set to these values after the newest step, and held."""
        if not isinstance(settings, Mapping | pd.Series):
            raise UserError('The settings are a dict of controls and their values, as in {"urea": 240}.')
        engine, values = self._engine, {name_of(name): _number(each) for name, each in settings.items()}
        if not (engine.adviser and engine.spec.responses):
            raise UserError(
                "The model does not know what its controls do. Call its advise(history) first, or load it "
                'with responses="advice/responses.json".'
            )
        if (now := engine.newest_step) is None or not engine.status().running:
            raise UserError("The unit is off, or no step has closed yet.")
        current = [each for each in self._newest.values() if to_time(moment_of(each)) == now]
        forecasts = [each for each in current if isinstance(each, Forecast)]
        outlooks = [each for each in current if isinstance(each, Outlook)]
        return WhatIf.of(engine.adviser.what_if(values, now, forecasts, outlooks), forecasts)

    def _named(self, columns: Sequence[str]) -> list[str]:
        names = [self._names.among(column, columns) for column in columns]
        for name in names:
            self._awaited.pop(self._names.tag(name), None)
        return names

    def _take(self, batches: Iterable[Samples]) -> Iterator[Record]:
        before = self._engine.dropped
        for record in self._run(batches):
            if isinstance(record, Forecast | Outlook):
                self._newest[record.target, record.period if isinstance(record, Outlook) else None] = record
            yield record
        for reason, count in (self._engine.dropped - before).items():
            if reason not in _EXPECTED_DROPS:
                warn(f"{count:,} sample(s) were dropped: {reason.replace('_', ' ')}.")

    def _run(self, batches: Iterable[Samples]) -> Iterator[Record]:
        """They are in time order."""
        newest = None
        for samples in filter(len, batches):
            newest = int(samples.time[-1])
            yield from self._engine.feed(samples)
        if newest is not None:
            yield from self._engine.close_through(newest)


def caught_up(stream: Stream, history: History) -> Stream:
    deque(stream._take(history.chunks()), maxlen=0)
    return stream


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise UserError(f"{value!r} is not a number.") from None


def _as_frame(row: object, time: Time | None) -> pd.DataFrame:
    if isinstance(row, pd.DataFrame) and time is None:
        return row
    if not isinstance(row, pd.Series | Mapping):
        raise UserError("Push a Series or a dict with its time, or a DataFrame that has times of its own.")
    time = row.name if time is None and isinstance(row, pd.Series) else time
    return pd.DataFrame([dict(row)], index=None if time is None else [time])
