"""Settings for a unit's averages and limit warnings."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from softsensor.config.section import Duration, OneOrMany, Section
from softsensor.domain.durations import DAY, format_duration
from softsensor.engine.compliance.periods import PERIODS
from softsensor.engine.spec import AverageRules

PRESETS: dict[str, dict[str, Any]] = {
    "three-quarters": {},
    "two-thirds": {"min_coverage": 2 / 3},
    "45-minutes": {"validity": "clock_time", "day_min_valid": 20},
    "us-quarter-hours": {"validity": "quarter_hours"},
    "eu-waste": {"min_coverage": 2 / 3, "day_from": "30m", "day_max_lost": 5},
    "eu-combustion": {"min_coverage": 2 / 3, "day_max_lost": 3},
}


def _known_period(period: int) -> int:
    if period not in PERIODS:
        raise ValueError(f"{format_duration(period)!r} is not a period. Use 10m, 30m, 1h or 24h")
    return period


Period = Annotated[Duration, AfterValidator(_known_period)]


class AverageSettings(Section):
    preset: Literal[
        "three-quarters", "two-thirds", "45-minutes", "us-quarter-hours", "eu-waste", "eu-combustion"
    ] = "three-quarters"
    """A [set](reporting.md#validity) of defaults for the keys below."""
    periods: Annotated[tuple[Period, ...], OneOrMany] = ()
    """Further periods to average the targets over: `10m`, `30m`, `24h`."""
    validity: Literal["operating_time", "clock_time", "quarter_hours"] = "operating_time"
    """Readings must cover `min_coverage` of the operating time or of the clock time, or each quarter-hour."""
    min_coverage: float = Field(0.75, gt=0, le=1)
    """The share that a valid average needs."""
    day_from: Period = Field("1h")  # type: ignore[assignment]
    """The period whose valid averages make the day."""
    day_max_lost: int | None = Field(None, ge=0)
    """A day is valid with at most this many operating periods lost. Default: by `min_coverage`."""
    day_min_valid: int | None = Field(None, ge=1)
    """A day is valid with at least this many valid periods. Default: by `min_coverage`."""
    warn_above: float = Field(0.7, gt=0, lt=1)
    """The probability of exceeding a limit at which the warning is raised."""
    clear_below: float = Field(0.3, gt=0, lt=1)
    """The probability at which it clears."""

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, written: Any) -> Any:
        return PRESETS.get(str(written.get("preset")), {}) | written if isinstance(written, dict) else written

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.day_from == DAY:
            raise ValueError("day_from is 24h, but a day is built from shorter periods. Use 10m, 30m or 1h")
        if self.clear_below >= self.warn_above:
            raise ValueError(f"clear_below = {self.clear_below:g} is not below warn_above. Lower it")
        return self

    def rules(self) -> AverageRules:
        return AverageRules(self.periods, **self.model_dump(exclude={"preset", "periods"}))
