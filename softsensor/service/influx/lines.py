"""Records as InfluxDB line protocol, with times in milliseconds."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import asdict

from softsensor.domain.durations import format_time, to_time
from softsensor.domain.records import Alarm, Average, Explanation, Forecast, Point, Record, Rolling, StepMeans
from softsensor.service.names import influx_tag

_TAGS = frozenset({"target", "tag", "lead", "period", "name", "rev"})
_NULL = "null"  # also what is not finite
_IN_STRING = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": " ", "\r": " "})


def newest(records: Iterable[tuple[str, Record]]) -> list[tuple[str, Record]]:
    """Without those whose point a later one replaces."""
    kept: dict[object, tuple[str, Record]] = {}
    for number, (unit, record) in enumerate(records):
        if type(record) is Average:
            kept[unit, record.time, record.period, record.tag] = unit, record
        elif type(record) is Rolling:
            kept[unit, record.time, record.period, record.target] = unit, record
        elif type(record) is Alarm:
            kept[unit, record.time, record.name] = unit, record
        else:
            kept[number] = unit, record
    return [*kept.values()]


def record_lines(unit: str, record: Record) -> list[str]:
    series = f"{record.kind},unit={influx_tag(unit)}"
    if isinstance(record, StepMeans):
        heads, end = _heads(series, tuple(record.values)), f" {to_time(record.time)}"
        numbers = zip(heads, _numbers([*record.values.values()]), strict=False)
        return [f"{head}{number}{end}" for head, number in numbers if number != _NULL]
    fields = asdict(record)
    if isinstance(record, Forecast):
        del fields["points"]
        return [*_point_lines(*_spelled(series, fields), record.points)]
    time = to_time(fields["time"])
    if isinstance(record, Explanation):
        shares = ({"target": record.target} | asdict(each) for each in fields.pop("contributions"))
        lines = [own for share in shares for own in line("contribution", unit, share, time)]
        return line(record.kind, unit, fields, time) + lines
    if not isinstance(record, Average | Rolling):
        return line(record.kind, unit, fields, time)
    # InfluxDB 3 may keep either of two points with one series and time, so each revision has its own too.
    own = line(f"{record.kind}_revision", unit, fields | {"rev": record.revision}, time)
    if record.revision:
        fields["reason"] = record.reason or ""  # InfluxDB would keep that of the revision before
    return line(record.kind, unit, fields, time) + own


def line(measurement: str, unit: str, fields: Mapping[str, Any], time: int) -> list[str]:
    """None without fields."""
    series, written = _spelled(f"{measurement},unit={influx_tag(unit)}", fields)
    return [f"{series} {written} {time}"] if written else []


def _point_lines(series: str, shared: str, points: list[Point]) -> Iterator[str]:
    numbers = iter(_numbers([each for point in points for each in (point.value, point.lower, point.upper)]))
    for point, value, lower, upper in zip(points, numbers, numbers, numbers, strict=False):
        band = "" if _NULL in (value, lower, upper) else f",value={value},lower={lower},upper={upper}"
        yield f"{series},lead={point.lead} {shared}{band} {to_time(point.time)}"


@lru_cache(maxsize=256)
def _heads(series: str, tags: tuple[str, ...]) -> list[str]:
    return [f"{series},tag={influx_tag(tag)} value=" for tag in tags]


def _numbers(values: list[float] | list[float | None]) -> list[str]:
    """msgspec spells floats several times as fast as `repr` does."""
    return msgspec.json.encode(values).decode()[1:-1].split(",")


def _spelled(series: str, fields: Mapping[str, Any]) -> tuple[str, str]:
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
        elif value is not None and key != "time":
            text = format_time(to_time(value)) if kind is datetime else str(value).translate(_IN_STRING)
            written.append(f'{key}="{text}"')
    return series, ",".join(written)
