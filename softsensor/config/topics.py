"""Settings of one subscription."""

import re
from typing import Any, Literal

from pydantic import field_validator, model_validator

from softsensor.config.section import Section

_FILTER = re.compile(r"((\+|[^+#/]*)/)*(\+|#|[^+#/]*)")


class TopicSettings(Section):
    filter: str
    """An MQTT topic filter."""
    format: Literal["json"] = "json"
    """How its payloads are written."""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_filter(cls, value: Any) -> Any:
        return {"filter": value} if isinstance(value, str) else value

    @field_validator("filter")
    @classmethod
    def _valid_filter(cls, text: str) -> str:
        if not (0 < len(text) <= 1000 and text.isprintable() and _FILTER.fullmatch(text)):
            raise ValueError(
                f"{text!r} is not a topic filter. Let + and # fill a whole level, and # the last"
            )
        if text.startswith("$share/"):
            raise ValueError(f"{text!r} would deal a unit's samples out among clients. Remove $share/GROUP/")
        return text
