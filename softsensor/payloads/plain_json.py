"""The default format: a bare number, {"ts", "value"} or {"ts", "values"}."""

import msgspec
from msgspec import UNSET, UnsetType

from softsensor.payloads.batch import Batch
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.values import Undecodable, parse_json


class _Usual(msgspec.Struct, gc=False):
    ts: int | float | str | None = None
    value: float | UnsetType | None = UNSET
    values: dict[str, float | None] | None = None


_decode_usual = msgspec.json.Decoder(_Usual | float).decode


class PlainJson(Decoder):
    def decode(self, topic: str, matched: str, payload: bytes, batch: Batch) -> None:
        try:
            body = _decode_usual(payload)
        except (ValueError, RecursionError):
            return self._decode_unusual(matched, payload, batch)
        if isinstance(body, float):
            return batch.add(matched, batch.time(None), body)
        if body.values is not None:
            return batch.add_scan(batch.time(body.ts), body.values)
        if body.value is UNSET:
            raise Undecodable("wrong_shape")
        return batch.add(matched, batch.time(body.ts), body.value)

    def _decode_unusual(self, matched: str, payload: bytes, batch: Batch) -> None:
        """Value by value: booleans, numbers as text, and good values beside bad ones."""
        match body := parse_json(payload):
            case {"values": dict(values)}:
                stamp = body.get("ts")
            case {"value": value}:
                stamp, values = body.get("ts"), {matched: value}
            case dict() | list():
                raise Undecodable("wrong_shape")
            case _:
                stamp, values = None, {matched: body}
        time = batch.time(stamp)
        for name, value in values.items():
            batch.add(name, time, value)
