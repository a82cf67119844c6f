"""Judges an analyser by evidence, with no model.

An unusual level only opens a question. It is a fault if the O2 shows air or calibration gas, or if the
readings no longer move as live ones do and the process does not explain that. Otherwise it is real.
"""

from functools import partial
from math import inf, isnan
from typing import Literal

import numpy as np

from softsensor.engine.state.schema import Baseline, Detector, FaultKind, OpenStep, Profile
from softsensor.engine.validity.baseline import Pace, remember, review
from softsensor.engine.validity.movement import Movement
from softsensor.engine.validity.other_tags import OtherTags
from softsensor.engine.validity.process import any_changed, explains, is_idle, moved_on, suggested
from softsensor.engine.validity.sample_gas import NOT_FLUE_GAS, SampleGas
from softsensor.engine.values import Value

FAULT_TEXTS: dict[FaultKind, str] = {
    "near_zero": "reads near zero, as on air or zero gas",
    "stuck": "has stopped moving",
    "span_gas": "sits on a high plateau, as on span gas",
    "settling": "is settling",
    "air": "samples air",
    "calibration_gas": "is on calibration gas",
}


class Fault(Value, frozen=True):
    """Readings stamped from `first` to `last` were found faulty at step `at`."""

    at: int
    first: int
    last: int
    kind: FaultKind
    high: bool  # a high reading may be real, so it still counts
    reading: float
    channels: tuple[str, ...]  # other tags that it makes invalid


# An outlying reading may be real: it counts in averages, but nothing is learned from it.
Verdict = Fault | Literal["believed", "outlying"]


class FaultDetector:
    def __init__(self, interval: int, baseline: Baseline, others: OtherTags) -> None:
        """`interval` is the time between two readings."""
        self._pace, self._usual, self._others = Pace(interval), baseline, others
        self._movement, self._sample = Movement(baseline, self._pace), SampleGas(others, self._pace)
        if isnan(baseline.median):
            review(baseline, self._pace)

    def judge(self, run: Detector, at: int, step: int, readings: OpenStep, stamped: int | None) -> Verdict:
        """`run` follows readings that come in the order of their steps. `stamped` is the step of their
        stamps, unless the other tags' means of that time are gone."""
        usual, reading, before = self._usual, readings.total / readings.count, run.last
        run.flat = run.flat + 1 if abs(reading - before) <= 1e-9 * abs(reading) else 0
        run.last, run.step = reading, step
        if not run.flat:
            run.anchor, run.unanswered = None, 0
        unusual = (
            reading < usual.floor or not usual.low <= reading <= usual.high or abs(reading) > usual.ceiling
        )
        kind = self._follow(run, at) if unusual else self._end_level(run, at)
        if not run.flat and run.far <= 1 and (unusual or not kind):
            run.onset, run.since = readings.first, step
        if stamped is not None:
            kind = self._by_oxygen(run, at, stamped, before) or kind
        kind = kind or self._at_rest(run, at)
        if kind or run.settling:
            return self._fault(run, at, kind, readings.first, readings.last)
        run.fault, run.channels, run.lasted, run.bottled = None, [], 0, 0
        if not (run.far or run.flat):
            run.profile = None
        if run.far and not (run.accepted or run.idle):
            return "outlying"
        # A calibration that passed for real must not become usual, nor must a shutdown.
        if not run.far or (run.far > self._pace.longest_calibration and not run.idle):
            remember(usual, reading, self._pace)
        return "believed"

    def judge_silence(self, run: Detector, at: int, first: int, last: int) -> Fault | None:
        """A reading on air cannot be converted, and so never comes."""
        kind = self._sample.judge(run, at, partial(self._profile, run, at, at), gone=False, plateau=False)
        if not kind and not (run.fault in NOT_FLUE_GAS and run.settling):
            return None
        run.onset = first
        return self._fault(run, at, kind, first, last)

    def believe(self, step: int, readings: OpenStep) -> Detector:
        """For readings that a person has declared valid. Gives the run that follows them."""
        remember(self._usual, readings.total / readings.count, self._pace)
        return Detector(step, readings.total / readings.count, onset=readings.last + 1, since=step + 1)

    def _fault(self, run: Detector, at: int, kind: FaultKind | None, first: int, last: int) -> Fault:
        """Without a `kind` it is settling. What is left of air or calibration gas still counts as that."""
        before = run.fault
        if before in NOT_FLUE_GAS and kind not in NOT_FLUE_GAS and run.settling:
            kind = None
        run.settling = self._pace.settle if kind else run.settling - 1
        run.fault = kind = kind or (before if before and before in NOT_FLUE_GAS else "settling")
        since = first if before == kind or before in NOT_FLUE_GAS else min(run.onset, first)
        if kind in NOT_FLUE_GAS:
            since = since if run.far else first  # a rest that began earlier has nothing to do with it
            return Fault(at, since, last, kind, False, run.last, tuple(run.channels))
        return Fault(at, since, last, kind, kind == "span_gas" or run.last > self._usual.high, run.last, ())

    def _follow(self, run: Detector, at: int) -> FaultKind | None:
        """A reading at an unusual level."""
        pace, movement, reading = self._pace, self._movement, run.last
        leaps = run.far and movement.is_another_level(reading, run.recent, run.accepted)
        if leaps and self._end_level(run, at) == "near_zero" and reading > self._usual.high:
            run.far, run.recent, run.accepted = 2, [reading], False  # its onset is the zero gas's
            return "span_gas"
        if not run.far:
            run.recent, run.accepted, run.idle = [], False, False
        run.far, run.recent = run.far + 1, [*run.recent[-2 * pace.window :], reading]
        if movement.near_zero(reading):
            return None if run.accepted else self._near_zero(run, at)
        high, before = reading > self._usual.median, run.fault
        # No calibration lasts longer.
        run.accepted |= run.far > pace.longest_calibration
        if run.accepted:
            return None
        # Span gas usually follows zero gas, and then needs no more proof unless it comes alive.
        follows = high and (before == "span_gas" or bool(run.settling)) and run.far <= pace.decision
        still = follows or movement.is_still(run.recent, again=before in ("span_gas", "stuck"))
        if still and not explains(*self._process(run, at)):
            return "span_gas" if high else "stuck"
        run.accepted = run.far >= pace.decision
        return None

    def _near_zero(self, run: Detector, at: int) -> FaultKind | None:
        profile, levels = self._process(run, at)
        was_idle, run.idle = run.idle, explains(profile, levels, stopped_only=True)
        if run.idle:
            return None
        if was_idle:  # the gas takes a while to come back
            run.far, run.recent = 2, run.recent[-1:]
            return None
        if run.fault or (run.far == len(run.recent) and self._movement.is_zero(run.last)):
            return "near_zero"
        changed = any_changed(profile, levels)
        # A few slow readings show little by how much they move, so they must move with the process.
        on_trial = self._pace.slow and self._usual.steady and not changed and profile.correlation.any()
        run.trail = [*run.trail, (run.last, suggested(profile, levels))] if on_trial else []
        window = run.recent[-max(self._pace.window, len(run.trail)) :]
        if len(window) < self._pace.window or not self._movement.near_zero(float(np.median(window))):
            return None
        lives = self._movement.lives_near_zero(window, changed)
        if len(run.trail) >= self._pace.window:
            if (follows := self._movement.follows_process(run.trail, lives)) is None:
                return None
            lives = follows
        run.accepted = lives and self._usual.steady
        return None if lives else "near_zero"

    def _end_level(self, run: Detector, at: int) -> FaultKind | None:
        """A calibration may be over before it could be told from a change in the plant."""
        count, recent, run.far, run.recent, run.trail = run.far, run.recent, 0, [], []
        if run.fault or run.idle or not 0 < count <= self._pace.longest_calibration:
            return None
        kind = self._movement.in_hindsight(recent)
        if kind in ("span_gas", "stuck") and any_changed(*self._process(run, at, back=len(recent) // 2)):
            return None
        return kind

    def _by_oxygen(self, run: Detector, at: int, stamped: int, before: float) -> FaultKind | None:
        usual, reading = self._usual, run.last
        gone = reading < min(usual.median / 4, usual.bottom)
        if not (gone or run.flat >= 2 or run.far or run.fault or reading < usual.median / 4):
            return None
        if run.far and self._movement.near_zero(reading) and run.far <= self._pace.decision:
            self._others.find_oxygen(self._profile(run, at), stamped, at)
        # A spiky gas that rests at the top of its range may have come with the lack of O2.
        plateau = (
            run.far > 1 and abs(reading - before) < abs(reading) / 100 and (usual.steady or not run.flat)
        )
        kind = self._sample.judge(run, stamped, partial(self._profile, run, at), gone, plateau)
        return None if kind == "air" and reading > usual.high and not run.fault else kind

    def _at_rest(self, run: Detector, at: int) -> FaultKind | None:
        """A rest is a fault once it is much longer than usual, or the process has moved on without it."""
        pace, usual = self._pace, self._usual
        if run.flat < min(pace.shortest_stuck, 60):
            return None
        if run.fault == "stuck":
            return "stuck"
        profile, coarser = self._profile(run, at), self._movement.coarser(run.last)
        too_long = run.flat >= max(3 * usual.longest_rest * coarser, pace.shortest_stuck)
        if profile.unanswered == inf and not too_long:
            return None
        levels = self._others.levels(profile, run.step, at)
        if run.anchor is None:
            run.anchor = self._others.anchor(profile, run.last, run.since, at)
        run.anchor = np.where(np.isnan(run.anchor), levels, run.anchor)
        # At the bottom of its range, a reading cannot follow the process further down.
        moved = moved_on(profile, levels - run.anchor, upwards=not run.last > usual.bottom)
        idle = is_idle(profile, levels)
        run.unanswered += bool(moved) and (not idle or run.last > usual.median)
        if run.unanswered >= max(3 * (profile.unanswered + 1) * coarser, pace.shortest_stuck):
            return "stuck"
        return "stuck" if too_long and not (idle or explains(profile, levels)) else None

    def _profile(self, run: Detector, at: int, stop: int | None = None) -> Profile:
        """From before the doubt began, and kept for as long as that lasts."""
        if run.profile is None:
            first = run.step if run.far == 1 or run.since > run.step else run.since
            run.profile = self._others.profile(first if stop is None else stop, at)
        return run.profile

    def _process(self, run: Detector, at: int, back: int = 0) -> tuple[Profile, np.ndarray]:
        profile = self._profile(run, at)
        levels = self._others.levels(profile, max(run.step - back, run.since), at)
        # A tag that has kept its ratio to the reading is that reading in other terms, and proves nothing.
        expected = profile.high * self._movement.ratio(run.last)
        copies = (profile.correlation > 0.9) & (levels > expected / 2) & (levels < 2 * expected)
        return profile, np.where(copies, np.nan, levels)
