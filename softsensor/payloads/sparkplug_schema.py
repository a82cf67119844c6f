"""The part of Sparkplug B's protobuf schema that scalar metrics and templates use."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

INT32, INT64, DOUBLE, BOOLEAN, TEMPLATE = 3, 4, 10, 11, 19  # datatypes
BIRTH_NUMBER, REBIRTH = "bdSeq", "Node Control/Rebirth"

# Field names with their number and type. Text is declared as bytes, so that one bad name spoils no message.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Payload": {
        "timestamp": (1, "uint64"),
        "metrics": (2, "repeated Metric"),
        "seq": (3, "uint64"),
        "uuid": (4, "bytes"),
        "body": (5, "bytes"),
    },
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
        "template_value": (18, "Template"),
    },
    "Merged": {"metrics": (2, "Metric")},  # where one is declared, protobuf merges all that come
    "Template": {"metrics": (2, "repeated Metric"), "is_definition": (5, "bool")},
    "PropertySet": {"keys": (1, "repeated bytes"), "values": (2, "repeated PropertyValue")},
    "PropertyValue": {"is_null": (2, "bool"), "int_value": (3, "uint32"), "long_value": (4, "uint64")},
}


def _classes(*names: str) -> list[Any]:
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
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


Payload, Merged = _classes("Payload", "Merged")
