"""The examples in docs/payloads.md."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from google.protobuf import text_format

from softsensor.domain.durations import parse_time
from softsensor.payloads.sparkplug_schema import Payload


class Example(NamedTuple):
    topic: dict
    messages: list
    rows: list


def _example(block):
    settings, *parts = re.split(r"^(?=[<>] )", block, flags=re.MULTILINE)
    [topic] = tomllib.loads(settings)["topics"]
    example = Example(topic if isinstance(topic, dict) else {"filter": topic, "format": "json"}, [], [])
    for part in parts:
        sign, first, rest = part.split(None, 2)
        if sign == ">":
            tag, value = rest.split()
            example.rows.append((tag, parse_time(first), None if value == "missing" else float(value)))
        elif example.topic["format"] == "sparkplug":
            example.messages.append((first, text_format.Parse(rest, Payload()).SerializeToString()))
        else:
            example.messages.append((first, rest.encode()))
    return example


_PAGE = (Path(__file__).parents[2] / "docs" / "payloads.md").read_text(encoding="utf-8")
EXAMPLES = [_example(block) for block in _PAGE.split("```\n")[1::2]]
