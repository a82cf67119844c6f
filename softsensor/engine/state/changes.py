"""Stored state under other settings than made it. A tag keeps what still means the same."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.spec import CELL, REVISION_SPAN, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.tables.blocks import Buckets
from softsensor.engine.values import NEVER


def fingerprints(spec: UnitSpec, names: Iterable[str]) -> dict[str, schema.Fingerprint]:
    return {name: _fingerprint(spec, name) for name in names}


def found_slow(state: schema.Unit, spec: UnitSpec) -> list[str]:
    """The tags that were taken to report once a step, and have always been slower. Call it before `adapt`."""
    return [
        name
        for name, now in fingerprints(spec, sorted(spec.learned & state.tags.keys())).items()
        if now.cadence > spec.step and state.tags[name] == replace(now, cadence=spec.step)
    ]


def adapt(state: schema.Unit, spec: UnitSpec) -> dict[str, bool]:
    """Gives the tags whose settings have changed, each with whether its samples from before and after may
    share an average."""
    then, now, validity = state.tags, fingerprints(spec, state.tags), state.validity
    changed = {
        name: (old.conversion, old.stamp) == (now[name].conversion, now[name].stamp)
        for name, old in then.items()
        if old != now[name]
    }
    if state.steps.length != spec.step:
        state.steps = schema.Steps(spec.step)
        for own in state.averages.targets.values():
            own.half_widths = {}
    for name in (name for name, comparable in changed.items() if not comparable):
        for by_target in (state.steps.readings, state.steps.estimates, state.averages.targets, state.hurst):
            by_target.pop(name, None)  # all of it is in another unit, or of other times
        if ledger := state.averages.ledgers.get(name):
            ledger.hours = {start: replace(hour, value=None) for start, hour in ledger.hours.items()}
    running_tag = spec.running_when.tag if spec.running_when else None
    if validity.running_tag != running_tag:
        validity.running_tag, validity.running_cells = running_tag, {}
    if changed and state.averages.closed != NEVER:
        for name in (name for name in changed if now[name].held_for):
            if not len(validity.signals.get(name, schema.Signal()).time):
                cells, means = _past_of(name, state)
                validity.signals[name] = schema.Signal(cells * CELL, means)
        if running_tag in then and not validity.running_cells:
            cells, means = _past_of(running_tag, state)
            Buckets(validity.running_cells).add(cells, np.zeros_like(cells), means)
        for name, own in state.averages.targets.items():
            mass = spec.targets[name].mass if name in spec.targets else None
            if mass and mass.flow in then and mass.flow not in own.flow:
                cells, means = _past_of(mass.flow, state)
                Buckets(own.flow.setdefault(mass.flow, {})).add(cells, np.zeros_like(cells), means)
    return changed


def _fingerprint(spec: UnitSpec, name: str) -> schema.Fingerprint:
    tag = spec.tag(name)
    found = schema.Fingerprint(spec.timezone, tag.cadence, tag.stamp, tag.max_age if tag.on_change else None)
    if target := spec.targets.get(name):
        found.target, found.conversion = True, target.conversion
        found.running_when = str(spec.running_when) if spec.running_when else None
        mass = target.mass and (target.mass.flow, target.mass.rate)
        rules = target.converts_means, target.calibration_failed, target.confidence, mass, target.f_factor
        found.reporting = repr(rules) if any(rules) else None
    return found


def _past_of(name: str, state: schema.Unit) -> tuple[Ints, Floats]:
    """A tag's cells and their means, for a part that has only now begun to follow it."""
    closed, column = state.averages.closed, list(state.tags).index(name)
    first, stop = (closed - REVISION_SPAN) // CELL, closed // CELL + 1
    means = Buckets(state.averages.cells, wide=True).means(first, stop, np.array([column]))[:, 0]
    return np.arange(first, stop)[~np.isnan(means)], means[~np.isnan(means)]
