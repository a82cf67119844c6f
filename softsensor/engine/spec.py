"""What the engine is told about a unit. Durations are milliseconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Literal, Self

import numpy as np

from softsensor.domain.conditions import Condition
from softsensor.domain.durations import HOUR, SECOND
from softsensor.domain.marks import Mark
from softsensor.domain.references import Fact, Factor, Reference
from softsensor.domain.responses import Responses
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.permit import Confidence, Mass, Quantity, Rate, Window
from softsensor.engine.state.schema import Conversion
from softsensor.engine.values import NEVER

Role = Literal["process", "analyser", "totaliser", "ignore"]

CELL = 30 * SECOND  # the finest slot of an average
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
    label: str | None = None
    rests: bool = False  # it reports on change, with no sign of life that `max_age` would wait for

    @property
    def held_for(self) -> int:
        return -NEVER if self.rests else self.max_age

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
    marks: tuple[Mark, ...] = ()
    converts_means: bool = False  # an average is converted from the period's means, not reading by reading
    calibration_failed: Condition | None = None  # one of `invalid_when`
    confidence: Confidence | None = None
    mass: Mass | None = None
    f_factor: Rate | None = None  # lb/MMBtu
    windows: tuple[Window, ...] = ()
    references: tuple[Reference, ...] = ()
    factors: tuple[Factor, ...] = ()  # by their starts
    analyser: bool = True

    def knowing(self, facts: Sequence[Fact]) -> Self:
        return replace(
            self,
            marks=tuple(own for own in facts if isinstance(own, Mark)),
            references=tuple(own for own in facts if isinstance(own, Reference)),
            factors=tuple(sorted((own for own in facts if isinstance(own, Factor)), key=attrgetter("start"))),
        )

    def factor(self, time: Ints) -> Floats:
        """What readings with these stamps are multiplied by."""
        starts = np.array([own.start for own in self.factors], np.int64)
        return np.array([1.0, *(own.value for own in self.factors)])[starts.searchsorted(time, side="right")]

    def marked(self, time: Ints) -> tuple[Bools, Bools]:
        """Which of some ordered stamps are declared valid, and which invalid. The later mark wins."""
        valid, invalid = np.zeros((2, len(time)), bool)
        first, last = (int(time[0]), int(time[-1])) if len(time) else (0, 0)
        for mark in self.marks:
            if mark.start <= last and mark.until > first:
                rows = slice(*time.searchsorted([mark.start, mark.until]))
                valid[rows], invalid[rows] = mark.valid, not mark.valid
        return valid, invalid

    def raw_limit(self, period: int) -> float:
        """The limit for a mean from which the confidence interval is still to be subtracted."""
        return self.confidence.raw(self.limits[period]) if self.confidence else self.limits[period]

    @property
    def has_rates(self) -> bool:
        return bool(self.mass or self.f_factor)

    @property
    def companions(self) -> list[str]:
        """The tags without which a reading cannot be judged or converted."""
        return [*(condition.tag for condition in self.invalid_when), *self.diluents]

    @property
    def diluents(self) -> list[str]:
        """The tags of O2, CO2 and water that go with each reading."""
        rates = filter(None, (self.mass.rate if self.mass else None, self.f_factor))
        return list(dict.fromkeys([*self.conversion_tags, *(name for rate in rates for name in rate.tags)]))

    @property
    def conversion_tags(self) -> list[str]:
        return self.conversion.tags if self.conversion else []


@dataclass(frozen=True)
class ControlSpec:
    range: tuple[float, float]
    max_move: float


@dataclass(frozen=True)
class AverageRules:
    periods: tuple[int, ...] = ()  # of targets, besides the hour and those of their limits
    validity: Literal["operating_time", "clock_time", "quarter_hours"] = "operating_time"
    min_coverage: float = 0.75
    day_from: int = HOUR
    day_max_lost: int | None = None
    day_min_valid: int | None = None
    warn_above: float = 0.7
    clear_below: float = 0.3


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
    missing: tuple[float, ...] | None = None  # markers for "no value"; None for those that look like one
    has_bundle: bool = False  # also where the engine runs without it, as after that has been replaced
    learned: frozenset[str] = frozenset()  # the tags whose cadence has been found from their samples
    controls: Mapping[str, ControlSpec] = field(default_factory=dict)
    responses: Responses | None = None

    def tag(self, name: str) -> TagSpec:
        return self.tags.get(name) or TagSpec(cadence=self.step, max_age=3 * self.step)

    def label(self, name: str) -> str:
        """What people call the tag."""
        return self.tag(name).label or name

    def uom(self, target: str, quantity: Quantity) -> str | None:
        mass = own.uom if (own := self.targets[target].mass) else "kg"
        rates = {"mass": mass, "mass_rate": f"{mass}/h", "lb_per_mmbtu": "lb/MMBtu"}
        return rates.get(quantity, self.tag(target).uom)

    def raises_flag(self, name: str, value: float) -> bool:
        """Such a value is a status word's message, whatever it looks like."""
        conditions = (each for target in self.targets.values() for each in target.invalid_when)
        return name not in self.targets and any(
            c.tag == name and c.holds(np.array(value)) for c in conditions
        )

    @cached_property
    def needed(self) -> list[str]:
        """The analysers, and the tags that say when their readings count and what mass they stand for."""
        companions = [name for target in self.targets.values() for name in target.companions]
        running = [self.running_when.tag] if self.running_when else []
        analysers = [name for name, target in self.targets.items() if target.analyser]
        return list(dict.fromkeys([*analysers, *companions, *running, *self.flows]))

    @property
    def flows(self) -> list[str]:
        return [target.mass.flow for target in self.targets.values() if target.mass]

    @cached_property
    def pace(self) -> int:
        """How often the unit reports, by its declared tags: a restart knows more of the others."""
        declared = map(self.tag, [*self.targets, *self.tags])
        return min(tag.max_age if tag.on_change else tag.cadence for tag in declared)

    @property
    def valid_for(self) -> int:
        """How long a step's results count as current."""
        return 2 * max(self.step, self.pace) + self.grace

    def steps_kept(self, depth: int) -> int:
        """For a model that looks `depth` steps back, for late samples, and for values that are held."""
        longest_hold = max(self.tag(name).max_age for name in (*self.targets, *self.tags))
        return max(depth, *map(self.reach, self.targets)) + 2 * longest_hold // self.step + 2

    def longest_pause(self, target: str) -> int:
        """How long its readings may stay away, as in a calibration, before the last says nothing of now."""
        return max(HOUR, self.tag(target).max_age)

    def lag(self, target: str) -> int:
        """How many steps pass until a step's readings are all in."""
        return -(-self.targets[target].delay // self.step)

    def factors(self, target: str, steps: Ints) -> Floats:
        """Those of the readings that describe these steps."""
        return self.targets[target].factor(steps * self.step + self.targets[target].delay)

    def sampled(self, target: str, result: Reference) -> tuple[int, int]:
        """The first and the last step that a result describes. It is taken at the stack, with no delay."""
        last = -(-result.end // self.step)
        if result.start == result.end:
            return last, last
        leads = self.tag(target).leads_its_time(self.step)
        return result.start // self.step + 1 - leads, last - leads

    def reach(self, target: str) -> int:
        """How many steps back a reading still finds its step in the table."""
        return max(self.lag(target), LATE_STEPS)

    def skips(self, target: str) -> bool:
        """Whether its readings come less often than the steps."""
        return self.spacing(target) > 1 or not self.targets[target].analyser

    def spacing(self, target: str) -> int:
        """How many steps lie between two readings."""
        return max(-(-self.tag(target).cadence // self.step), 1)
