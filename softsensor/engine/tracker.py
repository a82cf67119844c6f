"""Follows one network's output for one target: predict, wait for the reading, score, and only then learn."""

from typing import Any, NamedTuple

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.clock import NEVER
from softsensor.engine.correction import FOR_ESTIMATES, FOR_FORECASTS, Correction
from softsensor.engine.echo import DEPTH, Echo
from softsensor.engine.intervals import Intervals
from softsensor.engine.issued import Issued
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


class _Course(NamedTuple):
    """How some steps and lessons follow each other."""

    before: Ints  # by step: the lessons that it may know
    missed: Ints  # by step: the readings that are overdue
    rows: Ints  # [lessons, leads], as are the next three: what was issued for it
    known: Bools  # something was
    fresh: Bools  # and no reading was overdue then
    errors: Floats  # the network's
    elapsed: Floats  # by lesson: the readings' worth of time since the one before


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
        self.issued = Issued()

    def learned(self) -> dict[str, Any]:
        """What a bundle keeps."""
        correction = self.correction.dump() | {"covariance": self.correction.covariance.astype(np.float32)}
        del correction["walking"]
        return {"correction": correction, "intervals": self.intervals.dump(), "echo": self.echo.dump()}

    def start_from(self, learned: dict[str, Any]) -> None:
        """The bundle may have more leads than are asked for."""
        self.echo.load(learned["echo"])
        correction = learned["correction"] | {"walking": self.correction.walking}
        for part, saved in ((self.correction, correction), (self.intervals, learned["intervals"])):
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
        """Each stage runs through all the steps, but a step only ever meets the lessons before it."""
        course = self._plan(steps, network, lessons)
        learned = self.correction.lessons + course.before
        opinions, weights = self._consult(course, features)
        blends = (opinions * weights).sum(axis=-1)  # [steps, leads, ages]
        if self._estimating:
            blends[:, 0, 0] += self._echo(course, blends[:, 0, 0])
        widths = self._widths(course, blends, widen)
        self.issued.forget(self._patience, course.rows if self._estimating else course.rows[:0])

        value, half_width = blends[..., 0].copy(), widths[..., 0].copy()
        for row in course.missed.nonzero()[0] if self._estimating else ():
            value[row], half_width[row] = self._in_outage(
                weights[row, 0] @ opinions[row, 0, 0], widths[row, 0], course.missed[row], learned[row]
            )
        outage_width = np.sqrt(np.maximum(half_width**2 - widths[..., 0] ** 2, 0))
        unaided = network + blends[..., _UNAIDED * self._estimating]
        return Tracked(network + value, half_width * widen[:, None], unaided, outage_width)

    def _plan(self, steps: Ints, network: Floats, lessons: Lessons) -> _Course:
        """Matches each lesson with what was issued for it, at each lead."""
        self.issued.add("step", steps)
        wanted = lessons.step[:, None] - self._leads
        rows, known = self.issued.find(wanted)
        known &= lessons.due[:, None] - wanted <= self._patience
        if not known.all():
            useful = known.sum(axis=1) > 0
            lessons, known, rows = lessons[useful], known[useful], (rows * known)[useful]
        before = lessons.before(steps)
        newest = np.maximum.accumulate(np.concatenate([[self.last_lesson], lessons.step]))
        self.last_lesson = int(newest[-1])
        missed = np.maximum(steps - self._lag - newest[before], 0) // self._spacing
        elapsed = np.minimum(np.maximum((lessons.step - newest[:-1]) / self._spacing, 1), 1000)
        errors = (lessons.value[:, None] - self.issued.add("network", network)[rows, self._channels]) * known
        fresh = known & self.issued.add("fresh", missed == 0)[rows]
        return _Course(before, missed, rows, known, fresh, errors, elapsed)

    def _consult(self, course: _Course, features: Floats) -> tuple[Floats, Floats]:
        """The filters' opinions and their weights, both [steps, leads, ages, filters]."""
        before, errors, own = course.before, course.errors, (course.rows, self._channels)
        taught = self.issued.add("features", features)[own]
        opinions = self.correction.follow(features, before, taught, errors, course.known, course.elapsed)
        scored = self.issued.add("opinions", opinions)[own]
        return opinions, self.correction.weigh(before, scored, errors, course.fresh)

    def _echo(self, course: _Course, blend: Floats) -> Floats:
        rows = course.rows[:, 0]
        left = course.errors[:, 0] - self.issued.add("plain", blend)[rows]
        heard = self.issued.add("heard", np.zeros((len(blend), DEPTH)))
        return self.echo.follow(heard, course.before, rows, left, course.fresh[:, 0])

    def _widths(self, course: _Course, blends: Floats, widen: Floats) -> Floats:
        misses = np.abs(
            course.errors[..., None] - self.issued.add("blends", blends)[course.rows, self._channels]
        )
        misses /= np.maximum(self.issued.add("widen", widen)[course.rows, None], 1)
        earlier = self.issued.add("widths", blends[:0])
        widths = self.intervals.follow(earlier, course.before, course.rows, misses, course.fresh)
        self.issued.add("widths", widths)
        return widths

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
