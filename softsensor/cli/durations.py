"""Options that hold a duration."""

from softsensor.domain.durations import parse_duration
from softsensor.domain.errors import UserError


def duration_option(flag: str, text: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise UserError(f"{flag}: {error}.") from None
