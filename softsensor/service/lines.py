"""Records as InfluxDB line protocol, with times in milliseconds."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import asdict

from softsensor.domain.durations import format_time, to_time
from softsensor.domain.records import Average, Forecast, Record, StepMeans
from softsensor.service.names import influx_tag

_TAGS = frozenset({"target", "tag", "lead", "period", "name"})
_IN_STRING = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": " ", "\r": " "})


def record_lines(unit: str, record: Record) -> Iterator[str]:
    series = f"{record.kind},unit={influx_tag(unit)}"
    if isinstance(record, StepMeans):
        time = to_time(record.time)
        for tag, value in record.values.items():
            if math.isfinite(value):
                yield f"{series},tag={influx_tag(tag)} value={value!r} {time}"
        return
    fields = asdict(record)
    if isinstance(record, Forecast):
        del fields["points"]
        fields["issued"] = format_time(to_time(record.issued))
        series, shared = _spelled(series, fields)
        for point in record.points:
            yield from _line(series, asdict(point), shared)
        return
    if isinstance(record, Average) and record.revision:
        fields["reason"] = record.reason or ""  # InfluxDB would keep that of the revision before
    yield from _line(series, fields)


def _line(series: str, fields: dict[str, Any], shared: Sequence[str] = ()) -> Iterator[str]:
    """A line without fields is not written. `shared` are fields that are spelled already."""
    time = to_time(fields.pop("time"))
    series, own = _spelled(series, fields)
    if shared or own:
        yield f"{series} {','.join([*shared, *own])} {time}"


def _spelled(series: str, fields: dict[str, Any]) -> tuple[str, list[str]]:
    """The series with the tags among the fields, and the other fields. Null is left out."""
    written = []
    for key, value in fields.items():
        kind = type(value)
        if key in _TAGS:
            series += f",{key}={influx_tag(str(value))}"
        elif kind is float:
            if math.isfinite(value):
                written.append(f"{key}={value!r}")
        elif kind is bool:
            written.append(f"{key}={value}")
        elif kind is int:
            written.append(f"{key}={value}i")
        elif value is not None:
            text = format_time(to_time(value)) if kind is datetime else str(value).translate(_IN_STRING)
            written.append(f'{key}="{text}"')
    return series, written
