"""The default format: a bare number, {"ts", "value"} or {"ts", "values"}."""

from typing import Any, TypedDict

import msgspec

from softsensor.config.topics import TopicSettings
from softsensor.payloads.batch import Batch
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.quality import judge, not_bad, one_of
from softsensor.payloads.values import Undecodable, parse_json


class _Fields(TypedDict, total=False):
    """All others are skipped unread, so a "°C" in Latin-1 beside the value does no harm."""

    ts: Any
    value: Any
    values: Any
    quality: Any
    Quality: Any
    q: Any
    status: Any
    Status: Any
    StatusCode: Any


_QUALITY = ("quality", "Quality")
_REMARKS = ("q", "status", "Status", "StatusCode")  # which may mean something else
_EITHER = frozenset(_QUALITY + _REMARKS)
_parse = msgspec.json.Decoder(_Fields | float).decode


class PlainJson(Decoder):
    def __init__(self, settings: TopicSettings) -> None:
        super().__init__(settings)
        self._judge = one_of(*settings.good) if settings.good else judge

    def decode(self, topic: str, matched: str, payload: bytes, batch: Batch) -> None:
        try:
            body = _parse(payload)
        except (ValueError, RecursionError):  # text, NaN, or a fault that needs its reason
            body = parse_json(payload)
        if not isinstance(body, dict):
            body = {} if isinstance(body, list) else {"value": body}
        if not isinstance(values := body.get("values"), dict):
            if "value" not in body:
                raise Undecodable("wrong_shape")
            values = {matched: body["value"]}
        time = batch.time(body.get("ts"))
        if not _EITHER.isdisjoint(body):
            values = {
                name: value if self._good(name, body, batch) else None for name, value in values.items()
            }
        if len(values) == 1:
            name, value = values.popitem()
            batch.add(name, time, value)
        else:
            batch.add_all([*values], [time] * len(values), [*values.values()])

    def _good(self, name: str, body: Any, batch: Batch) -> bool:
        for key in _QUALITY:
            quality = body.get(key)
            if "values" in body and isinstance(quality, dict) and judge(quality) is None:
                quality = quality.get(name)
            if quality is not None:
                if (good := self._judge(quality)) is None:
                    batch.drop("unknown_quality", 1, f"{name[:100]!r} has the quality {quality!r:.100}")
                return bool(good)
        return all(not_bad(body.get(key)) for key in _REMARKS)
