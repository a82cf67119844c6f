"""Settings for training a unit's bundle."""

from pydantic import Field

from softsensor.config.section import Duration, Section, TimeText


class TrainingSettings(Section):
    network: str = "auto"
    """The architecture, or `auto` to choose by forward validation."""
    lookback: int | None = Field(None, ge=1, le=1024)
    """Steps in the estimator's window. Default: chosen on the training rows."""
    forecast_lookback: int | None = Field(None, ge=1, le=1024)
    """Steps in the forecaster's window. Default: chosen on the training rows."""
    sizes: dict[str, bool | int | float | str] = {}
    """The network's own settings, such as `width` and `layers`."""
    epochs: int = Field(100, ge=1)
    """The most passes over the training rows."""
    batch_size: int = Field(128, ge=1)
    """Windows in one optimiser step."""
    learning_rate: float | None = Field(None, gt=0)
    """Default: the network's own."""
    seed: int = Field(0, ge=0)
    """Seeds the selection, the weights and the shuffling."""
    budget: Duration = Field("3m")  # type: ignore[assignment]
    """The time that fitting may take."""
    exclude: list[tuple[TimeText, TimeText]] = []
    """Periods, each `[from, until]`, that train nothing."""
