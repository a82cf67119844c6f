"""The default format: a bare number, {"ts", "value"} or {"ts", "values"}."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import astuple

from softsensor.config.topics import TopicSettings
from softsensor.domain.samples import MAX_TAGS
from softsensor.payloads.batch import Batch, Layout
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.values import Undecodable, parse_json

STEADY = 100  # scans in a row with the same keys; making their parser costs what it saves on as many
_MAX_SERIES = 256

_Value = float | bool | None


class _Stamped(msgspec.Struct, gc=False):
    ts: int | float | str | None = None


class _Usual(_Stamped):
    value: _Value | UnsetType = UNSET
    values: dict[str, _Value] | None = None


_parse_usual = msgspec.json.Decoder(_Usual | float).decode


def _parser_of_scans(names: tuple[str, ...]) -> Callable[[bytes], Any]:
    """Takes exactly these keys. It builds no dict and no strings, and so needs half the time."""
    keys = {f"tag{number}": name for number, name in enumerate(names)}
    fields: list[Any] = [(field, _Value) for field in keys]
    values = msgspec.defstruct("Values", fields, rename=keys, forbid_unknown_fields=True, gc=False)
    scan = msgspec.defstruct("Scan", [("values", values)], bases=(_Stamped,), kw_only=True)
    return msgspec.json.Decoder(scan).decode


class _Series:
    """The latest scans on one topic, while they have the same keys."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.length = layout, 0
        self.parse: Callable[[bytes], Any] | None = None


class PlainJson(Decoder):
    def __init__(self, settings: TopicSettings) -> None:
        super().__init__(settings)
        self._series: dict[str, _Series] = {}  # by topic

    def decode(self, topic: str, matched: str, payload: bytes, batch: Batch) -> None:
        if (series := self._series.get(topic)) and series.parse:
            try:
                scan = series.parse(payload)
            except (ValueError, RecursionError):
                pass
            else:
                return batch.add_scan(series.layout, batch.time(scan.ts), astuple(scan.values))
        try:
            body = _parse_usual(payload)
        except (ValueError, RecursionError):
            return self._decode_unusual(matched, payload, batch)
        if isinstance(body, float):
            return batch.add(matched, batch.time(None), body)
        if body.values is not None:
            try:
                layout = self._follow(topic, tuple(body.values))
            except Undecodable:
                return self._decode_unusual(matched, payload, batch)
            return batch.add_scan(layout, batch.time(body.ts), body.values.values())
        if body.value is UNSET:
            raise Undecodable("wrong_shape")
        return batch.add(matched, batch.time(body.ts), body.value)

    def _follow(self, topic: str, names: tuple[str, ...]) -> Layout:
        series = self._series.get(topic)
        if series is None or series.layout.names != names:
            series = self._series[topic] = _Series(Layout(names))
            held = sum(len(each.layout.names) for each in self._series.values())
            if held > MAX_TAGS or len(self._series) > _MAX_SERIES:
                self._series.clear()
        series.length += 1
        if series.length == STEADY:
            with suppress(ValueError):  # msgspec takes no key with a quote, backslash or control character
                series.parse = _parser_of_scans(names)
        return series.layout

    def _decode_unusual(self, matched: str, payload: bytes, batch: Batch) -> None:
        """Value by value: numbers as text, and good values beside bad ones."""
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
