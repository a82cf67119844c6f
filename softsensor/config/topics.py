"""Settings of one subscription."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from softsensor.config.section import OneOrMany, Section
from softsensor.domain.errors import did_you_mean

_FILTER = re.compile(r"((\+|[^+#/]*)/)*(\+|#|[^+#/]*)")
_SPARKPLUG_FILTER = re.compile(r"([^+#]*/)?spBv1\.0(/[^/#]+){0,4}/#|([^+#]*/)?spBv1\.0(/[^/#]+){3,4}")
_TEMPLATE = re.compile(r"([^{}]*\{[^{}]+\})*[^{}]*")

Format = Literal[
    "json", "kepware", "opcua", "neuron", "telegraf", "line-protocol", "siemens", "umh", "sparkplug", "paths",
    "reference",
]  # fmt: skip
JsonPaths = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany]

_GATEWAY_KEYS = {"tag", "time", "quality", "good"}
_OWN_KEYS = {
    "reference": set(),
    "json": {"good"},
    "sparkplug": {"tag", "rebirth"},
    "paths": {"each", "value", *_GATEWAY_KEYS},
}


class TopicSettings(Section):
    filter: str
    """An MQTT topic filter."""
    format: Format = "json"
    """How its [payloads](payloads.md) are written; `reference` is for lab results."""
    each: str = ""
    """With `paths`: where the samples are, such as `TagData.*.Values.*`. Default: the message is one."""
    value: JsonPaths = ()
    """With `paths`: where the value is, in a sample that is an object. Default: `value`."""
    tag: JsonPaths = ()
    """Where the tag's name is, or text with such paths in braces: `"{device}/{name}"`."""
    time: JsonPaths = ()
    """Where the time is. With `paths`, the default is the arrival."""
    quality: JsonPaths = ()
    """Where the quality is."""
    good: Annotated[tuple[bool | int | str, ...], OneOrMany] = ()
    """The [qualities](payloads.md#quality) that count as good."""
    rebirth: bool = False
    """With `sparkplug`: ask for missed births. This writes to plant equipment."""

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

    @field_validator("format", mode="before")
    @classmethod
    def _known_format(cls, name: Any) -> Any:
        if name not in (known := get_args(Format)):
            hint = did_you_mean(str(name), known) or f" The formats are {', '.join(known)}"
            raise ValueError(f"{name!r} is not a format.{hint}")
        return name

    @model_validator(mode="after")
    def _fits_the_format(self) -> Self:
        known = {"filter", "format", *_OWN_KEYS.get(self.format, _GATEWAY_KEYS)}
        if key := min(self.model_fields_set - known, default=None):
            remedy = "Remove it" if key == "rebirth" else 'Remove it, or use format = "paths"'
            raise ValueError(f"{key} means nothing to the format {self.format!r}. {remedy}")
        if self.quality and not self.good:
            raise ValueError("quality is given, but not what is good. Add it, as in good = [0]")
        if self.good and not self.quality and self.format == "paths":
            raise ValueError("good is given, but not where the quality is. Add quality")
        for template in self.tag:
            if not _TEMPLATE.fullmatch(template):
                raise ValueError(f"tag = {template!r} has a stray brace. Write each path as {{path}}")
        if self.format == "sparkplug" and not _SPARKPLUG_FILTER.fullmatch(self.filter):
            raise ValueError(f"{self.filter!r} is not a Sparkplug filter. Write it as spBv1.0/GROUP/+/NODE/#")
        return self
