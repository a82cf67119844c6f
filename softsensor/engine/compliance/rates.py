"""What is worked out from a period's means: its converted mean, its rates and its mass.

A mass is the concentration as the analyser read it, times the flow. The target's own value will not do, as
that may be dried and corrected to a reference O2 where the flow is not.
"""

from collections.abc import Callable, Mapping
from math import isclose, isnan

import numpy as np
from msgspec.structs import replace

from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Floats
from softsensor.engine.compliance import mass
from softsensor.engine.compliance.flow import Flow
from softsensor.engine.compliance.slots import Slots, TargetSlots, slot_length, weigh
from softsensor.engine.ingest.tags import Tags
from softsensor.engine.permit import Quantity, Rate
from softsensor.engine.spec import CELL, UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.state.schema import Conversion, Emission, Result
from softsensor.engine.tables.arrays import mean_of
from softsensor.engine.tables.blocks import Buckets
from softsensor.engine.validity.conversion import convert, rate_of
from softsensor.engine.validity.screening import JudgedSamples, Screening

_Earlier = Mapping[int, Result]  # by start


class Rates:
    def __init__(
        self,
        spec: UnitSpec,
        name: str,
        state: schema.TargetAverages,
        slots: TargetSlots,
        screening: Screening,
    ) -> None:
        self._name, self._tag, self._target, self._slots = name, spec.tag(name), spec.targets[name], slots
        self._needed, self._signals = spec.averages.min_coverage - 1e-9, screening.signals
        self._conversion = self._target.conversion or Conversion()
        self._beside = {tag: Buckets(cells) for tag, cells in state.beside.items()}
        self._flow = None
        if own := self._target.mass:
            self._flow = Flow(spec, own.flow, self._target.delay, state.flow[own.flow], screening)
        self.length = slot_length(HOUR, max(self._tag.cadence, self._flow.cadence if self._flow else 0))

    def add(self, judged: JudgedSamples, tags: Tags) -> None:
        """O2 and water count only beside a valid reading, as a calibration takes them away too."""
        samples = judged.samples
        rows = samples.rows_of(tags.column[self._name])
        valid = ~np.isnan(samples.value[rows])
        time, sent = samples.time[rows][valid], judged.unconverted.value[rows][valid]
        cell = (time - (self._tag.stamp == "end")) // CELL
        for tag, cells in self._beside.items():
            cells.add(cell, np.zeros_like(cell), sent if tag == self._name else self._signals[tag].at(time))
        if self._flow and self._target.mass:
            self._flow.add(samples[samples.rows_of(tags.column[self._target.mass.flow])])

    def of_periods(
        self, starts: range, length: int, slots: Slots, earlier: _Earlier
    ) -> Callable[[int, Result], Result]:
        """Gives what completes the result of each of these periods."""
        span, shape = (starts.start, starts.stop, length, starts.step), (len(starts), -1)
        beside = {tag: np.reshape(own, (2, *shape)) for tag, own in self._read(*span, slots).items()}
        flow = np.reshape(self._flow.read(*span), (2, *shape)) if self._flow else None
        believed = (slots.filled_weight - slots.bridged).reshape(shape)

        def complete(start: int, result: Result) -> Result:
            row, target = starts.index(start), self._target
            own, weight = slots[row * believed.shape[1] : (row + 1) * believed.shape[1]], believed[row].sum()
            covered = {tag: table[1, row].sum() for tag, table in beside.items()}
            some = {
                tag: mean_of(table[0, row] @ table[1, row], covered[tag]) for tag, table in beside.items()
            }
            means = {tag: np.where(covered[tag] >= self._needed * weight, some[tag], np.nan) for tag in some}
            if target.converts_means and weight and isclose(min(covered.values()), own.weight.sum()):
                value = float(convert(self._conversion, means[self._name], means))
                shift = (value * weight - own.filled @ believed[row]) / own.filled_weight.sum()
                result = replace(result, value=value, filled=float((result.filled or 0) + shift))
            emission, counts = Emission(), not result.reason or result.high_fault
            if target.mass and flow is not None:
                dilution = self._dilution(target.mass.rate, some, earlier, start, starts.step)
                level = float(rate_of(target.mass.rate, means[self._name], means))
                emission = mass.of_period(result, own, length, flow[:, row], level, dilution, self._needed)
            if target.f_factor and counts:
                rate = rate_of(target.f_factor, means[self._name], means)
                emission = replace(emission, lb_per_mmbtu=mass.amount(rate))
            return replace(result, emission=emission) if target.has_rates else result

        return complete

    def of_slots(self, start: int, stop: int, slots: Slots, hours: _Earlier) -> dict[Quantity, Floats]:
        """Each slot's rates, for an outlook of the hour from `start`; NaN where there is none."""
        read, target = self._read(start, stop, self.length, None, slots), self._target
        means = {tag: np.where(weight > 0, mean, np.nan) for tag, (mean, weight) in read.items()}
        found: dict[Quantity, Floats] = {}
        if target.f_factor:
            found["lb_per_mmbtu"] = rate_of(target.f_factor, means[self._name], means)
        if target.mass and self._flow:
            level = rate_of(target.mass.rate, means[self._name], means)
            if (lacking := np.isnan(level) & (slots.filled_weight > 0)).any():
                unknown = dict.fromkeys(means, np.array(np.nan))
                ratio, _ = self._dilution(target.mass.rate, unknown, hours, start, HOUR)
                level = np.where(lacking, slots.filled * ratio, level)
            flow, known = self._flow.read(start, stop, self.length, None)
            found["mass_rate"] = np.where(known > 0, level * flow / target.mass.kg, np.nan)
        return found

    def _read(
        self, start: int, stop: int, length: int, period: int | None, slots: Slots
    ) -> dict[str, tuple[Floats, Floats]]:
        """Means and weights by slot, of the readings as sent and of what goes with them."""
        counted, found = self._slots.counted(start, stop, period), {}
        for tag, cells in self._beside.items():
            sums, counts = cells.read(start // CELL, stop // CELL)
            mean, weight = weigh(
                sums[:, 0] * counted, counts[:, 0] * counted, length, self._tag.cadence, period
            )
            found[tag] = mean, np.minimum(weight, slots.filled_weight - slots.bridged)
        return found

    def _dilution(
        self, rate: Rate, means: Mapping[str, Floats], earlier: _Earlier, start: int, period: int
    ) -> mass.Dilution:
        one = np.array(1.0)
        ratio = float(rate_of(rate, one, means) / convert(self._conversion, one, means))
        return mass.usual_dilution(earlier, start, period) if isnan(ratio) else mass.Dilution(ratio)
