"""State format 2: all that an engine needs to carry on. Each name in this file is stored.

Times are milliseconds. `bytes` are arrays that `encoding.compress` has packed.
"""

from collections.abc import Callable, Iterable
from math import inf, nan
from typing import Literal, TypeVar

import numpy as np
from msgspec import Struct, field

from softsensor.engine.state.learned import Model, Series, floats, ints
from softsensor.engine.values import NEVER

Cells = dict[int, "Block | bytes"]  # by first row
FaultKind = Literal["near_zero", "stuck", "span_gas", "settling", "air", "calibration_gas"]
_Key = TypeVar("_Key")
_Part = TypeVar("_Part")


class Block(Struct):
    sums: np.ndarray
    counts: np.ndarray


class Signal(Struct):
    time: np.ndarray = field(default_factory=ints)
    value: np.ndarray = field(default_factory=floats)
    older: dict[int, bytes] = {}  # earlier stretches (time differences, values), by the time that follows


class Oxygen(Struct, frozen=True):
    tag: str
    reference: float
    air: float = 21.0
    wet: bool = False
    ceiling: float = 19.0
    capped: bool = False  # above the ceiling: use the ceiling, instead of voiding the reading


class Conversion(Struct, frozen=True):
    factor: float = 1.0
    water: str | float | None = None  # a tag, or a constant
    wet: bool = False
    oxygen: Oxygen | None = None

    @property
    def tags(self) -> list[str]:
        return [name for name in (self.water, self.oxygen and self.oxygen.tag) if isinstance(name, str)]


class Fingerprint(Struct):
    """The settings that gave a tag's stored samples their meaning."""

    timezone: str
    cadence: int
    stamp: str
    held_for: int | None  # where it reports on change
    target: bool = False
    running_when: str | None = None
    conversion: Conversion | None = None
    reporting: str | None = None  # what else its averages are worked out by


class Watermark(Struct):
    """The arrays are by tag."""

    newest: np.ndarray = field(default_factory=ints)  # stamp
    heard: np.ndarray = field(default_factory=ints)  # `elapsed` at its last sample
    live: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    newcomer: np.ndarray = field(default_factory=ints)  # a stamp that it must pass before it votes, or NEVER
    elapsed: int = 0  # the sum of all ticks
    reached: dict[int, int] = {}  # the steps' ends that wait out their grace, each with `elapsed` by then


class KeyBlock(Struct):
    lowest: int
    highest: int
    runs: bytes  # the differences of their first keys, and their lengths


class Deduplication(Struct):
    blocks: list[KeyBlock] = []
    recent: np.ndarray = field(default_factory=ints)
    highest: int = -(2**62)


class Waiting(Struct):
    column: np.ndarray
    time: np.ndarray
    value: np.ndarray


class WildRun(Struct):
    """A tag's values in a row that were beyond belief."""

    last: float
    moves: int = 0


class Extremes(Struct):
    low: np.ndarray = field(default_factory=floats)  # by column, without markers
    high: np.ndarray = field(default_factory=floats)
    markers: list[float] = []  # those that have been met
    runs: dict[int, WildRun] = {}  # by column


class Ingest(Struct):
    watermark: Watermark = field(default_factory=Watermark)
    deduplication: Deduplication = field(default_factory=Deduplication)
    waiting: list[Waiting] = []
    closed_time: int = NEVER
    refused_at: int = NEVER  # when a sample was last too old
    restamped: int = NEVER  # the last stamp that was given to an old state of a tag
    extremes: Extremes = field(default_factory=Extremes)
    closed_after: int = 0  # the watermark's `elapsed` when a step last closed


class Presence(Struct):
    """The stamps of the first and last sample of each stretch in which the unit was not silent."""

    first: list[int] = []
    last: list[int] = []


class Validity(Struct):
    signals: dict[str, Signal] = {}  # of flags, and of tags that report on change
    running_tag: str | None = None
    running_cells: Cells = {}
    presence: Presence = field(default_factory=Presence)
    invalid_since: dict[str, int] = {}  # by target


class Baseline(Struct):
    readings: list[float] = []
    unreviewed: int = 0
    floor: float = -inf  # a reading below this, outside the next two, or beyond the ceiling raises a question
    low: float = -inf
    high: float = inf
    ceiling: float = inf
    longest_rest: float = inf
    steady: bool = False
    median: float = nan
    bottom: float = nan  # the lowest fiftieth lies below it
    resolution: float = inf  # the smallest change
    movement: float = 0.0  # the median change
    quiet: float = 0.0  # that of a few minutes, in the quietest tenth of the time
    roughness: float = inf  # the median change of the change


class Profile(Struct):
    """The unit's tags before a reading came into doubt, by column."""

    low: np.ndarray = field(default_factory=floats)  # a tenth of the steps lie below, and above
    high: np.ndarray = field(default_factory=floats)
    spread: np.ndarray = field(default_factory=floats)  # NaN unless it is a tag of the process
    correlation: np.ndarray = field(default_factory=floats)  # with the target; 0 where that is weak
    unanswered: float = inf  # the most readings of one rest at which the process had moved on


class Detector(Struct):
    step: int = NEVER  # of the last reading
    last: float = nan
    flat: int = 0  # readings in a row that were equal to the one before
    far: int = 0  # readings in a row at an unusual level
    settling: int = 0
    onset: int = 0  # the stamp from which a fault that is recognised now would count
    since: int = NEVER  # and its step
    fault: FaultKind | None = None
    recent: list[float] = []  # the last at that level
    trail: list[tuple[float, float]] = []  # slow readings near zero, each with what the process suggests
    accepted: bool = False  # it is real
    idle: bool = False  # it is near zero, and the process explains that
    profile: Profile | None = None
    anchor: np.ndarray | None = None  # the tags early in a rest
    unanswered: int = 0  # readings of that rest at which they had moved on
    lasted: int = 0  # readings on air or calibration gas
    bottled: int = 0  # those in a row without O2
    channels: list[str] = []  # the other tags that show it


class OpenStep(Struct):
    """The readings so far that describe one step."""

    total: float
    count: int
    first: int  # stamps
    last: int


class Readings(Struct):
    believed: Series = {}
    judged: Series = {}  # marks the steps that have had their turn
    open: dict[int, OpenStep] = {}
    baseline: Baseline = field(default_factory=Baseline)
    live: Detector = field(default_factory=Detector)
    late: Detector = field(default_factory=Detector)
    last_good: int = NEVER  # the step at which a believable reading last came
    oxygen: list[str] = []  # tags that went to the O2 of air as this gas vanished
    compared: dict[int, float] = {}  # by a reference's number: the analyser's mean then, before any factor
    taught: int = 0  # how many a model could have learned from


class Steps(Struct):
    length: int
    means: Cells = {}
    occupied: list[int] = []  # those that hold a sample, and are open or still reach into open ones
    readings: dict[str, Readings] = {}
    estimates: dict[str, Series] = {}  # as issued, by whichever model


class Fault(Struct):
    first: int  # stamps
    last: int
    kind: FaultKind
    high: bool  # a high reading may be real, so it still counts
    channels: list[str] = []  # other tags that it makes invalid


class Emission(Struct, frozen=True):
    """A period's rates and mass."""

    kg_an_hour: float | None = None
    lb_per_mmbtu: float | None = None
    measured_kg: float = 0.0
    substituted_kg: float = 0.0
    uncertainty_kg: float = 0.0
    covered: float = 0.0  # the seconds whose mass is known
    dilution: float | None = None  # kg/h for each unit of the target and of the flow
    dilution_spread: float | None = None  # None where it was measured in this period


class Result(Struct, frozen=True):
    """A period as it was published."""

    value: float | None = None
    coverage: float = 0.0
    filled: float | None = None
    estimated_share: float | None = None
    reason: str | None = None
    off: bool = False
    high_fault: bool = False  # not valid, but perhaps a real spike, so it counts in the day
    operating_time: float | None = None  # seconds
    raw: float | None = None
    filled_uncertainty: float | None = None
    emission: Emission | None = None
    weight: float = 1.0  # in the day's `filled`. Unless it is valid, the share of it that `filled` covers


class Periods(Struct):
    """Of one length, by start."""

    due: dict[int, int] = {}  # the ends of those with something new
    results: dict[int, Result] = {}
    revisions: dict[int, int] = {}


class OutlookCalibration(Struct):
    trust: float = 0.9  # the forecast's starting weight; format 1 learned it
    error: float = 0.5  # the mean at mid-period, in spreads
    periods: int = 0
    weights: list[float] = []  # of the guesses
    record: np.ndarray = field(default_factory=floats)  # their normal equations
    weighed: float = 0.0  # the periods in those
    end: int = NEVER  # of the period that the rest is about
    slots: int = 0
    products: np.ndarray = field(default_factory=floats)  # summed over its steps
    halfway: float = 0.0  # its projection at mid-period
    halfway_spread: float = 0.0


class Exceedance(Struct):
    start: int  # of its period
    end: int
    time: int  # of its alarm
    message: str
    unconfirmed: bool


class Limit(Struct):
    calibration: OutlookCalibration = field(default_factory=OutlookCalibration)
    judged: int = NEVER  # the end of the newest period that is over
    certain_until: int = NEVER  # the end of an open period that cannot be saved
    at_risk: int = NEVER  # when an exceedance last seemed possible
    exceedances: list[Exceedance] = []  # the last for which the alarm stands


class TargetAverages(Struct):
    cells: Cells = {}  # of readings, and of their stamps within the cell
    faults: list[Fault] = []
    periods: dict[int, Periods] = {}  # by length
    limits: dict[int, Limit] = {}
    newest: Signal = field(default_factory=Signal)  # valid readings, from the last before the open steps
    half_widths: Series = {}  # of the estimates: one a step, or a cell if that is longer
    beside: dict[str, Cells] = {}  # by tag: the readings as sent, and the O2, CO2 and water at each
    flow: dict[str, Cells] = {}  # by tag


class Hour(Struct, frozen=True, array_like=True):
    """An operating hour, as rolling limits count it."""

    day: int  # its start
    valid: bool
    value: float | None
    kg_an_hour: float | None
    lb_per_mmbtu: float | None
    kg: float
    covered: float  # seconds whose mass is known
    operating: float  # and those whose mass should be


class Year(Struct):
    kg: float = 0.0
    covered: float = 0.0
    operating: float = 0.0


class WindowResult(Struct, frozen=True):
    start: int
    end: int
    limit: float
    value: float | None = None
    coverage: float = 0.0
    reason: str | None = None
    exceeded: bool = False


class Window(Struct):
    """Each is by the start of the window's newest hour or day."""

    due: dict[int, int] = {}  # the ends of those with something new
    results: dict[int, WindowResult] = {}
    revisions: dict[int, int] = {}
    judged: int = NEVER  # as in Limit
    at_risk: int = NEVER


class Ledger(Struct):
    hours: dict[int, Hour] = {}  # by start
    years: dict[int, Year] = {}  # by number: the sums of hours that have gone
    mass_from: int | None = None
    windows: dict[str, Window] = {}  # by name


class Averages(Struct):
    closed: int = NEVER
    cells: Cells = {}
    due: dict[int, list[int]] = {}  # by hour: the columns with something new to report
    revisions: dict[int, dict[int, int]] = {}  # by hour and column: the last one sent
    held: dict[int, dict[int, tuple[float | None, float]]] = {}  # and its mean and coverage, if on change
    measured: dict[int, int] = {}  # by column: the newest hour with a value
    fixed: dict[str, int] = {}  # by tag: its earlier periods were worked out under other settings
    targets: dict[str, TargetAverages] = {}
    ledgers: dict[str, Ledger] = {}  # apart from `targets`, as a mass outlasts a changed conversion


class Hurst(Struct):
    times: np.ndarray = field(default_factory=ints)
    values: np.ndarray = field(default_factory=floats)
    recent: float = 0.0  # two running means of the exponent
    usual: float = 0.0
    count: int = 0  # the values in `usual`
    showing: int = 0  # the readings until a change of regime clears


class InputFlaws(Struct):
    """Steps: the first and the last of its newest failure, and of its newest time out of range."""

    failed_from: int = NEVER
    failed_at: int = NEVER
    outside_from: int = NEVER
    outside_at: int = NEVER
    alarmed_at: int = NEVER  # when it was last the cause of an alarm
    with_others: bool = False  # many failed at that time


class OffDelay(Struct):
    seen: int = NEVER  # the step at which the alarm's cause last held
    long: bool = False


class InputAlarms(Struct):
    """Apart from the model, as a sensor stays failed under the next one."""

    flaws: dict[str, InputFlaws] = {}  # by tag
    delays: dict[str, OffDelay] = {}  # by alarm
    watched: int = NEVER  # the last step
    starting: int = 0  # the steps for which a new unit still waits for its inputs


class Unit(Struct):
    steps: Steps
    tags: dict[str, Fingerprint] = {}  # in the order of their columns
    alarms: dict[str, str] = {}  # the message that raised each
    ingest: Ingest = field(default_factory=Ingest)
    validity: Validity = field(default_factory=Validity)
    model: Model | None = None
    inputs: InputAlarms = field(default_factory=InputAlarms)
    averages: Averages = field(default_factory=Averages)
    hurst: dict[str, Hurst] = {}
    outdated_from: int | None = None  # a late fact has changed what the readings from then on mean
    advised: dict[str, int] = {}  # by limit warning, until when its last advice stands


def for_each(
    keys: Iterable[_Key], stored: dict[_Key, _Part], fresh: Callable[[], _Part]
) -> dict[_Key, _Part]:
    """The settings decide which parts exist. Those that were stored carry on."""
    return {key: stored[key] if key in stored else fresh() for key in keys}
