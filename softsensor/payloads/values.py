"""What every format does with the JSON, numbers and times inside a payload."""

import json
import math
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from softsensor.domain.durations import HOUR, to_time

_LAST_TIME = 253_402_214_400_000  # in the year 9999
_TICKS_IN_1970 = 116_444_736 * 10**9  # OPC UA counts 100 ns from 1601
_WORDS = {"true": 1.0, "false": 0.0}


class Undecodable(Exception):
    """Part or all of a message is of no use. The argument is the reason under which it is counted."""


def parse_json(payload: bytes) -> Any:
    """Also takes NaN and Infinity, which gateways write although JSON has neither."""
    try:
        return msgspec.json.decode(payload)
    except (ValueError, RecursionError):  # the slower parser is more lenient, or tells the reason
        pass
    try:
        return json.loads(payload.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Undecodable("not_utf8") from None
    except RecursionError:
        raise Undecodable("too_deep") from None
    except ValueError:
        raise Undecodable("not_json") from None


def to_number(value: Any) -> float:
    """Null is NaN, a sample of bad quality. A written NaN is infinity, which is counted and then the same."""
    if value is None:
        return math.nan
    try:
        number = float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        if isinstance(value, str) and value.lower() in _WORDS:
            return _WORDS[value.lower()]
        raise Undecodable("not_a_number") from None
    return math.inf if math.isnan(number) else number


class Stamps:
    """Reads the times in one unit's payloads."""

    def __init__(self, timezone: str) -> None:
        self._zone = ZoneInfo(timezone)
        self._previous: int | None = None
        self._last_read: tuple[str | None, int, int] = (None, 0, 0)  # text, arrival and time

    def read(self, stamp: Any, arrival: int) -> int:
        """ISO 8601, or a count whose size tells seconds from milli-, micro-, nanoseconds and ticks."""
        if isinstance(stamp, str):
            text, read_at, time = self._last_read
            if stamp == text and arrival == read_at:  # the samples of a scan share theirs
                return time
            try:
                stamp = int(stamp) if stamp.isdecimal() else float(stamp)
            except ValueError:
                return self._read_text(stamp, arrival)
        if type(stamp) in (int, float) and stamp >= 0:
            if stamp < 1e11:
                return round(stamp * 1000)
            if _TICKS_IN_1970 <= stamp < 2e17:  # as nanoseconds, this would be the mid-1970s
                return int(stamp - _TICKS_IN_1970) // 10_000
            for divisor in (1, 1000, 1_000_000):
                if stamp < 1e14 * divisor:
                    return int(stamp // divisor)
        raise Undecodable("bad_time")

    def _read_text(self, text: str, arrival: int) -> int:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise Undecodable("bad_time") from None
        time = to_time(moment) if moment.tzinfo else self._place(moment, arrival)
        if not 0 <= time <= _LAST_TIME:
            raise Undecodable("bad_time")
        self._last_read = text, arrival, time
        return time

    def _place(self, moment: datetime, arrival: int) -> int:
        """An hour that occurs twice is the one nearer to the arrival; in a backlog, to the stamp before."""
        first, second = (to_time(moment.replace(tzinfo=self._zone, fold=fold)) for fold in (0, 1))
        near = self._previous if self._previous and arrival > second + HOUR else arrival
        self._previous = second if second > first and abs(second - near) < abs(first - near) else first
        return self._previous
