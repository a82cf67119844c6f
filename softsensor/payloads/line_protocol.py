"""InfluxDB line protocol. Each line is read as the message that Telegraf would write for it in JSON."""

import re
from collections.abc import Iterator
from typing import Any

from softsensor.payloads.batch import Batch
from softsensor.payloads.gateways import Gateway, unpacked

_WORD = r"(?:[^\\,= ]++|\\.)++"
_VALUE = r'(?:"(?:[^\\"]|\\.)*+"|[^,\s"]++)'
_PAIR = re.compile(rf"({_WORD})=({_VALUE})")
_TAG = re.compile(rf",({_WORD})=({_WORD})")
_LINE = re.compile(
    rf"((?:[^\\, ]|\\.)++)((?:,{_WORD}={_WORD})*+)"  # measurement and tags
    rf" +({_WORD}={_VALUE}(?:,{_WORD}={_VALUE})*+)"  # fields
    r"(?: +(\d{1,20}))?"  # time
)
_ESCAPE = re.compile(r'\\([,= "\\])')
_BOOLEANS = {"t": True, "f": False}  # the longer spellings are read like any text


class LineProtocol(Gateway):
    def messages(self, topic: str, payload: bytes, batch: Batch) -> Iterator[Any]:
        for raw in unpacked(payload).split(b"\n"):
            line = raw.decode(errors="replace").strip()
            if not line or line.startswith("#"):
                continue
            if not (match := _LINE.fullmatch(line)):
                batch.drop("not_line_protocol", 1, f"{topic[:200]}: {line[:100]!r}")
                continue
            name, tags, fields, time = match.groups()
            yield {
                "name": _plain(name),
                "tags": {_plain(key): _plain(value) for key, value in _TAG.findall(tags)},
                "fields": _fields(fields),
                "timestamp": time and int(time),
            }


def _fields(text: str) -> dict[str, Any]:
    parts = text.replace("=", ",").split(",")
    if (
        "\\" in text or '"' in text or len(parts) != 2 * text.count(",") + 2
    ):  # a comma or = may be no separator
        parts = [part for key, own in _PAIR.findall(text) for part in (_plain(key), own)]
    return dict(
        zip(parts[::2], [own if own[-1].isdigit() else _value(own) for own in parts[1::2]], strict=True)
    )


def _plain(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _value(text: str) -> Any:
    if text.startswith('"'):
        return _plain(text[1:-1])
    return text[:-1] if text[-1] in "iu" else _BOOLEANS.get(text.lower(), text)
