"""All that the engine knows of a trained model."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from softsensor.domain.predictor import Predictor
from softsensor.domain.samples import Floats
from softsensor.engine.model.correction.recent import WINDOW
from softsensor.engine.model.input_health import InputProfile
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Learned


@dataclass(frozen=True)
class TargetProfile:
    name: str
    mean: float
    scale: float
    never_negative: bool

    def standardise(self, values: Floats) -> Floats:
        return (values - self.mean) / self.scale

    def bounds(self, spec: UnitSpec) -> tuple[float, float]:
        """What no estimate or interval may pass. A `range` is about readings before their conversion."""
        physical = None if spec.targets[self.name].conversion else spec.tag(self.name).range
        return physical or (0.0 if self.never_negative else -inf, inf)


@dataclass(frozen=True)
class Model:
    id: str
    inputs: InputProfile
    targets: list[TargetProfile]
    estimator: Predictor
    forecaster: Predictor
    horizon: int
    learned: Learned = field(default_factory=Learned)  # the corrections' state on held-out steps
    trained_until: int | None = None

    @cached_property
    def depth(self) -> int:
        """The steps before a step that its prediction needs."""
        return max(self.estimator.lookback, self.forecaster.lookback, WINDOW) + self.inputs.depth
