"""Settings of a value that is written back to the control system."""

import re
from collections.abc import Iterable
from string import Template
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from softsensor.config.averages import Period
from softsensor.config.section import Duration, OneOrMany, Section
from softsensor.domain.errors import did_you_mean

_SIGNALS = ("value", "quality", "heartbeat")
_PLACEHOLDERS = (*_SIGNALS, "time", "uuid")
_OF_AVERAGES = ("average", "filled")
_OF_OUTLOOKS = ("so_far", "projected", "allowed", "probability")
Doubt = Literal["warming_up", "inputs_degraded", "out_of_range", "analyser_down", "reading_old"]


class OutputSettings(Section):
    target: str
    """The gas. See [outputs](outputs.md)."""
    value: Literal[
        "estimate", "lower", "upper", "forecast", "so_far", "projected", "allowed", "probability", "average",
        "filled",
    ] = "estimate"  # fmt: skip
    """What is written."""
    lead: int | None = Field(None, ge=1)
    """For `forecast`: how many steps ahead."""
    period: Period | None = None
    """For a value of an outlook or an average: its period."""
    topic: str
    """Where it is written."""
    payload: Annotated[tuple[str, ...], OneOrMany] = ()
    """One message or several, with `$value`, `$quality`, `$heartbeat`, `$time` and `$uuid` in their text."""
    every: Duration = Field("2s", ge=1000, le=60_000)  # type: ignore[assignment]
    """How often it is written while nothing changes, `1s` to `1m`."""
    decimals: int | None = Field(None, ge=0, le=12)
    """Digits after the point; 0 writes whole numbers. Default: six significant digits."""
    good: bool | int = 1
    """The quality of a value that can be relied on."""
    bad: bool | int = 0
    """The quality at all other times."""
    bad_value: float | None = None
    """Written in place of the value while the quality is bad. Default: nothing is."""
    bad_when: Annotated[tuple[Doubt, ...], OneOrMany] = ("warming_up", "out_of_range")
    """What makes an estimate or forecast bad; also `inputs_degraded`, `analyser_down`, `reading_old`."""

    @field_validator("topic")
    @classmethod
    def _plain_topic(cls, topic: str) -> str:
        if not (re.fullmatch(r"[^$+#][^+#]{0,1000}", topic) and topic.isprintable()):
            raise ValueError(f"{topic!r} cannot be written to. Use a topic without + and #")
        return topic

    @model_validator(mode="after")
    def _names_one_number(self) -> Self:
        for key, needed in (("lead", self.kind == "forecast"), ("period", not self.is_modelled)):
            if needed and getattr(self, key) is None:
                raise ValueError(f"value = {self.value!r} needs a {key}. Add it")
            if not needed and getattr(self, key) is not None:
                raise ValueError(f"{key} means nothing to value = {self.value!r}. Remove it")
        if "bad_when" in self.model_fields_set and not self.is_modelled:
            raise ValueError(f"bad_when means nothing to value = {self.value!r}. Remove it")
        if self.good == self.bad:
            raise ValueError("good and bad are the same. Give two qualities")
        return self

    @model_validator(mode="after")
    def _tells_its_quality(self) -> Self:
        used: set[str] = set()
        for _, template in self.messages:
            if not template.is_valid():
                raise ValueError("payload has a stray $. Write $$ for the sign itself")
            names = set(template.get_identifiers())
            for name in sorted(names - {*_PLACEHOLDERS}):
                hint = did_you_mean(name, _PLACEHOLDERS) or f" Use ${', $'.join(_PLACEHOLDERS)}"
                raise ValueError(f"payload has the unknown ${name}.{hint}")
            if "value" in names and names & {"quality", "heartbeat"} and self.bad_value is None:
                raise ValueError(
                    "a message with $value and $quality or $heartbeat needs a number also while there is "
                    "none. Add a bad_value that is safe for the plant, or give $value a message of its own"
                )
            used |= names
        for name in (name for name in _SIGNALS if name not in used):
            raise ValueError(
                f"payload has no ${name}. The control system needs all of value, quality and heartbeat"
            )
        return self

    @property
    def kind(self) -> str:
        """Of the record that holds the value."""
        if self.value in _OF_AVERAGES + _OF_OUTLOOKS:
            return "average" if self.value in _OF_AVERAGES else "outlook"
        return "forecast" if self.value == "forecast" else "estimate"

    @property
    def is_modelled(self) -> bool:
        return self.kind in ("estimate", "forecast")

    @property
    def messages(self) -> list[tuple[str, Template]]:
        """Each with its topic."""
        bare = [(f"{self.topic.rstrip('/')}/{name}", Template(f"${name}")) for name in _SIGNALS]
        return [(self.topic, Template(text)) for text in self.payload] or bare


def topics_of(outputs: Iterable[OutputSettings]) -> set[str]:
    return {topic for output in outputs for topic, _ in output.messages}
