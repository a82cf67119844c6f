"""Scans as each gateway spells them."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from msgspec.json import encode

from benchmarks.rig import plant
from simulator.publisher import Message
from simulator.scans import Scan
from simulator.sparkplug_node import SparkplugNode
from softsensor.domain.durations import to_datetime

Rows = list[tuple[str, float, int]]  # name, value and time

_DEVICE = 60  # tags. Where each has its own time, the devices were polled a few milliseconds apart
_TOPIC, _SIEMENS_DATA, _SIEMENS_NAMES = "plant/boiler/scan", "ie/d/j/s7/dp/r/boiler", "ie/m/j/s7/dp"
_SPARKPLUG = "spBv1.0/plant/+/edge"
_TOPICS = {
    "siemens": {"filter": _SIEMENS_DATA},
    "sparkplug": {"filter": _SPARKPLUG},
    "paths": {"each": "TagData.*.Values.*", "time": "Time"},
}


def _values(rows: Rows) -> dict[str, float]:
    return {name: value for name, value, _ in rows}


_BODIES: dict[str, Callable[[int, Rows], Any]] = {
    "json": lambda time, rows: {"ts": time, "values": _values(rows)},
    "kepware": lambda time, rows: {
        "timestamp": time,
        "values": [{"id": name, "v": value, "q": True, "t": own} for name, value, own in rows],
    },
    "opcua": lambda _, rows: {
        "Messages": [{"Payload": {n: {"Value": v, "SourceTimestamp": to_datetime(t)} for n, v, t in rows}}]
    },
    "neuron": lambda time, rows: {"timestamp": time, "values": _values(rows), "errors": {}},
    "telegraf": lambda time, rows: {"name": "stack", "tags": {}, "timestamp": time, "fields": _values(rows)},
    "siemens": lambda _, rows: {
        "vals": [{"id": str(n), "val": v, "qc": 3, "ts": to_datetime(t)} for n, (_, v, t) in enumerate(rows)]
    },
    "umh": lambda time, rows: {"timestamp_ms": time, **_values(rows)},
    "paths": lambda time, rows: {"TagData": [{"Time": to_datetime(time), "Values": _values(rows)}]},
}
FORMATS = [*_BODIES, "line-protocol", "sparkplug"]


def topic(format: str) -> dict[str, str]:
    """The unit's entry in `topics`."""
    return {"filter": _TOPIC, "format": format} | _TOPICS.get(format, {})


def unit_toml(format: str) -> str:
    entry = ", ".join(f'{key} = "{text}"' for key, text in topic(format).items())
    return re.sub(r"(?m)^topics = .*", f"topics = [{{ {entry} }}]", plant.unit_toml())


def messages(format: str, table: pd.DataFrame) -> Iterator[list[Message]]:
    """By scan. The first comes with whatever names the tags."""
    node, lead_in = SparkplugNode(_SPARKPLUG, list(table), per_tag=False), []
    if format == "siemens":
        names = [{"id": str(number), "name": name} for number, name in enumerate(table)]
        points = {"topic": _SIEMENS_DATA, "dataPointDefinitions": names}
        lead_in = [Message(_SIEMENS_NAMES, encode({"connections": [{"dataPoints": [points]}]}))]
    for time, values in plant.scans(table):
        if format == "sparkplug":
            yield [*node.messages(Scan(time, time, values))]
        elif format == "line-protocol":
            fields = ",".join(f"{name}={value}" for name, value in values.items())
            yield [Message(_TOPIC, f"stack {fields} {time}000000".encode())]
        else:
            rows = [(*item, time + 5 * (n // _DEVICE)) for n, item in enumerate(values.items())]
            yield [*lead_in, Message(topic(format)["filter"], encode(_BODIES[format](time, rows)))]
            lead_in = []
