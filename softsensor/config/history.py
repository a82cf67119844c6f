"""Settings for reading a unit's history files."""

import re
import time
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from softsensor.config.section import Duration, OneOrMany, Section, TimeText, TimeZone
from softsensor.domain.durations import DAY
from softsensor.domain.errors import UserError, option_of, sentence


class HistorySettings(Section):
    columns: dict[str, Literal["time", "tag", "name", "value", "quality", "remark"]] | None = None
    """The role of a column, by its heading or its place (`"#3"`), where the guess is wrong."""
    time_column: str | None = None
    """The column that holds the time, where several could."""
    time_format: str | None = None
    """`day-first`, `month-first`, `year-first`, or a pattern such as `"%Y%m%d %H%M"`."""
    missing: Annotated[list[float], OneOrMany] | None = None
    """Numbers that stand for "no value", in files and live. Default: those that look like it."""
    good: Annotated[list[Annotated[float | str, Field(union_mode="left_to_right")]], OneOrMany] | None = None
    """The codes or words in a quality column that mark a good sample."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers leave it open."""
    repeats: Literal["keep-one"] | None = None
    """Read on although many samples share their tag and time and disagree."""
    encoding: str | None = None
    """The files' encoding, such as `"cp1252"`. Default: detected."""
    start: TimeText | None = None
    """The time of the first row, for files without timestamps."""
    interval: Duration | None = Field(None, gt=0, le=DAY)
    """The time between rows, for files without timestamps."""

    @field_validator("time_format")
    @classmethod
    def _order_or_pattern(cls, text: str | None) -> str | None:
        if text not in (None, "day-first", "month-first", "year-first") and "%" not in str(text):
            raise ValueError(
                f'{text!r} is no format. Use day-first, month-first, year-first or one like "%d/%m/%Y %H:%M"'
            )
        try:  # a sound pattern fails only for want of a match
            time.strptime("", text or "")
        except (ValueError, re.error) as error:
            if "does not match" not in str(error):
                raise ValueError(
                    f"{text!r} is no pattern. Use each of %Y %y %m %b %d %H %I %p %M %S %f %z once at most"
                ) from None
        return text

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding. Use one such as utf-8, cp1252 or gbk") from None
        return name

    @model_validator(mode="after")
    def _start_with_interval(self) -> Self:
        if (self.start is None) != (self.interval is None):
            raise ValueError("start and interval go together. Give both")
        return self


class _Reading(HistorySettings):
    timezone: TimeZone = "UTC"


def reading_settings(options: dict[str, Any]) -> tuple[HistorySettings, str]:
    """Reading options that are given without a configuration, and their time zone."""
    try:
        given = dict(_Reading.model_validate(options))
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(next(iter(problem["loc"]), "start"))  # the rule on start and interval names no key
        cause = problem.get("ctx", {}).get("error") or f"{problem['input']!r}: {problem['msg']}"
        raise UserError(sentence(f"{option_of(key)}: {cause}")) from None
    timezone = given.pop("timezone")
    return HistorySettings.model_construct(**given), timezone


def remedy(advice: str, *keys: str) -> str:
    """Advice that names settings both as options and as keys, since commands take one or the other."""
    options = " and ".join(map(option_of, keys))
    return f"{advice} with {options} (in a configuration: {' and '.join(f'history.{key}' for key in keys)})."
