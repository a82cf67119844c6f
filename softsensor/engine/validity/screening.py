"""Voids the readings that a flag or a mark condemns, and converts the others."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from softsensor.domain.durations import DAY, HOUR
from softsensor.domain.samples import Floats, Ints, Samples
from softsensor.engine.ingest.release import Release
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.spec import CELL, REVISION_SPAN, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.tables.arrays import by_stretch
from softsensor.engine.tables.sample_and_hold import SampleAndHold
from softsensor.engine.validity.conversion import convert
from softsensor.engine.validity.presence import Presence
from softsensor.engine.validity.running import RunningState


class JudgedSamples(Release, frozen=True):
    """Its `samples` have the readings converted. A void one is NaN."""

    unconverted: Samples  # step means are made of these, so that they can be fed again
    contradicting: Ints  # the stamps of late samples by which earlier readings would be judged otherwise


class Screening:
    def __init__(self, spec: UnitSpec, tags: Tags, state: schema.Validity, depth: int) -> None:
        self._spec, self._tags, self._steps_kept = spec, tags, spec.steps_kept(depth)
        flags = {name for target in spec.targets.values() for name in target.companions}
        held = [name for name, tag in spec.tags.items() if tag.on_change or name in flags]
        state.signals = schema.for_each(held, state.signals, schema.Signal)
        self.signals = {name: SampleAndHold(state.signals[name], spec.tag(name).held_for) for name in held}
        self.presence, self.invalid_since = Presence(spec, state.presence), state.invalid_since
        self.running = RunningState(spec, state.running_cells, self.signals, self.presence)

    def judge(self, release: Release) -> JudgedSamples:
        spec, samples, column = self._spec, release.samples, self._tags.column
        oldest = (release.closed - self._steps_kept) * spec.step - REVISION_SPAN
        late = samples[: release.late]
        before = self._as_judged(late)
        self.running.forget(oldest - DAY)
        self.presence.forget(oldest - DAY)
        self.presence.add(samples, self._tags.on_change)
        for name, signal in self.signals.items():
            signal.forget(oldest)
            own = samples[samples.rows_of(column[name])]
            signal.add(own.time, own.value)
        if spec.running_when:
            own = samples[samples.rows_of(column[spec.running_when.tag])]
            self.running.add(own.time - (spec.tag(spec.running_when.tag).stamp == "end"), own.value)
        contradicting = late.time[(before != self._as_judged(late)).any(axis=0)]
        sent = samples.value.copy()
        converted = sent.copy() if any(target.conversion for target in spec.targets.values()) else sent
        for name, target in spec.targets.items():
            rows = samples.rows_of(column[name])
            time, value = samples.time[rows], samples.value[rows]
            valid, invalid = target.marked(time)
            for condition in target.invalid_when:
                invalid |= self.signals[condition.tag].met(condition, time, target.settle) & ~valid
            value[invalid] = np.nan
            sent[rows] = converted[rows] = value
            if target.conversion:
                beside = {tag: self.signals[tag].at(time) for tag in target.conversion_tags}
                converted[rows] = convert(target.conversion, value, beside)
        steps = release.closed, release.through, release.late
        return JudgedSamples(
            replace(samples, value=converted), *steps, replace(samples, value=sent), contradicting
        )

    def factored(self, judged: JudgedSamples) -> JudgedSamples:
        """For averages. The analyser is judged, and the model learns, without a stack test's factor."""
        for name, target in self._spec.targets.items():
            if target.factors:
                both = judged.samples, judged.unconverted
                factor = np.where(both[0].tag == self._tags.column[name], target.factor(both[0].time), 1)
                samples, unconverted = (replace(own, value=own.value * factor) for own in both)
                judged = msgspec.structs.replace(judged, samples=samples, unconverted=unconverted)
        return judged

    def _as_judged(self, late: Samples) -> Floats:
        """[rules, samples]: what flags, conversions and the running state say at these samples."""
        spec, column = self._spec, self._tags.column
        rules: list[tuple[str, Callable[[Ints], np.ndarray]]] = []
        for target in spec.targets.values() if len(late) else ():
            rules += [
                (own.tag, partial(self.signals[own.tag].met, own, settle=0)) for own in target.invalid_when
            ]
            rules += [(tag, self.signals[tag].at) for tag in target.diluents]
        if spec.running_when and len(late):
            rules.append(
                (spec.running_when.tag, lambda time: by_stretch(time // CELL, self.running.in_cells))
            )
        said = np.zeros((len(rules), len(late)))
        for row, (tag, rule) in zip(said, rules, strict=True):
            own = late.rows_of(column[tag])
            row[own] = np.nan_to_num(rule(late.time[own]), nan=np.inf)
        return said

    def compact(self, closed_time: int) -> None:
        for name, signal in self.signals.items():
            if not self._spec.tag(name).on_change:  # an outlook may read a day of those at each step
                signal.compact(closed_time - 2 * HOUR)
