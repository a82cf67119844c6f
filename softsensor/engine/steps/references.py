"""One target's lab and stack-test results, each at the moment at which an analyser's reading would have come.

Beside a working analyser a result is only compared with it: the model cannot follow two that disagree.
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from softsensor.domain.durations import HOUR
from softsensor.domain.references import Reference
from softsensor.domain.samples import Ints
from softsensor.engine.spec import REVISION_SPAN, UnitSpec
from softsensor.engine.tables.blocks import Series

_MIN_COVERAGE = 0.75  # of a result's span, by the readings that it is compared with


class Result(NamedTuple):
    """The mean of steps `first` to `last`, on the analyser's own scale."""

    at: int
    first: int
    last: int
    value: float
    uncertainty: float


class References:
    def __init__(self, spec: UnitSpec, name: str, believed: Series, compared: dict[int, float]) -> None:
        """`compared` gets the analyser's mean beside each result, by its number."""
        self._spec, self._name, self._believed, self._compared = spec, name, believed, compared
        self._target = spec.targets[name]
        self._results = sorted(self._target.references, key=lambda own: spec.sampled(name, own)[::-1])
        self._at = np.array([spec.sampled(name, own)[1] for own in self._results], np.int64) + spec.lag(name)

    def close(self, steps: Ints) -> list[Result]:
        """Those that teach in these steps, whose readings must have been judged."""
        if not (self._results and len(steps)):
            return []
        places = np.arange(*self._at.searchsorted([steps[0], steps[-1] + 1]))
        found = []
        for at, alike in groupby(places[np.isin(self._at[places], steps)].tolist(), self._at.__getitem__):
            results = [self._results[place] for place in alike]
            if alone := [own for own in results if not self._compare(own)]:
                found.append(self._joined(int(at), alone))
        return found

    def _compare(self, result: Reference) -> bool:
        """Whether the analyser worked. A calibration during a test does not count against it."""
        spec, (first, last) = self._spec, self._spec.sampled(self._name, result)
        first, before = max(first, last - REVISION_SPAN // spec.step), HOUR // spec.step
        readings = self._believed.read(first - before, last + 1)
        beside = readings[before:][~np.isnan(readings[before:])]
        if len(beside) * spec.spacing(self._name) >= _MIN_COVERAGE * (last + 1 - first):
            self._compared[result.id] = float(beside.mean())
        return bool(len(beside)) or (self._target.analyser and not np.isnan(readings).all())

    def _joined(self, at: int, results: list[Reference]) -> Result:
        """Parallel samples end in the same step, and the model takes one label a step."""
        spans = [self._spec.sampled(self._name, own) for own in results]
        values, uncertainties = np.transpose([(own.value, own.uncertainty) for own in results])
        weights = uncertainties**-2.0 if uncertainties.all() else np.ones(len(results))
        uncertainty = weights.sum() ** -0.5 if uncertainties.all() else 0.0
        factor = float(self._spec.factors(self._name, np.array(spans[0][1:]))[0])
        value = float(np.average(values, weights=weights))
        return Result(at, min(spans)[0], spans[0][1], value / factor, uncertainty / factor)
