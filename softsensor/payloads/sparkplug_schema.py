"""The part of Sparkplug B's protobuf schema that scalar metrics use, and the values in it."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

INT32, INT64, DOUBLE, BOOLEAN = 3, 4, 10, 11  # datatypes
BIRTH_NUMBER, REBIRTH = "bdSeq", "Node Control/Rebirth"
_SIGNED_WIDTHS = {1: 8, 2: 16, INT32: 32, INT64: 64}
_VALUE_FIELDS = ("double_value", "float_value", "int_value", "long_value", "boolean_value")

# Field names with their number and type. Text is declared as bytes, so that one bad name spoils no message.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, "repeated Metric"), "seq": (3, "uint64")},
    "Metric": {
        "name": (1, "bytes"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "PropertySet"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "bytes"),
    },
    "PropertySet": {"keys": (1, "repeated bytes"), "values": (2, "repeated PropertyValue")},
    "PropertyValue": {"is_null": (2, "bool"), "int_value": (3, "uint32"), "long_value": (4, "uint64")},
}


def _payload_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field, (number, declared) in fields.items():
            repeated, _, kind = declared.rpartition(" ")
            typed: Any = {"type_name": f".{kind}"} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            label = "LABEL_REPEATED" if repeated else "LABEL_OPTIONAL"
            message.field.add(name=field, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def metric_value(metric: Any, datatype: int) -> Any:
    """None for null and for bad quality; text for what is no number, such as a data set."""
    if metric.is_null or (metric.HasField("properties") and not _good(metric.properties)):
        return None
    for field in _VALUE_FIELDS:
        if metric.HasField(field):
            value = getattr(metric, field)
            if type(value) is int and (width := _SIGNED_WIDTHS.get(datatype)):
                half = 1 << width - 1  # senders extend the sign to the type's width, or to the field's
                return (value + half) % (2 * half) - half
            return value
    return metric.string_value.decode(errors="replace")


def _good(properties: Any) -> bool:
    """Sparkplug's good is 192; Ignition's other good codes lie just above it."""
    for key, value in zip(properties.keys, properties.values, strict=False):
        if key == b"Quality" and not value.is_null:
            return 192 <= (value.int_value or value.long_value) <= 255
    return True
