"""Settings for the models that a unit gets from its own history."""

from pydantic import Field

from softsensor.config.section import Duration, Section


class RetrainingSettings(Section):
    every: Duration = Field("180d", gt=0)  # type: ignore[assignment]
    """How long after the last training `model retrain --if-due` trains again."""
    after_drift: bool = True
    """It also does under a `drift` alarm, at most once a week."""
    promote: bool = False
    """`model retrain` promotes a candidate that is worse in nothing."""
    keep: int = Field(8, ge=4, le=100)
    """How many of the unit's models the state holds. Those that served within its history always stay."""
