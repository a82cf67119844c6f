"""What the engine is told about a unit. Durations are milliseconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from softsensor.domain.conditions import Condition
from softsensor.domain.durations import HOUR, SECOND
from softsensor.engine.conversion import Conversion
from softsensor.engine.periods import AverageRules

Role = Literal["process", "analyser", "totaliser", "ignore"]

REVISION_SPAN = 48 * HOUR  # how far behind the newest step a sample still counts
LATE_STEPS = 360  # how late a sample still mends its step's mean, and a reading still teaches


@dataclass(frozen=True)
class TagSpec:
    cadence: int
    max_age: int
    sources: tuple[str, ...] = ()
    role: Role = "process"
    range: tuple[float, float] | None = None
    on_change: bool = False
    stamp: Literal["instant", "end"] = "instant"
    uom: str | None = None

    def leads_its_time(self, step: int) -> bool:
        """Its step's only sample lies at the step's end, and counts in averages for the time after that."""
        return self.stamp == "instant" and self.cadence >= step


@dataclass(frozen=True)
class TargetSpec:
    delay: int = 0
    invalid_when: tuple[Condition, ...] = ()
    settle: int = 0
    limits: Mapping[int, float] = field(default_factory=dict)  # by period
    conversion: Conversion | None = None

    @property
    def companions(self) -> list[str]:
        """The tags without which a reading cannot be judged or converted."""
        return [*(c.tag for c in self.invalid_when), *(self.conversion.tags if self.conversion else ())]


@dataclass(frozen=True)
class UnitSpec:
    step: int
    targets: Mapping[str, TargetSpec]
    tags: Mapping[str, TagSpec] = field(default_factory=dict)  # others are taken on as they turn up
    timezone: str = "UTC"
    grace: int = 10 * SECOND
    running_when: Condition | None = None
    frozen: bool = False
    explain: bool = False
    hurst_window: int = 256
    averages: AverageRules = field(default_factory=AverageRules)

    def tag(self, name: str) -> TagSpec:
        return self.tags.get(name) or TagSpec(cadence=self.step, max_age=3 * self.step)

    def lag(self, target: str) -> int:
        """How many steps pass until a step's readings are all in."""
        return -(-self.targets[target].delay // self.step)

    def spacing(self, target: str) -> int:
        """How many steps lie between two readings."""
        return max(-(-self.tag(target).cadence // self.step), 1)
