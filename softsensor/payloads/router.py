"""From MQTT messages to each unit's samples. Needs no broker, clock or store."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import NamedTuple, get_args

import msgspec
from paho.mqtt.matcher import MQTTMatcher

from softsensor.config.topics import TopicSettings
from softsensor.config.unit import UnitSettings
from softsensor.domain.records import Record
from softsensor.domain.references import Reference
from softsensor.domain.samples import Samples
from softsensor.payloads.batch import Batch
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.gateways import SHAPES, Gateway
from softsensor.payloads.line_protocol import LineProtocol
from softsensor.payloads.plain_json import PlainJson
from softsensor.payloads.references import LabResults
from softsensor.payloads.siemens import Siemens
from softsensor.payloads.sparkplug import Sparkplug
from softsensor.payloads.values import Stamps, Undecodable

FORMATS: dict[str, Callable[[TopicSettings], Decoder]] = {
    **dict.fromkeys(SHAPES, Gateway),
    "json": PlainJson,
    "line-protocol": LineProtocol,
    "reference": LabResults,
    "siemens": Siemens,
    "sparkplug": Sparkplug,
}

REPLAY = "replay/"
MAX_PAYLOAD = 2 * 1024 * 1024  # bytes
_MAX_CACHED = 4_000_000  # bytes of topics, each counted with its overhead
_OUTPUT_KINDS = {record.kind for record in get_args(Record)}

# Topic; payload, or None if over MAX_PAYLOAD; whether it is neither retained, redelivered nor queued.
Message = tuple[bytes, bytes | None, bool]


class _Route(NamedTuple):
    unit: str
    decoder: Decoder
    topic: str
    matched: str


class _DotAsSlash(Decoder):
    def decode(self, topic: str, matched: str, payload: bytes, batch: Batch) -> None:
        raise Undecodable("dot_as_slash")


class Router:
    """`drop` is told the unit ("" for none), reason, count and an example of all that is not used.

    `outputs` are the topics that are written for the control system.
    """

    def __init__(
        self,
        units: Mapping[str, UnitSettings],
        prefix: str,
        drop: Callable[[str, str, int, str], None],
        replay: bool = False,
        outputs: Collection[str] = (),
    ) -> None:
        self._prefix, self._drop, self._outputs = prefix, drop, outputs
        self._root = REPLAY if replay else ""
        self._batches = {
            name: Batch(Stamps(unit.timezone), partial(drop, name), unit.state_sources)
            for name, unit in units.items()
        }
        self._decoders: dict[tuple[str, str, str], Decoder] = {}
        listeners: dict[str, list[tuple[str, str, Decoder]]] = {}
        for name, unit in units.items():
            series = None  # all of a unit's topics share the names
            for topic in unit.topics:
                decoder = self._decoders[name, topic.filter, topic.format] = FORMATS[topic.format](topic)
                if isinstance(decoder, Gateway) and decoder.series:
                    series = decoder.series = series or decoder.series
                for topic_filter in decoder.filters:
                    listeners.setdefault(topic_filter, []).append((topic_filter, name, decoder))
        self._matcher, self._with_slashes = MQTTMatcher(), MQTTMatcher()
        for topic_filter, entries in listeners.items():
            self._matcher[topic_filter] = self._with_slashes[topic_filter.replace(".", "/")] = entries
        self.filters = sorted(self._root + topic_filter for topic_filter in listeners)
        self._routes: dict[bytes, list[_Route] | str] = {}
        self._cached = 0
        self._waiting: dict[Decoder, str] = {}  # with their units
        self.references: dict[str, list[Reference]] = {}  # the lab results in the last messages, by unit

    def decode(self, messages: Iterable[Message], arrival: int) -> dict[str, Samples]:
        batches: dict[str, Batch] = {}
        for raw_topic, payload, fresh in messages:
            routes = self._routes.get(raw_topic) or self._learn(raw_topic)
            if isinstance(routes, str):
                self._drop("", routes, 1, raw_topic[:200].decode(errors="replace"))
                continue
            for unit, decoder, topic, matched in routes:
                batch = batches[unit] = self._batches[unit]
                batch.arrival, batch.fresh = arrival, fresh
                try:
                    if payload is None:
                        raise Undecodable("too_large")
                    decoder.decode(topic, matched, payload, batch)
                except Exception as error:  # a message that ended the process would come again for ever
                    reason = str(error) if isinstance(error, Undecodable) else "decoder_failed"
                    batch.drop(reason, 1, f"{topic[:200]}: {(payload or b'')[:100]!r}")
                if decoder.waits:
                    self._waiting[decoder] = unit
        for decoder, unit in list(self._waiting.items()):
            batch = batches[unit] = self._batches[unit]
            batch.arrival, batch.fresh = arrival, False
            decoder.time_out(batch)
            if not decoder.waits:
                del self._waiting[decoder]
        self.references = {unit: batch.references for unit, batch in batches.items() if batch.references}
        return {unit: samples for unit, batch in batches.items() if len(samples := batch.take())}

    def take_replies(self) -> list[tuple[str, bytes]]:
        """Each once, though several units may have asked."""
        replies: dict[str, bytes] = {}
        for decoder in self._decoders.values():
            if decoder.replies:
                replies |= {self._root + topic: payload for topic, payload in decoder.replies}
                decoder.replies.clear()
        return list(replies.items())

    def take_memory(self) -> bytes | None:
        """What the decoders remember, if that has changed since the last call."""
        if not any(decoder.memory_changed for decoder in self._decoders.values()):
            return None
        for decoder in self._decoders.values():
            decoder.memory_changed = False
        return msgspec.msgpack.encode({key: decoder.memory for key, decoder in self._decoders.items()})

    def recall(self, memory: bytes) -> None:
        for key, remembered in msgspec.msgpack.decode(memory).items():
            if key in self._decoders:
                self._decoders[key].memory = remembered

    def _learn(self, raw_topic: bytes) -> list[_Route] | str:
        self._cached += len(raw_topic) + 100
        if self._cached > _MAX_CACHED:
            self._routes.clear()
            self._cached = 0
        routes = self._routes[raw_topic] = self._route(raw_topic.decode(errors="replace"))
        return routes

    def _route(self, topic: str) -> list[_Route] | str:
        """In each unit the most specific filter wins. Without any, the reason why."""
        if not topic.startswith(self._root):
            return "no_unit"
        topic = topic.removeprefix(self._root)
        if topic in self._outputs or self._is_output(topic):
            return "own_output"
        found = [entry for entries in self._matcher.iter_match(topic) for entry in entries]
        if topic.startswith(REPLAY):  # a live unit that listens to "#" must not hear a replay
            found = [entry for entry in found if entry[0].startswith(REPLAY)]
        winners: dict[str, str] = {}  # the matcher tries a name before "+", and "+" before "#"
        routes = [
            _Route(unit, decoder, topic, _matched_levels(topic_filter, topic))
            for topic_filter, unit, decoder in found  # decoders may share a filter, as for metadata
            if winners.setdefault(unit, topic_filter) == topic_filter
        ]
        return routes or self._garbled(topic) or "no_unit"

    def _garbled(self, topic: str) -> list[_Route]:
        """The units whose filters would match, had the broker not turned their dots into slashes."""
        found = [entry for entries in self._with_slashes.iter_match(topic) for entry in entries]
        decoders = {unit: decoder for _, unit, decoder in found if not topic.startswith(REPLAY)}
        return [_Route(unit, _DotAsSlash(decoder.settings), topic, "") for unit, decoder in decoders.items()]

    def _is_output(self, topic: str) -> bool:
        if not topic.startswith(self._prefix + "/"):
            return False
        levels = topic[len(self._prefix) + 1 :].split("/")
        return levels[0] in ("status", "marker") if len(levels) <= 2 else levels[1] in _OUTPUT_KINDS


def _matched_levels(topic_filter: str, topic: str) -> str:
    """The levels that wildcards stand for; without any, the last level."""
    levels, patterns = topic.split("/"), topic_filter.split("/")
    matched = [level for level, pattern in zip(levels, patterns, strict=False) if pattern == "+"]
    if patterns[-1] == "#":
        matched += levels[len(patterns) - 1 :]
    return "/".join(matched or levels[-1:])
