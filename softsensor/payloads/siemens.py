"""The Siemens Industrial Edge databus, whose data name tags by ids that a metadata topic explains."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from softsensor.config.topics import TopicSettings
from softsensor.payloads.batch import Batch
from softsensor.payloads.gateways import Gateway
from softsensor.payloads.values import Undecodable

MAX_CONNECTORS = 64
_DATA_TOPIC = re.compile(r"((?:.*?/)?ie/)d(/(?:.*?/dp(?=/|$)|.*))(.*)")


class _Definition(msgspec.Struct):
    id: str | int
    name: str


class _Collection(msgspec.Struct, rename="camel"):
    topic: str
    data_point_definitions: list[_Definition] = []


class _Connection(msgspec.Struct, rename="camel"):
    name: str = ""
    data_points: list[_Collection] = []


class _Metadata(msgspec.Struct, rename="camel"):
    connections: list[_Connection]
    hash_version: int | None = None


def _metadata_topic(data_topic: str) -> str | None:
    match = _DATA_TOPIC.fullmatch(data_topic)
    return f"{match[1]}m{match[2]}" if match else None


class Siemens(Gateway):
    """Its memory holds, by metadata topic, the version and each data topic's connection and names by id."""

    def __init__(self, settings: TopicSettings) -> None:
        super().__init__(settings)
        if metadata := _metadata_topic(settings.filter):
            self.filters.append(metadata)

    def messages(self, topic: str, payload: bytes, batch: Batch) -> Iterator[Any]:
        for message in super().messages(topic, payload, batch):
            match message:
                case {"connections": _}:
                    self._learn(topic, message)
                case {"vals": list()}:
                    yield self._named(topic, message, batch)
                case _:
                    yield message

    def _learn(self, topic: str, message: Any) -> None:
        try:
            metadata = msgspec.convert(message, _Metadata)
            tables = {
                collection.topic: [
                    connection.name,
                    {str(d.id): d.name for d in collection.data_point_definitions},
                ]
                for connection in metadata.connections
                for collection in connection.data_points
            }
            msgspec.msgpack.encode([metadata.hash_version, tables])  # what cannot be stored must not be kept
        except (ValueError, OverflowError):
            raise Undecodable("wrong_shape") from None
        if topic not in self.memory and len(self.memory) >= MAX_CONNECTORS:
            raise Undecodable("too_many_sources")
        self.memory[topic] = [metadata.hash_version, tables]
        self.memory_changed = True

    def _named(self, topic: str, message: dict[str, Any], batch: Batch) -> dict[str, Any]:
        source = _metadata_topic(topic)
        version, tables = self.memory.get(source, (None, {}))
        names: dict[str, str]
        # A bridge may have put levels before the topic that the metadata gives.
        tables = [table for own, table in tables.items() if topic.endswith(own)]
        connection, names = tables[0] if tables else ("", {})
        if version is not None and message.get("mdHashVer", version) != version:
            names = {}  # the ids have changed
        items, named = message["vals"], []
        for item in items:
            if type(item) is dict and (name := names.get(str(item.get("id")))) is not None:
                item["name"] = name
                named.append(item)
        if len(named) < len(items):
            why = f"{topic[:200]} has ids that the metadata on {source} has not named yet"
            batch.drop("unknown_id", len(items) - len(named), why)
        return {"connection": connection, "vals": named}
