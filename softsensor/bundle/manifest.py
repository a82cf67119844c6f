"""What a bundle says about itself."""

from typing import Any

import msgspec

from softsensor.engine.state.schema import Conversion

FORMAT = 2


class Input(msgspec.Struct):
    name: str
    totaliser: bool
    mean: float
    scale: float
    low: float
    high: float
    jump_limit: float
    flat_limit: float
    correlation: list[float]  # with every input


class Target(msgspec.Struct):
    name: str
    delay: int
    conversion: Conversion | None
    mean: float
    scale: float
    never_negative: bool


class Manifest(msgspec.Struct, kw_only=True):
    """Times and durations are in milliseconds."""

    format: int = FORMAT
    id: str = ""  # a digest of all the rest
    network: str
    forecast_network: str
    step: int
    horizon: int
    trained_from: int
    trained_until: int  # exclusive
    input_profiles: list[Input]
    targets: list[Target]
    cadences: dict[str, int]
    notes: list[str]  # what training chose and found
    # The unit's settings in training, for use without a configuration. The daemon goes by its own.
    settings: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET
    sha256: dict[str, str] = {}  # by file

    @property
    def inputs(self) -> list[str]:
        return [profile.name for profile in self.input_profiles]
