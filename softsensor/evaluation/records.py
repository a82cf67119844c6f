"""Records as tables, and as the CSV files of a backtest or an export."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from msgspec import inspect

from softsensor.domain.errors import UserError
from softsensor.domain.records import (
    Acknowledgement,
    Advice,
    Alarm,
    Average,
    Estimate,
    Explanation,
    Forecast,
    Hurst,
    Outlook,
    Record,
    Residual,
    Rolling,
)

FILES: dict[type[Record], str] = {
    Estimate: "estimates.csv",
    Explanation: "explanations.csv",
    Forecast: "forecasts.csv",
    Average: "averages.csv",
    Rolling: "rolling.csv",
    Outlook: "outlooks.csv",
    Advice: "advice.csv",
    Hurst: "hurst.csv",
    Residual: "residuals.csv",
    Alarm: "alarms.csv",
    Acknowledgement: "acknowledgements.csv",
}
FORMULA = r"(\s*[=+\-@]|[\t\r])"  # how a cell starts that a spreadsheet would run
_TIME = pa.timestamp("us", "UTC")  # as Python spells fractions of a second
_BATCH = 20_000
_PLAIN = {
    inspect.DateTimeType: _TIME,
    inspect.FloatType: pa.float64(),
    inspect.IntType: pa.int64(),
    inspect.BoolType: pa.bool_(),
}


def _arrow_type(kind: inspect.Type) -> pa.DataType:
    if isinstance(kind, inspect.UnionType):
        return _arrow_type(next(each for each in kind.types if not isinstance(each, inspect.NoneType)))
    if isinstance(kind, inspect.ListType):
        return pa.list_(_arrow_type(kind.item_type))
    if isinstance(kind, inspect.StructType):
        return pa.struct((field.name, _arrow_type(field.type)) for field in kind.fields)
    return _PLAIN.get(type(kind), pa.string())


_FIELDS = {record.kind: _arrow_type(inspect.type_info(record)) for record in FILES}


@cache
def _empty(kind: str) -> pa.RecordBatch:
    return _batch([], _FIELDS[kind])


class RecordTables:
    """A table for each kind of record, in the order in which they came; a forecast has a row a point."""

    def __init__(self) -> None:
        self._batches = {kind: [_empty(kind)] for kind in _FIELDS}

    def add(self, records: Iterable[Record]) -> None:
        records = iter(records)
        while batch := list(islice(records, _BATCH)):
            by_kind = defaultdict(list)
            for record in batch:
                by_kind[record.kind].append(record)
            for kind in by_kind.keys() & _FIELDS.keys():
                self._batches[kind].append(_batch(by_kind[kind], _FIELDS[kind]))

    def frame(
        self, kind: str, name: str | None = None, columns: Sequence[str] = (), lead: int | None = None
    ) -> pd.DataFrame:
        """Times are milliseconds. `name` picks one target or tag, and `lead` those points of forecasts."""
        table = pa.Table.from_batches(self._batches[kind])
        if lead is not None:
            table = table.filter(pc.equal(table["lead"], lead))
        if name is not None:
            table = table.filter(pc.equal(table["tag" if kind == "average" else "target"], name))
        return _frame(table.select(columns or table.column_names))

    def published(self, kind: str) -> pd.DataFrame:
        """The rows and columns of its file, with times in UTC."""
        table = pa.Table.from_batches(self._batches[kind])
        columns = [c.cast(pa.string()) if pa.types.is_dictionary(c.type) else c for c in table.columns]
        return pa.table(columns, table.column_names).to_pandas()

    def write(self, folder: Path) -> dict[str, int]:
        """Every file, also the empty ones. Returns their numbers of rows."""
        folder.mkdir(parents=True, exist_ok=True)
        for record, name in FILES.items():
            _write_csv(self._batches[record.kind], folder / name)
        return {name: sum(map(len, self._batches[record.kind])) for record, name in FILES.items()}


def latest_revisions(averages: pd.DataFrame) -> pd.DataFrame:
    return averages.drop_duplicates(["time", "period", "tag"], keep="last").sort_values("time", kind="stable")


def read_estimates(folder: Path) -> pd.DataFrame:
    path = folder if folder.is_file() else folder / FILES[Estimate]
    with path.open("rb") as file:
        uom = ["uom"] * (b"uom" in file.readline(10_000))
    frame = _frame(read_table(path, Estimate, ["time", "target", "value", "uncorrected", "bundle_id", *uom]))
    return frame if uom else frame.assign(uom=None)


def read_table(
    path: Path, record: type[Record], columns: Sequence[str] = (), names: Sequence[str] = ()
) -> pa.Table:
    """Those columns, or all that the file has. `names` picks targets or tags. Text is as it was published."""
    types = {field.name: field.type for field in _FIELDS[record.kind]}
    options = pyarrow.csv.ConvertOptions(
        column_types=types, include_columns=columns, null_values=[""], strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )  # fmt: skip
    owner, parts = "tag" if record is Average else "target", []
    try:
        with path.open("rb") as file:
            reader = pyarrow.csv.open_csv(
                file, None, pyarrow.csv.ParseOptions(newlines_in_values=True), options
            )
            for part in reader:
                part = part.filter(pc.is_in(_as_published(part[owner]), pa.array(names))) if names else part
                parts.append(pa.record_batch(list(map(_as_published, part.columns)), reader.schema))
    except (pa.ArrowException, KeyError, UnicodeError) as error:
        raise UserError(f"{path}: {error}. Give the file as backtest or export wrote it.") from None
    return pa.Table.from_batches(parts, reader.schema)


def _as_published(column: pa.Array) -> pa.Array:
    if column.type == pa.string() and pc.any(pc.starts_with(column, "'")).as_py():
        return pc.replace_substring_regex(column, f"^'{FORMULA}", r"\1")
    return column


def _batch(items: Sequence[Any], fields: pa.StructType) -> pa.RecordBatch:
    """A column a field. A field that lists points gives way to theirs, and each point gets a row."""
    columns: dict[str, pa.Array] = {}
    owners, own = None, []
    for field in fields:
        values = list(map(attrgetter(field.name), items))
        if pa.types.is_list(field.type):
            points = _batch(list(chain.from_iterable(values)), field.type.value_type)
            columns |= zip(points.column_names, points.columns, strict=True)
            owners = np.repeat(np.arange(len(items)), list(map(len, values)))
        else:
            columns[field.name] = _column(values, field.type)
            own.append(field.name)
    if owners is not None:
        columns |= {name: columns[name].take(owners) for name in own}
    return pa.record_batch(columns)


def _column(values: list[Any], kind: pa.DataType) -> pa.Array:
    column = pa.array(values, kind)
    if kind == pa.float64():  # null, as on MQTT
        return pc.if_else(pc.is_finite(column), column, None)
    return column.dictionary_encode() if kind == pa.string() else column


def _frame(table: pa.Table) -> pd.DataFrame:
    columns = [pc.divide(c.cast(pa.int64()), 1000) if c.type == _TIME else c for c in table.columns]
    return pa.table(columns, table.column_names).to_pandas()


def _write_csv(batches: list[pa.RecordBatch], path: Path) -> None:
    names, options = batches[0].column_names, pyarrow.csv.WriteOptions(include_header=False)
    with path.open("wb") as file:
        file.write(",".join(names).encode() + b"\n")
        for batch in batches:
            pyarrow.csv.write_csv(pa.table(list(map(_cells, batch.columns)), names), file, options)


def _cells(column: pa.Array) -> pa.Array:
    if column.type == _TIME:  # by a cast without the zone, as strftime would take most of an export's time
        fractions = (column.drop_null().cast(pa.int64()).to_numpy() % 1_000_000).any()
        times = column.cast(pa.timestamp("ms" if fractions else "s")).cast(pa.string())
        return pc.binary_join_element_wise(pc.replace_substring(times, " ", "T"), "Z", "")
    if pa.types.is_dictionary(column.type):
        return pc.replace_substring_regex(column.dictionary, f"^{FORMULA}", r"'\1").take(column.indices)
    return column
