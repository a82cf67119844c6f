"""Sparkplug B, as a listener that is never the primary host."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, repeat
from typing import Any

from softsensor.config.topics import TopicSettings
from softsensor.domain.durations import SECOND
from softsensor.payloads.batch import Batch
from softsensor.payloads.columns import FEW, as_one, for_each, spread
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.paths import Naming
from softsensor.payloads.sparkplug_births import HOUSEKEEPING, birth_number, remember, tags
from softsensor.payloads.sparkplug_metrics import as_scan, flatten, is_readable, metric_value, parse
from softsensor.payloads.sparkplug_order import Order
from softsensor.payloads.sparkplug_schema import BOOLEAN, REBIRTH, TEMPLATE, Payload
from softsensor.payloads.values import Undecodable

NAMESPACE = "spBv1.0"
MAX_NODES = 1000
_REBIRTH_PAUSE = 30 * SECOND
_TYPES = {"NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH"}


@dataclass
class _Source:
    root: str  # the topic up to the namespace
    group: str
    node: str
    device: str  # "" for the node itself

    @property
    def key(self) -> str:
        return f"{self.group}/{self.node}"


@dataclass
class _Message:
    source: _Source
    kind: str
    payload: Any
    read: bool = False


@dataclass
class _Session:
    """What holds of an edge node only while we hear it."""

    source: _Source
    order: Order[_Message] = field(default_factory=Order)
    followed: bool = False  # since its last death
    newest: int | None = None  # the node's time at its last message
    heard: int = 0  # the arrival of that message
    asked: int | None = None  # when a rebirth was last requested


def split_filter(topic_filter: str) -> tuple[str, str, str, str]:
    """The levels up to the namespace, then group, node and device; the device is "" for the node alone."""
    root, _, rest = topic_filter.partition(NAMESPACE + "/")
    levels = rest.split("/")
    if levels[-1] == "#" and len(levels) <= 4:
        levels = [*[*levels[:-1], "+", "+", "+"][:3], "#"]
    group, _, node, device = [*levels, ""][:4]
    return root + NAMESPACE, group, node, device


class Sparkplug(Decoder):
    """Its memory holds each node's last births."""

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
        message = _Message(source := _Source(root, group, node, device), kind, parse(payload))
        if source.key not in self._sessions:
            if len(self._sessions) >= MAX_NODES:
                raise Undecodable("too_many_sources")
            self._sessions[source.key] = _Session(source)
        session = self._sessions[source.key]
        if kind == "NDEATH":
            self._node_died(source, message.payload, batch)
        else:
            self._follow(session, message, batch)

    def time_out(self, batch: Batch) -> None:
        for session in self._sessions.values():
            if session.order.waiting:
                self._take(session, session.order.overdue(batch.arrival), batch)
        self.waits = any(session.order.waiting for session in self._sessions.values())

    def _wanted(self, device: str) -> bool:
        return self._device in (device, "#") or (self._device == "+" and device != "")

    def _follow(self, session: _Session, message: _Message, batch: Batch) -> None:
        source, seq, stamp = message.source, message.payload.seq, message.payload.timestamp
        if message.kind != "NBIRTH" and not session.followed:
            self._ask_for_births(source, batch)  # they may have changed while we were away
        session.followed = True
        if stamp:
            session.newest, session.heard = stamp, batch.arrival
        if message.kind == "NBIRTH":
            due = session.order.restart(seq, stamp, message)
        elif message.payload.HasField("seq"):
            due = session.order.add(seq, stamp, batch.arrival, message)
        else:
            due = [message]
        self._take(session, due, batch)
        # Samples have their own times, so only those wait whose birth may be the missing message.
        born = source.device in self.memory.get(source.key, {}).get("types", ())
        if not message.read and (born or message.kind == "DBIRTH"):
            self._take(session, [message], batch)
        self.waits |= bool(session.order.waiting)

    def _take(self, session: _Session, messages: list[_Message], batch: Batch) -> None:
        """A birth that was read ahead of its turn is remembered again: an NBIRTH may have come between."""
        for message in messages:
            source, payload, birth = message.source, message.payload, message.kind.endswith("BIRTH")
            unread, message.read = not message.read, True
            try:
                if birth:
                    remember(self.memory, source.key, source.device, payload)
                    self.memory_changed = True
                if unread and message.kind == "DDEATH":
                    self._mark_stale(source, payload.timestamp or self._node_time(session, batch), batch)
                elif unread and self._wanted(source.device):
                    self._read(source, payload, birth, batch)
            except Undecodable as problem:
                batch.drop(str(problem), 1, f"{source.key[:200]}: {message.kind}")
        if session.order.lost:
            batch.drop("sequence_gap", session.order.lost, f"messages of {session.source.key[:200]}")
            session.order.lost = 0
            self._ask_for_births(session.source, batch)

    def _read(self, source: _Source, message: Any, birth: bool, batch: Batch) -> None:
        node = self.memory.get(source.key, {})
        types, aliases = (node.get(table, {}).get(source.device, {}) for table in ("types", "aliases"))
        scan = None if birth or len(message.metrics) < FEW else as_scan(message, aliases, types)
        if scan and not any(map(str.startswith, scan.names, repeat(HOUSEKEEPING))):
            with suppress(Undecodable):  # whose cause is then found metric by metric
                times = for_each(partial(_metric_time, message, birth, batch), as_one(scan.stamps))
                names, count = self._tag(source, as_one(scan.names)), len(scan.values)
                batch.add_all(spread(names, count), spread(times, count), scan.values)
                return
        unknown, failed = 0, {}
        for metric in flatten(message.metrics, aliases):
            name, wire = metric.name, metric.wire
            datatype = metric.datatype or types.get(name)
            if not name or not is_readable(wire, datatype):
                unknown += 1
            elif not name.startswith(HOUSEKEEPING):
                try:
                    time = _metric_time(message, birth, batch, metric.timestamp, metric.historical)
                    if datatype != TEMPLATE:
                        value = None if metric.bad else metric_value(wire, datatype)
                        batch.add(self._tag(source, name), time, value)
                    elif metric.bad:
                        failed[name] = time
                except Undecodable as problem:
                    batch.drop(str(problem), 1, f"{source.key[:200]}: {name[:100]!r}")
        for name in tags(types) if failed else ():  # a bad instance need not list its members
            instances = accumulate(name.split("/")[:-1], "{}/{}".format)
            if times := [failed[instance] for instance in instances if instance in failed]:
                batch.add(self._tag(source, name), times[0], None)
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
        if node is None or len({node["birth"], birth_number(message)} - {None}) > 1:
            return  # the will of an earlier connection
        session = self._sessions[source.key]
        self._take(session, session.order.end(), batch)
        try:
            time = self._node_time(session, batch)
            for device in node["types"]:
                self._mark_stale(replace(source, device=device), time, batch)
        finally:
            del self.memory[source.key]  # its next session may deal out other aliases
            self.memory_changed, session.followed = True, False

    def _node_time(self, session: _Session, batch: Batch) -> int:
        """Now, on the node's clock: a will is stamped when the node connects, not when it dies."""
        if session.newest is None:
            return batch.now()
        return session.newest + max(batch.arrival - session.heard, 1)

    def _mark_stale(self, source: _Source, stamp: int, batch: Batch) -> None:
        if self._wanted(source.device):
            time = batch.time(stamp)
            for name in tags(self.memory.get(source.key, {}).get("types", {}).get(source.device, {})):
                batch.add(self._tag(source, name), time, None)

    def _tag(self, source: _Source, name: Any) -> Any:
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


def _metric_time(message: Any, birth: bool, batch: Batch, stamp: int, historical: bool = False) -> int | None:
    if historical:
        if not stamp:
            raise Undecodable("stale_without_time")  # at any other time it would pass for the live value
        return batch.time(stamp)
    # A birth states present values, however long ago they last changed.
    return batch.time((max(stamp, message.timestamp) if birth else stamp or message.timestamp) or None)
