"""Lab results as JSON, with the columns of their file: one object, or a list of them."""

from typing import Any

from softsensor.domain.marks import Signature
from softsensor.domain.references import COVERAGE_FACTOR, Reference
from softsensor.domain.samples import MAX_MAGNITUDE
from softsensor.payloads.batch import Batch
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.values import Undecodable, parse_json, to_number

_MOST = 100  # in a message, as each is compared with the unit's past while the present waits


class LabResults(Decoder):
    def decode(self, topic: str, matched: str, payload: bytes, batch: Batch) -> None:
        found = parse_json(payload)
        items = found if isinstance(found, list) else [found]
        if len(items) > _MOST:
            raise Undecodable("too_large")
        for item in items:
            try:
                batch.references.append(_result(item, topic, batch))
            except Undecodable:
                batch.drop("bad_result", 1, f"{topic[:200]}: {ascii(item)[:200]}")


def _result(item: Any, topic: str, batch: Batch) -> Reference:
    """The hub fills in the unit."""
    if not isinstance(item, dict):
        raise Undecodable
    start, end = (batch.time(item.get(key, item.get("time"))) for key in ("start", "end"))
    target, reason, stated = item.get("target"), item.get("reason") or "", item.get("uncertainty") or 0
    value = to_number(item.get("value"))
    if isinstance(stated, str) and stated.endswith("%"):
        stated = to_number(stated[:-1]) * abs(value) / 100
    uncertainty = to_number(stated)
    texts = all(isinstance(own, str) and own.isprintable() and len(own) <= 1000 for own in (target, reason))
    numbers = abs(value) < MAX_MAGNITUDE and 0 <= uncertainty < MAX_MAGNITUDE
    if start is None or end is None or end < start or not (texts and numbers):
        raise Undecodable
    made = Signature(f"MQTT {topic[:200]}", batch.arrival, reason)
    return Reference("", str(target), start, end, value, uncertainty / COVERAGE_FACTOR, made)
