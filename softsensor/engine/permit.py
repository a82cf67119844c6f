"""What a permit may ask of a target beyond its plain means."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Literal

from softsensor.domain.durations import DAY, HOUR
from softsensor.engine.state.schema import Conversion

KG_A_POUND = 0.45359237

Quantity = Literal["rolling", "mass_rate", "lb_per_mmbtu", "mass"]  # "rolling" is the target's own value


@dataclass(frozen=True)
class Confidence:
    """The EU's confidence interval: the lesser of an amount and a share of the mean."""

    amount: float = inf
    share: float = 1.0

    def validated(self, raw: float) -> float:
        return max(raw - min(self.amount, self.share * raw), 0.0)

    def raw(self, validated: float) -> float:
        """The highest mean that is validated as this."""
        return min(validated + self.amount, validated / (1 - self.share) if self.share < 1 else inf)


@dataclass(frozen=True)
class Rate:
    """From a reading as sent: converted by `times`, and divided by what `over` makes of 1."""

    times: Conversion
    over: Conversion = field(default_factory=Conversion)
    carbon_dioxide: str | None = None  # a tag that it is divided by too
    min_carbon_dioxide: float = 0.0

    @property
    def tags(self) -> list[str]:
        return [*self.times.tags, *self.over.tags, *filter(None, [self.carbon_dioxide])]


@dataclass(frozen=True)
class Mass:
    flow: str
    rate: Rate  # kg/h for each unit of the flow
    uom: Literal["kg", "lb"] = "kg"  # of rates and caps
    earlier: Mapping[int, float] = field(default_factory=dict)  # by year: emitted before the records begin

    @property
    def kg(self) -> float:
        """In one of `uom`."""
        return KG_A_POUND if self.uom == "lb" else 1.0


@dataclass(frozen=True)
class Window:
    """A limit over the last `length` operating hours or days, or over the calendar year."""

    length: int
    of: Literal["h", "d", "year"]
    quantity: Quantity
    limit: float

    @property
    def name(self) -> str:
        """The `period` of its records and alarms, such as 30d_mass_rate."""
        return f"{'' if self.of == 'year' else self.length}{self.of}_{self.quantity}"

    @property
    def title(self) -> str:
        if self.of == "year":
            return "yearly cap"
        of = {"mass_rate": "mass rate", "lb_per_mmbtu": "heat-input"}.get(self.quantity, "rolling")
        return f"{self.length}-{'day' if self.of == 'd' else 'hour'} {of} limit"

    @property
    def unit(self) -> int:
        """The period at whose end it gets a record."""
        return HOUR if self.of == "h" else DAY
