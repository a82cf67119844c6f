"""Follows one network's output for one target: predict, wait for the reading, score, and only then learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.clock import NEVER
from softsensor.engine.correction import FOR_ESTIMATES, FOR_FORECASTS, Correction
from softsensor.engine.echo import DEPTH, Echo
from softsensor.engine.intervals import Intervals
from softsensor.engine.state import Stateful

_LATE_STEPS = 360  # how late a reading may be and still teach an estimator


@dataclass(frozen=True)
class Lessons:
    """Readings, in the order in which they may be used."""

    due: Ints  # the first step whose prediction may know it
    step: Ints  # the step that it describes
    value: Floats
    teaches: Bools

    def between(self, steps: Ints) -> Iterator[tuple[int, list[tuple[int, float]]]]:
        """Each step's row, with the steps and values to learn before it. One more row has those left."""
        readings = list(zip(self.step[self.teaches].tolist(), self.value[self.teaches].tolist(), strict=True))
        known = np.searchsorted(self.due[self.teaches], steps, side="right").tolist()
        return enumerate(readings[start:stop] for start, stop in pairwise([0, *known, len(readings)]))


@dataclass(frozen=True)
class Tracked:
    """Each is [steps, leads]."""

    value: Floats
    half_width: Floats
    unaided: Floats  # the value if the last several readings had been missing
    outage_width: Floats  # [steps]; the part of the first lead's half-width that is owed to an outage


class Tracker(Stateful):
    SAVED = (
        "correction", "intervals", "echo", "last_lesson",
        "issued", "fresh", "inputs", "opinions", "bands", "heard",
    )  # fmt: skip

    def __init__(self, leads: Ints, features: int, lag: int, spacing: int, frozen: bool) -> None:
        """`lag` is the steps from a reading to the first prediction that knows it, `spacing` those between
        readings. Lead 0 is an estimate."""
        estimating = self._estimating = not leads.any()
        self._leads, self._lag, self._spacing, self._frozen = leads, lag, spacing, frozen
        bank = FOR_ESTIMATES if estimating else FOR_FORECASTS
        self._ages = bank.ages
        self._channels = np.arange(len(leads))
        self.correction = Correction(len(leads), features, bank)
        self.intervals = Intervals(len(leads), self._ages, (lag + int(leads[-1])) // spacing)
        self.echo = Echo()
        self.last_lesson = NEVER
        # What was issued, in a ring by step, until its reading comes.
        size = lag + int(leads.max()) + 2 + estimating * _LATE_STEPS
        self.issued = np.full(size, NEVER)
        self.fresh = np.zeros(size, bool)
        self.inputs = np.zeros((size, len(leads), features))
        self.opinions = np.zeros((size, *self.correction.loss.shape), np.float32)
        self.bands = np.zeros((size, 3, *self.intervals.half_width.shape))  # network, blend, half-width
        self.heard = np.zeros((size, DEPTH + 1))  # the echo's recent errors, and what it made of them

    def learned(self) -> dict[str, Any]:
        """What a bundle keeps."""
        return {
            "correction": self.correction.dump()
            | {"covariance": self.correction.covariance.astype(np.float32)},
            "intervals": self.intervals.dump(),
            "echo": self.echo.dump(),
        }

    def start_from(self, learned: dict[str, Any]) -> None:
        """The bundle may have more leads than are asked for."""
        self.echo.load(learned["echo"])
        for part, saved in ((self.correction, learned["correction"]), (self.intervals, learned["intervals"])):
            arrays = {key: value for key, value in saved.items() if isinstance(value, np.ndarray)}
            part.load(saved | {key: value[: len(self._leads)].astype(float) for key, value in arrays.items()})

    def run(self, steps: Ints, network: Floats, features: Floats, widen: Floats, lessons: Lessons) -> Tracked:
        """`network` is [steps, leads], `features` [steps, leads, features]. `widen` scales each interval."""
        value, half_width, unaided = np.empty((3, *network.shape))
        outage_width = np.zeros(len(steps))
        for row, readings in lessons.between(steps):
            for reading in () if self._frozen else readings:
                self._learn(*reading)
            if row == len(steps):
                break
            step = int(steps[row])
            opinions, weights = self.correction.opinions(features[row]), self.correction.weights()
            blends = (opinions * weights).sum(axis=2)
            missed = max(step - self._lag - self.last_lesson, 0) // self._spacing
            slot = step % len(self.issued)
            if self._estimating and not missed:
                self.heard[slot, :-1], self.heard[slot, -1] = (
                    self.echo.recent,
                    self.echo.recent @ self.echo.weights,
                )
                blends[0, 0] += self.heard[slot, -1]
            value[row], half_width[row] = blends[:, 0], self.intervals.half_width[:, 0]
            unaided[row] = blends[:, min(2, len(self._ages) - 1)]
            if self._estimating and missed:
                value[row], half_width[row] = self._in_outage(opinions[0, 0], weights[0], missed)
                outage_width[row] = np.sqrt(
                    max(half_width[row, 0] ** 2 - self.intervals.half_width[0, 0] ** 2, 0)
                )
            self.issued[slot], self.fresh[slot], self.inputs[slot] = step, not missed, features[row]
            self.opinions[slot] = opinions
            band = self.bands[slot]
            band[0], band[1], band[2] = network[row, :, None], blends, self.intervals.half_width * widen[row]
        return Tracked(network + value, half_width * widen[:, None], network + unaided, outage_width)

    def _in_outage(self, opinions: Floats, weights: Floats, missed: int) -> tuple[float, float]:
        age, ages = np.log1p(min(missed, 16 * self._ages[-1])), np.log1p(self._ages)
        # Strictly wider with age, even where the copies have happened to do as well as the live filters.
        widths = np.maximum.accumulate(self.intervals.half_width[0]) * (1 + 0.005 * ages)
        beyond = 1 + 0.1 * max(age - ages[-1], 0)
        return float(np.interp(age, ages, weights @ opinions)), float(np.interp(age, ages, widths) * beyond)

    def _learn(self, step: int, reading: float) -> None:
        issued = step - self._leads
        slots = issued % len(self.issued)
        known = self.issued[slots] == issued
        if not known.any():
            return
        network, blends, half_width = self.bands[slots, :, self._channels].swapaxes(0, 1)
        error = reading - network[:, 0]
        fresh = known & self.fresh[slots]
        self.correction.score(self.opinions[slots, self._channels], error, fresh)
        missed = np.abs(error[:, None] - blends) > half_width
        self.intervals.learn(missed, fresh)
        if self._estimating:
            heard = self.heard[slots[0]]
            self.echo.hear(float(error[0] - blends[0, 0] + heard[-1]), heard[:-1], bool(fresh[0]))
        elapsed = min(max((step - self.last_lesson) / self._spacing, 1), 1000)
        self.correction.learn(self.inputs[slots, self._channels], error, known, elapsed)
        self.last_lesson = max(self.last_lesson, step)
