"""What a model has learned, in state format 2 and in bundle format 2. Each name in this file is stored."""

from functools import partial
from math import nan
from typing import Literal

import numpy as np
from msgspec import Struct, field

from softsensor.engine.values import NEVER

Series = dict[int, np.ndarray]  # by first step
IssuedColumn = Literal[
    "step", "network", "features", "fresh", "slowest", "points", "members", "plain", "residuals", "carries",
    "gate", "bands", "widths",
]  # fmt: skip
floats, ints = partial(np.zeros, 0), partial(np.zeros, 0, np.int64)


class KalmanBank(Struct):
    slopes: np.ndarray  # [leads, ages, filters + 1, features]; the last filter stays 0, for no correction
    covariance: np.ndarray  # [leads, filters, features, features]
    usual_innovation: np.ndarray  # [leads, filters, 1]
    below_ceiling: np.ndarray  # [leads, filters, features]
    labels: int = 0


class Losses(Struct):
    sums: np.ndarray  # [leads, ages, members]; the filters come first, and the others may be yet to come
    counts: np.ndarray  # [leads, 1, 1]


class Gate(Struct):
    weights: np.ndarray
    smoothed: np.ndarray  # their running mean, which is what is used
    moments: np.ndarray  # Adam's two
    examples: np.ndarray
    spacing: int  # the steps between the readings that it began on
    labels: int = 0
    steps: int = 0


class RecentReadings(Struct):
    """In order. Before the first stands one whose step is NEVER."""

    step: np.ndarray
    value: np.ndarray
    error: np.ndarray  # the network's
    point: np.ndarray  # the operating point
    renewed: np.ndarray  # how many of the held copies it renewed


class Intervals(Struct):
    factor: np.ndarray  # [leads, ages]
    labels: int = 0


class Autoregression(Struct):
    residuals: np.ndarray = field(default_factory=lambda: np.zeros(3))  # the newest first
    usual: float = 0.3
    moments: np.ndarray = field(default_factory=lambda: np.zeros((3, 4)))


class SeasonalProfile(Struct):
    level: float = 0.0
    daily: np.ndarray = field(default_factory=lambda: np.zeros(24))
    weekly: np.ndarray = field(default_factory=lambda: np.zeros(7 * 24))


class Correction(Struct):
    bank: KalmanBank
    losses: Losses
    intervals: Intervals
    gate: Gate | None = None
    recent: RecentReadings | None = None  # only an estimator's
    autoregression: Autoregression = field(default_factory=Autoregression)  # only an estimator's
    seasonal: SeasonalProfile = field(default_factory=SeasonalProfile)  # only a forecaster's
    newest_label: int = NEVER
    issued: dict[IssuedColumn, np.ndarray] = {}


class Learned(Struct):
    """By target."""

    estimator: dict[str, Correction] = {}
    forecaster: dict[str, Correction] = {}


class Reading(Struct):
    step: int
    value: float


class Supervision(Struct):
    half_widths: Series = {}
    skews: Series = {}
    recent: list[Reading] = []  # from the last that an estimate could know
    scored: int = 0
    error: float = 0.0
    last_reading_error: float = 0.0
    coverage: float = 0.0
    correction: float = 0.0


class Shift(Struct):
    """Ratios and misses are logarithms: of a reading to the network's output, and to its estimate."""

    gain: float = 1.0
    widen: float = 1.0
    seeds: list[float] = []  # the first ratios
    ratio: float = 0.0  # the recent one
    scatter: float = 0.0  # about that
    count: int = 0  # the readings in the scatter
    step: int = NEVER  # of the last reading
    misses: list[float] = []  # the last of the readings that are held back
    began: int = NEVER  # the step of the first of those
    doubted: float = nan  # the reading that intervals must reach
    doubted_until: int = NEVER
    shifted: int = NEVER  # the step at which the gain last changed
    revocable: int = NEVER  # until this step, one reading at the former level takes that back
    former_gain: float = 1.0
    former_ratio: float = 0.0
    network: Series = {}
    corrected: Series = {}  # estimates before the gain
    gains: Series = {}  # of the estimates
    divisors: Series = {}  # of the readings; 0 for one that was held back


class Moment(Struct):
    """What one step's estimates rested on."""

    step: int
    window: np.ndarray  # [rows, inputs]
    value: np.ndarray  # by target, as are the next two
    gain: np.ndarray  # a level shift's, times a stack test's factor
    slopes: np.ndarray  # the correction's lasting ones


class Model(Struct):
    id: str
    horizon: int
    learned: Learned
    first_step: int = NEVER  # earlier ones only fill the windows
    supervision: dict[str, Supervision] = {}
    shifts: dict[str, Shift] = {}
    spans: dict[str, Series] = {}  # by target: the network's output while a lab sample was drawn
    newest_reading: dict[str, int] = {}  # by target: the step that it describes
    moments: list[Moment] = []  # some of the last hour's, with `explain`
