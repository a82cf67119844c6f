"""Follows one network's output for one target: predict, wait for the reading, score, and only then learn."""

from typing import Any, NamedTuple

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.clock import NEVER
from softsensor.engine.correction import FOR_ESTIMATES, FOR_FORECASTS, Correction
from softsensor.engine.echo import DEPTH, Echo
from softsensor.engine.intervals import Intervals
from softsensor.engine.lessons import Lessons
from softsensor.engine.spec import LATE_STEPS
from softsensor.engine.state import Stateful

_PIECE = 512  # steps; bounds the temporaries
_UNAIDED = 2  # the age, by its place, that stands for an outage in training


class Tracked(NamedTuple):
    """Each is [steps, leads]."""

    value: Floats
    half_width: Floats
    unaided: Floats  # the value if the last several readings had been missing
    outage_width: Floats  # the part of the half-width that is owed to an outage


class Tracker(Stateful):
    SAVED = ("correction", "intervals", "echo", "last_lesson", "issued")

    def __init__(self, leads: Ints, features: int, lag: int, spacing: int) -> None:
        """`lag` is the steps from a reading to the first prediction that knows it, `spacing` those between
        readings. Lead 0 is an estimate."""
        self._leads, self._lag, self._spacing, self._estimating = leads, lag, spacing, not leads.any()
        bank = FOR_ESTIMATES if self._estimating else FOR_FORECASTS
        self._ages, self._channels = np.log1p(bank.ages), np.arange(len(leads))
        self._patience = lag + int(leads[-1]) + self._estimating * LATE_STEPS
        self.correction = Correction(len(leads), features, bank)
        self.intervals = Intervals(len(leads), bank.ages, (lag + int(leads[-1])) // spacing)
        self.echo = Echo()
        self.last_lesson = NEVER
        # What was issued, by step, until its reading comes. The first row stands for all that are unknown.
        self.issued: dict[str, Any] = {"step": np.array([NEVER])}

    def learned(self) -> dict[str, Any]:
        """What a bundle keeps."""
        correction = self.correction.dump() | {"covariance": self.correction.covariance.astype(np.float32)}
        return {"correction": correction, "intervals": self.intervals.dump(), "echo": self.echo.dump()}

    def start_from(self, learned: dict[str, Any]) -> None:
        """The bundle may have more leads than are asked for."""
        self.echo.load(learned["echo"])
        for part, saved in ((self.correction, learned["correction"]), (self.intervals, learned["intervals"])):
            arrays = {key: value for key, value in saved.items() if isinstance(value, np.ndarray)}
            part.load(saved | {key: value[: len(self._leads)].astype(float) for key, value in arrays.items()})

    def run(self, steps: Ints, network: Floats, features: Floats, widen: Floats, lessons: Lessons) -> Tracked:
        """`network` is [steps, leads], `features` [steps, leads, features]. `widen` scales each interval."""
        if len(steps) <= _PIECE:
            return self._run(steps, network, features, widen, lessons)
        half = len(steps) // 2
        known = int(lessons.before(steps[half - 1]))
        first = self.run(steps[:half], network[:half], features[:half], widen[:half], lessons[:known])
        second = self.run(steps[half:], network[half:], features[half:], widen[half:], lessons[known:])
        return Tracked(*map(np.concatenate, zip(first, second, strict=True)))

    def _run(
        self, steps: Ints, network: Floats, features: Floats, widen: Floats, lessons: Lessons
    ) -> Tracked:
        """Each stage runs through all the steps, but a step only ever meets the lessons `before` it."""
        issued = self._issue("step", steps)
        wanted = lessons.step[:, None] - self._leads
        rows = np.minimum(issued.searchsorted(wanted), len(issued) - 1)
        known = (issued[rows] == wanted) & (lessons.due[:, None] - wanted <= self._patience)
        useful = known.any(axis=1)
        lessons, known, rows = lessons[useful], known[useful], (rows * known)[useful]
        before, own = lessons.before(steps), (rows, self._channels)

        newest = np.maximum.accumulate(np.concatenate([[self.last_lesson], lessons.step]))
        missed = np.maximum(steps - self._lag - newest[before], 0) // self._spacing
        elapsed = np.minimum(np.maximum((lessons.step - newest[:-1]) / self._spacing, 1), 1000)
        errors = (lessons.value[:, None] - self._issue("network", network)[own]) * known
        fresh = known & self._issue("fresh", missed == 0)[rows]

        learned = self.correction.lessons + before
        taught = self._issue("features", features)[own]
        opinions = self.correction.follow(features, before, taught, errors, known, elapsed)
        weights = self.correction.weigh(before, self._issue("opinions", opinions)[own], errors, fresh)
        blends = (opinions * weights).sum(axis=-1)  # [steps, leads, ages]
        if self._estimating:
            left = errors[:, 0] - self._issue("plain", blends[:, 0, 0])[rows[:, 0]]
            heard = self._issue("heard", np.zeros((len(steps), DEPTH)))
            blends[:, 0, 0] += self.echo.follow(heard, before, rows[:, 0], left, fresh[:, 0])
        misses = np.abs(errors[..., None] - self._issue("blends", blends)[own])
        misses /= np.maximum(self._issue("widen", widen)[rows, None], 1)
        widths = self._issue("widths", np.zeros(blends.shape))
        self.intervals.follow(widths, before, rows, misses, fresh)
        widths = widths[len(widths) - len(steps) :]

        value, half_width = blends[..., 0].copy(), widths[..., 0].copy()
        for row in missed.nonzero()[0] if self._estimating else ():
            value[row], half_width[row] = self._in_outage(
                weights[row, 0] @ opinions[row, 0, 0], widths[row, 0], missed[row], learned[row]
            )
        outage_width = np.sqrt(np.maximum(half_width**2 - widths[..., 0] ** 2, 0))
        self.last_lesson = int(newest[-1])
        self._forget(rows)
        unaided = network + blends[..., _UNAIDED * self._estimating]
        return Tracked(network + value, half_width * widen[:, None], unaided, outage_width)

    def _issue(self, name: str, new: Any) -> Any:
        """Adds this run's rows to those that wait, and returns them all."""
        waiting = self.issued[name] if name in self.issued else np.zeros((1, *new.shape[1:]), new.dtype)
        self.issued[name] = np.concatenate([waiting, new])
        return self.issued[name]

    def _forget(self, taught: Ints) -> None:
        keep = self.issued["step"] >= self.issued["step"][-1] - self._patience
        if self._estimating:
            keep[taught] = False
        keep[0] = True
        self.issued = {name: rows[keep] for name, rows in self.issued.items()}

    def _in_outage(self, blends: Floats, widths: Floats, missed: int, lessons: int) -> tuple[float, float]:
        """The live filters, with the weights and the interval that suit the reading's age."""
        age, ages = min(np.log1p(missed), self._ages[-1] + 3), self._ages
        # Strictly wider with age, even where the copies have happened to do as well as the live filters.
        widths = np.maximum.accumulate(widths) * (1 + 0.005 * ages)
        beyond = 1 + 0.1 * max(age - ages[-1], 0)
        # A copy that has not been renewed yet says nothing about which filters last.
        tried = max(int((3 * np.expm1(ages) <= lessons).sum()), 1)
        value = np.interp(age, ages[:tried], blends[:tried])
        return float(value), float(np.interp(age, ages, widths) * beyond)
