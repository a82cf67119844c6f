"""Sparkplug B, as a listener that is never the primary host."""

from dataclasses import dataclass, replace
from typing import Any

from google.protobuf.message import DecodeError

from softsensor.config.topics import TopicSettings
from softsensor.domain.durations import SECOND
from softsensor.payloads.batch import Batch
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.paths import Naming
from softsensor.payloads.sparkplug_schema import BIRTH_NUMBER, BOOLEAN, REBIRTH, Payload, metric_value
from softsensor.payloads.values import Undecodable

NAMESPACE = "spBv1.0"
MAX_NODES = 1000
MAX_METRICS = 200_000  # remembered over all nodes
_REBIRTH_PAUSE = 30 * SECOND
_TYPES = {"NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH"}
_HOUSEKEEPING = (BIRTH_NUMBER, "Node Control/", "Device Control/", "Node Info/", "Properties/")


@dataclass
class _Session:
    """What holds of an edge node only while we hear it."""

    seq: int | None = None
    newest: int | None = None  # the node's time at its last message
    heard: int = 0  # the arrival of that message
    asked: int | None = None  # when a rebirth was last requested


@dataclass
class _Source:
    root: str  # the topic up to the namespace
    group: str
    node: str
    device: str  # "" for the node itself

    @property
    def key(self) -> str:
        return f"{self.group}/{self.node}"


def split_filter(topic_filter: str) -> tuple[str, str, str, str]:
    """The levels up to the namespace, then group, node and device; the device is "" for the node alone."""
    root, _, rest = topic_filter.partition(NAMESPACE + "/")
    levels = rest.split("/")
    if levels[-1] == "#" and len(levels) <= 4:
        levels = [*[*levels[:-1], "+", "+", "+"][:3], "#"]
    group, _, node, device = [*levels, ""][:4]
    return root + NAMESPACE, group, node, device


class Sparkplug(Decoder):
    """Its memory holds each node's last births: their number, datatypes by device and name, and aliases."""

    def __init__(self, settings: TopicSettings) -> None:
        super().__init__(settings)
        root, group, node, self._device = split_filter(settings.filter)
        # A node's births and sequence numbers run over all its devices and message types.
        self.filters = [f"{root}/{group}/+/{node}/#"]
        self._naming = Naming(settings.tag) if settings.tag else None
        self._sessions: dict[str, _Session] = {}

    def decode(self, topic: str, matched: str, payload: bytes, batch: Batch) -> None:
        root, _, rest = topic.partition(NAMESPACE + "/")
        group, kind, node, device = [*rest.split("/"), "", "", ""][:4]
        if group == "STATE" or kind not in _TYPES:
            return  # commands and host states
        try:
            message = Payload.FromString(payload)
        except DecodeError:
            raise Undecodable("not_protobuf") from None
        source = _Source(root, group, node, device)
        if source.key not in self._sessions and len(self._sessions) >= MAX_NODES:
            raise Undecodable("too_many_sources")
        session = self._sessions.setdefault(source.key, _Session())
        if kind == "NDEATH":
            self._node_died(source, message, batch)
            return
        self._follow(source, kind, message, batch)
        if kind.endswith("BIRTH"):
            self._remember(source, message)
        if kind == "DDEATH":
            self._mark_stale(source, message.timestamp or self._node_time(session, batch), batch)
        elif self._wanted(device):
            self._read(source, message, kind.endswith("BIRTH"), batch)

    def _wanted(self, device: str) -> bool:
        return self._device in (device, "#") or (self._device == "+" and device != "")

    def _follow(self, source: _Source, kind: str, message: Any, batch: Batch) -> None:
        session = self._sessions[source.key]
        if kind != "NBIRTH" and session.seq is None:
            self._ask_for_births(source, batch)  # they may have changed while we were away
        elif kind != "NBIRTH" and message.HasField("seq"):
            missed = (message.seq - session.seq - 1) % 256
            if 0 < missed < 255:  # 255 is the same message again
                batch.drop(
                    "sequence_gap", missed, f"{source.key[:200]}: seq {message.seq} after {session.seq}"
                )
                self._ask_for_births(source, batch)
        session.seq = message.seq
        if message.timestamp:
            session.newest, session.heard = message.timestamp, batch.arrival

    def _remember(self, source: _Source, message: Any) -> None:
        others = [node for key, node in self.memory.items() if source.device or key != source.key]
        known = sum(1 + len(types) for node in others for types in node["types"].values())
        if known + len(message.metrics) > MAX_METRICS:
            raise Undecodable("too_many_sources")
        if not source.device or source.key not in self.memory:
            self.memory[source.key] = {"birth": _birth_number(message), "types": {}, "aliases": {}}
        node = self.memory[source.key]
        named = [(_name(metric), metric) for metric in message.metrics if metric.name]
        node["types"][source.device] = {name: metric.datatype for name, metric in named}
        # By device, since some nodes break the rule that an alias is unique over all of theirs.
        node["aliases"][source.device] = {m.alias: name for name, m in named if m.HasField("alias")}
        self.memory_changed = True

    def _read(self, source: _Source, message: Any, birth: bool, batch: Batch) -> None:
        node = self.memory.get(source.key, {})
        types, aliases = (node.get(table, {}).get(source.device, {}) for table in ("types", "aliases"))
        unknown = 0
        for metric in message.metrics:
            name = _name(metric) or (aliases.get(metric.alias) if metric.HasField("alias") else None)
            datatype = metric.datatype or types.get(name)
            if not name or (datatype is None and (metric.int_value >> 7 or metric.long_value >> 63)):
                unknown += 1  # without its datatype, an integer's sign cannot be told
            elif not name.startswith(_HOUSEKEEPING):
                try:
                    time = _metric_time(metric, message, birth, batch)
                    batch.add(self._tag(source, name), time, metric_value(metric, datatype))
                except Undecodable as problem:
                    batch.drop(str(problem), 1, f"{source.key[:200]}: {name[:100]!r}")
        if unknown:
            remedy = (
                "A rebirth is being requested"
                if self.settings.rebirth
                else "No rebirth is requested, as that writes to plant equipment: "
                "have the node send its births again, or set rebirth = true on the topic"
            )
            batch.drop("unknown_alias", unknown, f"{source.key[:100]} has sent no birth for these. {remedy}.")
            self._ask_for_births(source, batch)

    def _node_died(self, source: _Source, message: Any, batch: Batch) -> None:
        node = self.memory.get(source.key)
        if node is None or len({node["birth"], _birth_number(message)} - {None}) > 1:
            return  # the will of an earlier connection
        session = self._sessions[source.key]
        try:
            time = self._node_time(session, batch)
            for device in node["types"]:
                self._mark_stale(replace(source, device=device), time, batch)
        finally:
            del self.memory[source.key]  # its next session may deal out other aliases
            self.memory_changed, session.seq = True, None

    def _node_time(self, session: _Session, batch: Batch) -> int:
        """Now, on the node's clock: a will is stamped when the node connects, not when it dies."""
        if session.newest is None:
            return batch.time(None)
        return session.newest + max(batch.arrival - session.heard, 1)

    def _mark_stale(self, source: _Source, stamp: int, batch: Batch) -> None:
        if self._wanted(source.device):
            time = batch.time(stamp)
            for name in self.memory.get(source.key, {}).get("types", {}).get(source.device, ()):
                if not name.startswith(_HOUSEKEEPING):
                    batch.add(self._tag(source, name), time, None)

    def _tag(self, source: _Source, name: str) -> str:
        return self._naming.name(({"name": name}, vars(source))) if self._naming else name

    def _ask_for_births(self, source: _Source, batch: Batch) -> None:
        session = self._sessions[source.key]
        paused = session.asked is not None and 0 <= batch.arrival - session.asked < _REBIRTH_PAUSE
        if self.settings.rebirth and not paused:
            session.asked = batch.arrival
            request = Payload(timestamp=batch.arrival)
            request.metrics.add(name=REBIRTH.encode(), datatype=BOOLEAN, boolean_value=True)
            topic = f"{source.root}{NAMESPACE}/{source.group}/NCMD/{source.node}"
            self.replies.append((topic, request.SerializeToString()))


def _name(metric: Any) -> str:
    return metric.name.decode(errors="replace")


def _birth_number(message: Any) -> int | None:
    numbers = (m.long_value or m.int_value for m in message.metrics if _name(m) == BIRTH_NUMBER)
    return next(numbers, None)


def _metric_time(metric: Any, message: Any, birth: bool, batch: Batch) -> int:
    if metric.is_historical:
        if not metric.timestamp:
            raise Undecodable("stale_without_time")  # at any other time it would pass for the live value
        return batch.time(metric.timestamp)
    # A birth states present values, however long ago they last changed.
    stamp = max(metric.timestamp, message.timestamp) if birth else metric.timestamp or message.timestamp
    return batch.time(stamp or None)
