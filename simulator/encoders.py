"""Scans to MQTT messages, in the formats that a replay can speak."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Protocol

from msgspec.json import encode

from simulator.publisher import Message
from simulator.scans import Scan
from simulator.sparkplug_node import SparkplugNode
from softsensor.config.topics import TopicSettings
from softsensor.domain.errors import UserError, did_you_mean

_UNFIT_FOR_A_TOPIC = re.compile(r"[+#\x00-\x1f\x7f-\x9f]|^$")


class Encoder(Protocol):
    def messages(self, scan: Scan) -> Iterator[Message]: ...


class JsonEncoder:
    def __init__(self, topic_filter: str, names: Sequence[str], per_tag: bool) -> None:
        self.topic = re.sub("[+#]", "scan", topic_filter)
        self.per_tag = per_tag
        self._filter = topic_filter
        self._tag_topic = lru_cache(maxsize=2 * len(names))(self._spell)

    def messages(self, scan: Scan) -> Iterator[Message]:
        if scan.raw is not None:
            yield Message(self.topic, scan.raw, scan.retain)
        elif self.per_tag:
            for tag, value in scan.values.items():
                yield Message(*self._one(scan, tag, value), scan.retain)
        else:
            yield Message(self.topic, self._several(scan, scan.values), scan.retain)

    def _several(self, scan: Scan, values: dict[str, Any]) -> bytes:
        return encode({"values": values} if scan.stamp is None else {"ts": scan.stamp, "values": values})

    def _one(self, scan: Scan, tag: str, value: Any) -> tuple[str, bytes]:
        topic = self._tag_topic(tag)
        if topic is None:
            return self.topic, self._several(scan, {tag: value})
        return topic, encode(value if scan.stamp is None else {"ts": scan.stamp, "value": value})

    def _spell(self, tag: str) -> str | None:
        """The topic whose wildcard levels spell the tag, if the filter has room for them."""
        wildcards = len(re.findall("[+#]", self._filter))
        parts = tag.split("/", wildcards - 1 if self._filter.endswith("#") else -1)
        if len(parts) != wildcards or _UNFIT_FOR_A_TOPIC.search(tag):
            return None
        return re.sub("[+#]", lambda _: parts.pop(0), self._filter)


class KepwareEncoder(JsonEncoder):
    def _several(self, scan: Scan, values: dict[str, Any]) -> bytes:
        time = {} if scan.stamp is None else {"t": scan.stamp}
        items = [{"id": tag, "v": v if v == v else 0, "q": v == v, **time} for tag, v in values.items()]
        return encode({"timestamp": scan.due, "values": items} if time else {"values": items})

    def _one(self, scan: Scan, tag: str, value: Any) -> tuple[str, bytes]:
        return self.topic, self._several(scan, {tag: value})


ENCODERS: dict[str, Callable[[str, Sequence[str], bool], Encoder]] = {
    "json": JsonEncoder,
    "kepware": KepwareEncoder,
    "sparkplug": SparkplugNode,
}


def build_encoder(
    topics: Sequence[TopicSettings], wanted: str | None, prefix: str, names: Sequence[str], per_tag: bool
) -> Encoder:
    """For the unit's first topic in the wanted format; by default, in any that a replay can speak."""
    spoken = ", ".join(ENCODERS)
    if wanted is not None and wanted not in ENCODERS:
        hint = did_you_mean(wanted, ENCODERS) or f" Use one of {spoken}."
        raise UserError(f"--format: a replay cannot publish {wanted!r}.{hint}")
    if prefix and _UNFIT_FOR_A_TOPIC.search(prefix):
        raise UserError(f"--topic-prefix: {prefix!r} cannot start a topic. Use plain text without + or #.")
    lead = f"{prefix.rstrip('/')}/" if prefix else ""
    for topic in topics:
        if topic.format in ((wanted,) if wanted else ENCODERS):
            return ENCODERS[topic.format](lead + topic.filter, names, per_tag)
    example = "spBv1.0/plant/#" if wanted == "sparkplug" else "plant/#"
    raise UserError(
        f"None of the unit's topics has the format {wanted or 'of a replay (' + spoken + ')'}. "
        f'Add {{ filter = "{example}", format = "{wanted or "json"}" }} to its topics.'
    )
