"""Users' names in topics and line protocol. What would be syntax there is percent-encoded, as in a URL."""

import re
from functools import lru_cache
from urllib.parse import quote

from softsensor.domain.records import (
    Acknowledgement,
    Advice,
    Alarm,
    Average,
    Outlook,
    Record,
    Rolling,
    StepMeans,
)

# A broker hangs up on control characters and on Unicode's non-characters.
_PLANE_ENDS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_NOWHERE = rf"%(?=[0-9A-Fa-f]{{2}})|[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef{_PLANE_ENDS}]"
_NOT_IN_LEVEL = re.compile(_NOWHERE + "|[/+#]")
_NOT_IN_TAG = re.compile(_NOWHERE + r"|\\")  # InfluxDB's versions disagree on backslashes


def _encoded(match: re.Match[str]) -> str:
    return quote(match[0], safe="")


@lru_cache(maxsize=16384)
def topic_level(name: str) -> str:
    return _NOT_IN_LEVEL.sub(_encoded, name)


def stored_tag(name: str) -> str:
    """As InfluxDB has it, and a query must name it."""
    return _NOT_IN_TAG.sub(_encoded, name)


@lru_cache(maxsize=16384)
def influx_tag(name: str) -> str:
    return re.sub("[, =]", r"\\\g<0>", stored_tag(name))


def record_topic(prefix: str, unit: str, record: Record) -> str:
    assert not isinstance(record, StepMeans)
    if isinstance(record, Alarm | Acknowledgement):
        levels = record.name.split("/", 1)
    elif isinstance(record, Average):
        levels = [record.period, record.tag]
    elif isinstance(record, Outlook | Advice | Rolling):
        levels = [record.period, record.target]
    else:
        levels = [record.target]
    return "/".join([prefix, topic_level(unit), record.kind, *map(topic_level, levels)])
