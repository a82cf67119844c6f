"""Settings of one subscription."""

from typing import Any, Literal

from pydantic import model_validator

from softsensor.config.section import Section


class TopicSettings(Section):
    filter: str
    """An MQTT topic filter."""
    format: Literal["json"] = "json"
    """How its payloads are written."""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_filter(cls, value: Any) -> Any:
        return {"filter": value} if isinstance(value, str) else value
