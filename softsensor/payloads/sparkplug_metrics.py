"""The metrics in a Sparkplug payload, also in a compressed one and within templates."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError
from msgspec import Struct
from msgspec.structs import astuple

from softsensor.payloads.compression import decompress
from softsensor.payloads.sparkplug_schema import INT32, INT64, TEMPLATE, Merged, Payload
from softsensor.payloads.values import Undecodable

MAX_METRICS = 200_000  # in one message, and remembered over all nodes
_MAX_UNPACKED = 4 * 1024 * 1024  # bytes; parsed, they may take 60 times as much
_TOO_LONG = 501  # a name is cut where it is refused anyway, since each member repeats its template's
_COMPRESSED = b"SPBV1.0_COMPRESSED"
_SIGNED_WIDTHS: dict[int | None, int] = {1: 8, 2: 16, INT32: 32, INT64: 64}
_VALUE_FIELDS = ("double_value", "float_value", "int_value", "long_value", "boolean_value")


class Metric(Struct, gc=False):
    """With what it inherits from the templates around it."""

    name: str  # "" under an unknown alias; a member's is "instance/member"
    wire: Any
    timestamp: int
    historical: bool
    bad: bool

    @property
    def datatype(self) -> int:
        """0 where it is left to the birth."""
        return TEMPLATE if self.wire.HasField("template_value") else self.wire.datatype


class Scan(NamedTuple):
    """A message's metrics, side by side."""

    names: list[Any]
    stamps: list[int]
    values: list[Any]


def parse(payload: bytes) -> Any:
    try:
        message = outer = Payload.FromString(payload)
        if outer.uuid == _COMPRESSED:
            message = Payload(timestamp=outer.timestamp, seq=outer.seq if outer.HasField("seq") else None)
            message.MergeFromString(decompress(outer.body, _MAX_UNPACKED))
    except DecodeError:
        raise Undecodable("not_protobuf") from None
    if message.uuid == _COMPRESSED or (message.body and not message.metrics):
        raise Undecodable("wrong_shape")
    if (message is not outer or len(payload) > MAX_METRICS) and _count(message.metrics) > MAX_METRICS:
        raise Undecodable("too_large")
    return message


def _count(metrics: Any) -> int:
    if len(metrics) > MAX_METRICS:
        return len(metrics)
    return len(metrics) + sum(
        _count(m.template_value.metrics) for m in metrics if m.HasField("template_value")
    )


def flatten(
    metrics: Iterable[Any], aliases: Mapping[int, str], within: Metric | None = None
) -> Iterator[Metric]:
    """Each instance of a template is followed by its members. Definitions hold no values."""
    prefix, _, timestamp, historical, bad = astuple(within) if within else ("", None, 0, False, False)
    for wire in metrics:
        if not wire.name:
            name = aliases.get(wire.alias, "") if wire.HasField("alias") else ""
        elif within is None:
            name = wire.name.decode(errors="replace")
        else:
            name = prefix and f"{prefix}/{wire.name.decode(errors='replace')}"
        failed = bad or _is_bad(wire)
        metric = Metric(
            name[:_TOO_LONG], wire, wire.timestamp or timestamp, wire.is_historical or historical, failed
        )
        if not wire.HasField("template_value"):
            yield metric
        elif not wire.template_value.is_definition:
            yield metric
            yield from flatten(wire.template_value.metrics, aliases, metric)


def as_scan(message: Any, aliases: Mapping[int, str], types: Mapping[str, int]) -> Scan | None:
    """None unless all are live values with a known name, outside templates."""
    has = {field.name for field, _ in Merged.FromString(message.SerializeToString()).metrics.ListFields()}
    wires = [*message.metrics]
    names: list[Any]
    if "name" in has:
        names = [wire.name.decode(errors="replace") for wire in wires]
    else:
        names = [aliases.get(alias) if (alias := own.alias) or own.HasField("alias") else "" for own in wires]
    datatypes = [*map(types.get, names)]
    if "datatype" in has:
        datatypes = [wire.datatype or born for wire, born in zip(wires, datatypes, strict=True)]
    historical = "is_historical" in has and any(wire.is_historical for wire in wires)
    if historical or "template_value" in has or TEMPLATE in datatypes or not all(names):
        return None
    values = [wire.double_value or wire.float_value for wire in wires]
    for place in [place for place, value in enumerate(values) if not value]:
        if not is_readable(wires[place], datatypes[place]):
            return None
        values[place] = metric_value(wires[place], datatypes[place])
    if has & {"is_null", "properties"}:
        values = [None if _is_bad(wire) else value for wire, value in zip(wires, values, strict=True)]
    return Scan(names, [wire.timestamp for wire in wires], values)


def is_readable(wire: Any, datatype: int | None) -> bool:
    """Without its datatype, an integer's sign cannot be told."""
    return datatype is not None or not (wire.int_value >> 7 or wire.long_value >> 63)


def metric_value(wire: Any, datatype: int | None) -> Any:
    """Text for what is no number, such as a data set."""
    for field in _VALUE_FIELDS:
        if wire.HasField(field):
            value = getattr(wire, field)
            if type(value) is int and (width := _SIGNED_WIDTHS.get(datatype)):
                half = 1 << width - 1  # senders extend the sign to the type's width, or to the field's
                return (value + half) % (2 * half) - half
            return value
    return wire.string_value.decode(errors="replace")


def _is_bad(wire: Any) -> bool:
    return wire.is_null or (wire.HasField("properties") and not _good(wire.properties))


def _good(properties: Any) -> bool:
    """Sparkplug's good is 192; Ignition's other good codes lie just above it."""
    for key, value in zip(properties.keys, properties.values, strict=False):
        if key == b"Quality" and not value.is_null:
            return 192 <= (value.int_value or value.long_value) <= 255
    return True
