"""Durations and times. Both are whole milliseconds; a time counts from the UTC epoch."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
_DURATION = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*(ms|s|m|h|d)(?:(?<=m)in)?\s*", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def parse_duration(text: str) -> int:
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError(f'{text!r} is not a duration. Write a number and s, m, h or d, such as "30s"')
    return round(float(match[1]) * _UNITS[match[2].lower()])


def format_duration(duration: int) -> str:
    """The shortest exact spelling in hours or less, so that a day is "24h"."""
    unit = next(unit for unit in ("h", "m", "s", "ms") if duration % _UNITS[unit] == 0)
    return f"{duration // _UNITS[unit]}{unit}" if duration else "0s"


@lru_cache(2048)  # all the records of a step need the same few
def to_datetime(time: int) -> datetime:
    return _EPOCH + _MILLISECOND * int(time)


def to_time(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def parse_time(text: str, timezone: str = "UTC") -> int:
    """An ISO 8601 date or time; without an offset it is in `timezone`."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a time. Write it as 2025-03-14 or 2025-03-14T09:00") from None
    return to_time(moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone)))


def format_time(time: int) -> str:
    """RFC 3339 in UTC."""
    return to_datetime(time).isoformat().replace("+00:00", "Z")
