"""Results. Field names are the same on MQTT, in InfluxDB and in backtest files."""

from datetime import datetime
from typing import ClassVar, Literal, get_args

import msgspec

from softsensor.domain.severities import Severity, severity_of

# Worst first.
Status = Literal[
    "warming_up", "off", "inputs_missing", "inputs_degraded", "out_of_range", "analyser_down", "reading_old",
    "ok",
]  # fmt: skip
CONDITIONS: tuple[Status, ...] = get_args(Status)[:-1]


class Estimate(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "estimate"
    time: datetime
    target: str
    value: float | None
    lower: float | None
    upper: float | None
    uncorrected: float | None
    status: Status
    reading_age: float | None  # seconds since the step that the newest reading used describes
    valid_until: datetime
    bundle_id: str
    uom: str | None = None
    drivers: str | None = None  # the inputs that moved it most, where `explain` is on
    # Whether each condition holds, as `status` names only the worst. None in what 0.1.0 has stored.
    warming_up: bool | None = None
    off: bool | None = None
    inputs_missing: bool | None = None
    inputs_degraded: bool | None = None
    out_of_range: bool | None = None
    analyser_down: bool | None = None
    reading_old: bool | None = None


class Contribution(msgspec.Struct, gc=False):
    tag: str
    copies: str  # the tags that count as one with it, separated by commas
    amount: float  # of the target
    before: float  # the tag's own values, as the model took them
    after: float


class Explanation(msgspec.Struct, gc=False):
    """The contributions, `drift` and `unexplained` add up to the estimate's `change`."""

    kind: ClassVar[str] = "explanation"
    time: datetime
    target: str
    since: datetime
    value: float
    change: float
    drift: float
    unexplained: float
    contributions: list[Contribution]  # the largest first
    uom: str | None = None


class Point(msgspec.Struct, gc=False):
    time: datetime
    lead: int
    value: float | None
    lower: float | None
    upper: float | None


class Forecast(msgspec.Struct):
    kind: ClassVar[str] = "forecast"
    issued: datetime
    target: str
    status: Status
    bundle_id: str
    points: list[Point]
    uom: str | None = None


class Average(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "average"
    time: datetime
    period: str
    tag: str
    value: float | None
    coverage: float
    valid: bool
    revision: int
    filled: float | None = None
    estimated_share: float | None = None
    reason: str | None = None  # why it is not valid
    uom: str | None = None
    # The rest is of targets only, and None in what 0.1.0 has stored.
    operating_time: float | None = None  # seconds
    raw: float | None = None  # `value` before the confidence interval is subtracted, where one is
    filled_uncertainty: float | None = None  # what the estimates' 90 % intervals add to `filled`, either way
    mass_rate: float | None = None
    mass_rate_uom: str | None = None
    lb_per_mmbtu: float | None = None
    measured_kg: float | None = None
    substituted_kg: float | None = None
    substituted_kg_uncertainty: float | None = None
    mass_coverage: float | None = None  # the share of the operating time that those two masses cover


class Rolling(msgspec.Struct, gc=False):
    """A mean of the last operating hours or days, or the year's mass so far."""

    kind: ClassVar[str] = "rolling"
    time: datetime  # the start of its newest hour or day
    period: str  # such as 4h_rolling, 30d_mass_rate or year_mass
    target: str
    value: float | None
    limit: float
    exceeded: bool
    coverage: float
    valid: bool
    revision: int
    period_start: datetime
    period_end: datetime
    reason: str | None = None
    uom: str | None = None


class Outlook(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "outlook"
    time: datetime
    period: str
    target: str
    projected: float | None
    lower: float | None
    upper: float | None
    limit: float
    allowed: float | None  # the level that the rest of the period may average
    probability: float | None  # of exceeding the limit
    so_far: float | None  # the mean of the readings
    period_start: datetime
    period_end: datetime
    uom: str | None = None


class Advice(msgspec.Struct, gc=False):
    """What to do about a limit warning."""

    kind: ClassVar[str] = "advice"
    time: datetime
    period: str
    target: str
    verdict: Literal["move", "hold", "no_known_move"]
    message: str
    valid_until: datetime  # by then a move has had its effect, and new advice comes if the warning lasts
    projected: float | None  # the period's mean, as in the outlook
    limit: float
    control: str | None = None
    move: float | None = None
    setting: float | None = None  # the control's value after the move
    expected: float | None = None  # the period's mean after the move
    uom: str | None = None


class Hurst(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "hurst"
    time: datetime
    target: str
    value: float | None
    regime: str | None


class Residual(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "residual"
    time: datetime  # the step that the reading describes
    target: str
    measured: float
    estimate: float | None
    rolling_mae: float | None
    rolling_coverage: float | None
    last_reading_mae: float | None = None  # the rolling error of going by the last reading instead


class Alarm(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "alarm"
    time: datetime
    name: str
    active: bool
    message: str
    severity: Severity = "warning"  # follows from the name, also in what 0.1.0 has stored

    def __post_init__(self) -> None:
        self.severity = severity_of(self.name)


class Acknowledgement(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "acknowledgement"
    time: datetime  # by the host's clock
    name: str  # the alarm's
    action: Literal["acknowledged", "shelved", "unshelved", "noted"]
    who: str
    note: str
    raised: datetime | None  # the alarm's time, if it was active; when `noted`, the time explained
    until: datetime | None  # the end of shelving


class StepMeans(msgspec.Struct):
    """One step's mean of each tag that has one, by the stamps as sent. For InfluxDB, not MQTT."""

    kind: ClassVar[str] = "step_mean"
    time: datetime
    values: dict[str, float]


Record = (
    Estimate
    | Explanation
    | Forecast
    | Average
    | Rolling
    | Outlook
    | Advice
    | Hurst
    | Residual
    | Alarm
    | Acknowledgement
    | StepMeans
)


def moment_of(record: Record) -> datetime:
    """The time that labels it. A note that is given afterwards is kept and exported with what it explains."""
    if isinstance(record, Acknowledgement) and record.action == "noted" and record.raised:
        return record.raised
    return record.issued if isinstance(record, Forecast) else record.time
