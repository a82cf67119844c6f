"""Records as tables, and as the CSV files of a backtest or an export.

They take the way of the JSON that the daemon publishes. That keeps files and messages alike, and both its
writer and its reader are far quicker than a loop over fields.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
from msgspec import inspect

from softsensor.domain.errors import UserError
from softsensor.domain.records import Alarm, Average, Estimate, Forecast, Hurst, Outlook, Record, Residual

FILES: dict[type[Record], str] = {
    Estimate: "estimates.csv",
    Forecast: "forecasts.csv",
    Average: "averages.csv",
    Outlook: "outlooks.csv",
    Hurst: "hurst.csv",
    Residual: "residuals.csv",
    Alarm: "alarms.csv",
}
TIME = pa.timestamp("us", "UTC")  # as JSON spells fractions of a second
_BATCH = 20_000
FORMULA = r"(\s*[=+\-@]|[\t\r])"  # how a cell starts that a spreadsheet would run
_PLAIN = {
    inspect.DateTimeType: TIME,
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
        return pa.struct((field.encode_name, _arrow_type(field.type)) for field in kind.fields)
    return _PLAIN.get(type(kind), pa.string())


_SCHEMAS = {record.kind: pa.schema(_arrow_type(inspect.type_info(record))) for record in FILES}


class RecordTables:
    """A table for each kind of record, in the order in which they came; a forecast has a row a point."""

    def __init__(self) -> None:
        self._parts = {kind: [_flat(schema.empty_table())] for kind, schema in _SCHEMAS.items()}

    def add(self, records: Iterable[Record]) -> None:
        records = iter(records)
        while batch := list(islice(records, _BATCH)):
            by_kind = defaultdict(list)
            for record in batch:
                by_kind[record.kind].append(record)
            for kind in by_kind.keys() & _SCHEMAS.keys():
                table = pyarrow.json.read_json(
                    pa.BufferReader(msgspec.json.Encoder().encode_lines(by_kind[kind])),
                    pyarrow.json.ReadOptions(use_threads=False),
                    pyarrow.json.ParseOptions(_SCHEMAS[kind]),
                )
                self._parts[kind].append(_flat(table))

    def table(self, kind: str) -> pa.Table:
        return pa.concat_tables(self._parts[kind])

    def frame(self, kind: str, name: str | None = None, columns: list[str] | None = None) -> pd.DataFrame:
        """Times are milliseconds. `name` picks one target or tag."""
        whole = self.table(kind)
        table = whole.select(columns) if columns else whole
        if name is not None:
            table = table.filter(pc.equal(whole["tag" if kind == "average" else "target"], name))
        return _frame(table)

    def write(self, folder: Path) -> dict[str, int]:
        """Every file, also the empty ones. Returns their numbers of rows."""
        folder.mkdir(parents=True, exist_ok=True)
        for record, name in FILES.items():
            with (folder / name).open("wb") as file:
                table = self.table(record.kind)
                file.write(",".join(table.column_names).encode() + b"\n")
                for batch in table.to_batches():
                    cells = pa.table([_cells(column) for column in batch.columns], table.column_names)
                    pyarrow.csv.write_csv(cells, file, pyarrow.csv.WriteOptions(include_header=False))
        return {name: self.table(record.kind).num_rows for record, name in FILES.items()}


def read_estimates(folder: Path) -> pd.DataFrame:
    path = folder if folder.is_file() else folder / FILES[Estimate]
    wanted = "time", "target", "value", "uncorrected", "bundle_id"
    types = {name: _SCHEMAS["estimate"].field(name).type for name in wanted}
    options = pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types))
    try:
        with path.open("rb") as file:
            frame = _frame(pyarrow.csv.read_csv(file, convert_options=options))
    except pa.ArrowException as error:
        raise UserError(f"{path}: {error}. Give the file as backtest or export wrote it.") from None
    return frame.assign(target=frame["target"].str.replace(f"^'{FORMULA}", r"\1", regex=True))


def _frame(table: pa.Table) -> pd.DataFrame:
    columns = [pc.divide(c.cast(pa.int64()), 1000) if c.type == TIME else c for c in table.columns]
    return pa.table(columns, table.column_names).to_pandas()


def _flat(table: pa.Table) -> pa.Table:
    """Text is kept once for all its rows, and a list of points becomes rows."""
    columns = {
        name: column.dictionary_encode() if column.type == pa.string() else column
        for name, column in zip(table.column_names, table.combine_chunks().columns, strict=True)
    }
    if "points" in columns:
        points, nested = columns["points"], columns
        owners, columns = pc.list_parent_indices(points), {}
        for name, column in nested.items():
            if column is points:
                flat = pc.list_flatten(points)
                columns |= {field.name: pc.struct_field(flat, field.name) for field in flat.type}
            else:
                columns[name] = column.take(owners)
    return pa.table(columns)


def _cells(column: pa.Array) -> pa.Array:
    if column.type == TIME:
        distinct = column.dictionary_encode()
        times = distinct.dictionary.to_numpy()
        unit: Literal["ms", "s"] = "ms" if (times.view(np.int64) % 1_000_000).any() else "s"
        return pa.array(np.datetime_as_string(times, unit, "UTC").tolist(), pa.string()).take(
            distinct.indices
        )
    if pa.types.is_dictionary(column.type):
        return pc.replace_substring_regex(column.dictionary, f"^{FORMULA}", r"'\1").take(column.indices)
    return column


def latest_revisions(averages: pd.DataFrame) -> pd.DataFrame:
    return averages.drop_duplicates(["time", "period", "tag"], keep="last").sort_values("time", kind="stable")
