"""The JSON formats that differ only in their paths and in what they call good quality."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from softsensor.config.topics import TopicSettings
from softsensor.payloads.batch import Batch
from softsensor.payloads.compression import GZIP, decompress
from softsensor.payloads.decoder import Decoder
from softsensor.payloads.opc_ua import OPC_UA
from softsensor.payloads.paths import Reader, Shape
from softsensor.payloads.quality import one_of
from softsensor.payloads.series import SeriesNames
from softsensor.payloads.values import Undecodable, parse_json

MAX_UNPACKED = 16 * 1024 * 1024  # bytes
MAX_ITEMS = 300_000  # fields and lines in one message
_PATH_KEYS = ("each", "value", "quality", "time", "tag")


_neuron = partial(Shape, time=["timestamp"])
_telegraf = partial(
    Shape,
    time=["timestamp"],
    tag=["{key}", "name"],
    remark=["fields.Quality", "fields.quality", "tags.Quality", "tags.quality"],
)

# Every shape that fits a message reads it. One whose samples are the message's own keys is the last resort.
SHAPES: dict[str, list[Shape]] = {
    "kepware": [
        Shape("values.*", ["v"], ["q"], ["t", "timestamp"], ["id", "{key}"], one_of(True, 1, 192, "good")),
    ],
    "opcua": OPC_UA,
    "neuron": [
        _neuron("values.*"),
        _neuron("errors.*", failed=True),
        _neuron("tags.*", tag=["name"], quality=["error"], good=one_of(0)),
    ],
    "telegraf": [_telegraf("fields.*"), _telegraf("metrics.*.fields.*")],
    "line-protocol": [_telegraf("fields.*")],
    "siemens": [Shape("vals.*", ["val"], ["qc"], ["ts"], ["name"], one_of(2, 3))],
    "umh": [Shape(time=["timestamp_ms"]), Shape("*", time=["timestamp_ms"])],
    "paths": [Shape()],
}


class Gateway(Decoder):
    """Reads a format's shapes, with any paths that the configuration gives in place of theirs."""

    def __init__(self, settings: TopicSettings) -> None:
        super().__init__(settings)
        own: dict[str, Any] = {key: paths for key in _PATH_KEYS if (paths := getattr(settings, key))}
        if settings.good:
            own["good"] = one_of(*settings.good)
        self._readers = [
            Reader(replace(shape, timed=bool(settings.time), **own)) for shape in SHAPES[settings.format]
        ]
        by_field = settings.format in ("telegraf", "line-protocol") and not settings.tag
        self.series = SeriesNames(self) if by_field else None

    def decode(self, topic: str, matched: str, payload: bytes, batch: Batch) -> None:
        for message in self.messages(topic, payload, batch):
            try:
                for reader in self._fitting(message):
                    reader.read(message, matched, batch, self.series)
            except Undecodable as problem:
                batch.drop(str(problem), 1, f"{topic[:200]}: {payload[:100]!r}")

    def messages(self, topic: str, payload: bytes, batch: Batch) -> Iterable[Any]:
        body = parse_json(unpacked(payload))
        return body if isinstance(body, list) else [body]

    def _fitting(self, message: Any) -> Sequence[Reader]:
        if isinstance(message, dict):
            fitting = [reader for reader in self._readers if reader.fits(message)]
            if fitting := fitting or [
                reader for reader in self._readers if reader.shape.each.startswith("*")
            ]:
                return fitting
        raise Undecodable("wrong_shape")


def unpacked(payload: bytes) -> bytes:
    """The text, also from gzip. One of endless tiny items would hold up every unit, so it is refused."""
    text = decompress(payload, MAX_UNPACKED) if payload.startswith(GZIP) else payload
    if len(text) > MAX_ITEMS and text.count(b",") + text.count(b"\n") > MAX_ITEMS:
        raise Undecodable("too_large")
    return text
