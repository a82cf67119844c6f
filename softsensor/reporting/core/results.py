"""What a report holds. These are the names in report.json and in the workbook."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from softsensor.domain.records import Rolling

State = Literal["measured", "substituted", "invalid", "off"]


class Period(Struct, gc=False):
    start: datetime
    end: datetime
    state: State
    operating_hours: float
    coverage: float = 0.0
    value: float | None = None  # of the measurements alone
    substitute: float | None = None  # with estimates in the gaps
    uncertainty: float | None = None  # of the substitute
    raw: float | None = None  # `value` before the confidence interval is subtracted
    mass_rate: float | None = None
    lb_per_mmbtu: float | None = None
    measured_kg: float | None = None
    substituted_kg: float | None = None
    substituted_kg_uncertainty: float | None = None
    mass_coverage: float | None = None
    reason: str | None = None
    revision: int = 0


class Totals(Struct, kw_only=True):
    operating_hours: float
    availability: float | None  # the share of them in valid periods
    coverage: float | None  # the share of them that readings cover
    measured_hours: float
    substituted_hours: float
    invalid_hours: float
    mean: float | None  # of the valid periods
    highest: float | None
    mass_kg: float | None
    measured_kg: float | None
    substituted_kg: float | None
    substituted_kg_uncertainty: float | None
    hours_without_mass: float | None


class Subtotals(Totals, kw_only=True):
    name: str  # of the day or the month
    exceedances: int


class Outage(Struct):
    start: datetime
    end: datetime
    lost_hours: float  # operating hours in periods that are not valid
    substituted_hours: float
    category: str
    cause: str
    alarm_raised: datetime | None
    alarm_cleared: datetime | None
    note: str


class Exceedance(Struct):
    """Of a rolling limit, its times are those of the window's newest hour or day."""

    start: datetime
    end: datetime
    period: str
    value: float
    limit: float
    excess: float
    uom: str | None
    valid: bool
    reason: str | None
    warned: datetime | None
    category: str
    note: str


class Rule(Struct):
    key: str
    span: str
    text: str
    found: float | None
    bound: Literal["at most", "at least", "under"] | None
    allowed: float | None
    met: bool | None  # None: there is nothing to judge
    decides: bool = True  # an alternative counts only through the rule that follows it


class Share(Struct):
    """A line of the summary of 40 CFR 60.7(d)."""

    of: Literal["excess emissions", "monitor downtime"]
    category: str
    hours: float


class Revision(Struct):
    start: datetime
    period: str
    revision: int
    first_value: float | None
    first_valid: bool
    value: float | None
    valid: bool


class MarkLine(Struct):
    id: int
    start: datetime
    until: datetime
    declared: Literal["valid", "invalid"]
    reason: str
    who: str
    when: datetime
    undone_by: str | None
    undone: datetime | None


class Adjustment(Struct):
    """A factor multiplies the readings. A lab result teaches the model, and so moves substitutes."""

    kind: Literal["factor", "lab result"]
    id: int
    start: datetime
    until: datetime | None
    value: float
    reason: str
    who: str
    when: datetime


class Model(Struct):
    bundle_id: str
    start: datetime
    until: datetime


class Target(Totals, kw_only=True):
    label: str
    uom: str | None
    mass_uom: str | None  # that its rates and its cap are in
    limits: dict[str, float]
    period: str  # that availability, outages and mass are counted in
    off_hours: float
    unrecorded_hours: float
    compliant: bool | None
    rules: list[Rule]
    counted_since: datetime | None  # the first record of the year, where the yearly rules begin
    summary_60_7: list[Share]
    exceedances: list[Exceedance]
    substitutes_over_limit: int
    outages: list[Outage]
    months: list[Subtotals]
    days: list[Subtotals]
    revisions: list[Revision]
    marks: list[MarkLine]
    adjustments: list[Adjustment]
    periods: dict[str, list[Period]]
    rolling: list[Rolling]


class Report(Struct, kw_only=True):
    unit: str
    span: str
    start: datetime
    until: datetime
    timezone: str
    preset: str
    head: dict[str, str]
    targets: dict[str, Target]
    models: list[Model]
