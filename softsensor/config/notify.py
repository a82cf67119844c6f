"""Settings of a channel that tells people of alarms."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from softsensor.config.section import Duration, OneOrMany, RelativePath, Section
from softsensor.config.service import read_secret
from softsensor.domain.severities import SEVERITIES, Severity


class ChannelSettings(Section):
    url: SecretStr | None = None
    """Where to send, as an [Apprise URL](alarms.md#notifications). It often holds a secret."""
    url_file: RelativePath | None = None
    """A file that holds the URL."""
    severity: Severity = "warning"
    """The lowest that is sent."""
    units: Annotated[list[str], OneOrMany] = []
    """Only the alarms of these. Default: all."""
    repeat: Duration = Field("30m")  # type: ignore[assignment]
    """A critical alarm is sent again this often, until it is acknowledged or clears. `"0s"`: never."""
    pause: Duration = Field("1m", le=3_600_000)  # type: ignore[assignment]
    """The least time between two messages. Alarms of that time share the next."""

    @model_validator(mode="after")
    def _has_url(self) -> Self:
        if not (self.url or self.url_file):
            raise ValueError("it has nowhere to send. Add url or url_file")
        return self

    def read_url(self, name: str) -> str:
        return read_secret(f"notify.{name}.url", self.url, self.url_file) or ""

    def takes(self, unit: str, severity: Severity) -> bool:
        urgent = SEVERITIES.index(severity) >= SEVERITIES.index(self.severity)
        return urgent and (unit in self.units or not self.units)
