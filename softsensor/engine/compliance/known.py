"""What is known of a target at each step, whatever the period. Arrays are read once for all limits; after
that come plain floats, as a daemon closes one step at a time."""

from collections.abc import Iterator
from math import isnan, nan
from operator import add, sub
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple

from softsensor.domain.durations import HOUR
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.compliance.slots import TargetSlots
from softsensor.engine.spec import UnitSpec
from softsensor.engine.tables.arrays import last_where
from softsensor.engine.values import Value

_FADE, SMOOTHED = 9 / 11, 32  # the exponential mean of ten readings, and the slots that it looks at
LONGEST_BACK = 46 * HOUR  # within the 48 for which estimates are kept


class Now(Value, frozen=True):
    """NaN where nothing is known."""

    steps: Ints
    running: Bools
    reading_time: Ints  # of the newest valid reading
    reading: Floats
    half_width: Floats  # of the estimate
    forecast: Floats  # [steps, leads]
    doubted: Bools  # that reading may yet prove false

    def __getitem__(self, rows: slice) -> "Now":
        return Now(*(column[rows] for column in astuple(self)))


class Known(NamedTuple):
    """At one step. Slots are numbered from `origin`."""

    time: int
    running: bool
    doubted: bool
    overdue: bool  # the analyser's next reading
    half_width: float
    origin: int
    current: int  # the slot under way
    following: int  # the first that still lacks its reading
    sums: Floats  # [5, slots], before each slot
    latest: list[float]  # and before `following`
    last: float  # reading, or estimate in its place
    smoothed: float
    ahead: list[float]  # estimates and forecasts, from the step that the next reading will describe

    def since(self, slot: int) -> tuple[float, ...]:
        """The weight, total and sum of squares; then the weight and total of what is measured."""
        return tuple(map(sub, self.latest, self.sums[:, slot].tolist()))


def mean(total: float, weight: float, otherwise: float = nan) -> float:
    return total / weight if weight > 1e-9 else otherwise  # a difference of sums leaves rounding dust


class KnownSteps:
    def __init__(self, spec: UnitSpec, name: str, slots: TargetSlots, length: int, back: int) -> None:
        """`length` is a slot's, and `back` how many of them before a step's own are asked for."""
        self._step, self._slots, self._length = spec.step, slots, length
        self._pause = min(spec.longest_pause(name), LONGEST_BACK) // length
        self._back = max(back, self._pause, SMOOTHED)
        readings = max(length / spec.tag(name).cadence, 1)  # in a slot
        ages = readings * np.arange(SMOOTHED)[::-1]
        self._fades = _FADE ** (ages + 1) * (1 - _FADE**readings) / (1 - _FADE)

    def at(self, now: Now, border: int) -> Iterator[Known]:
        """`border` is any slot's. A slot counts once it is over, so nothing stamped after a step gets in."""
        length, described = self._length, self._slots.step_described
        columns = [column.tolist() for column in astuple(now)]
        first, final = columns[0][0] * self._step, columns[0][-1] * self._step
        origin = first - (first - border) % length - self._back * length
        slots = self._slots.read(origin, final - (final - border) % length + length, length)
        value, filled, measured = slots.filled, slots.filled_weight, slots.filled_weight - slots.bridged
        parts = np.array([filled, value * filled, value * value * filled, measured, value * measured])
        sums, sources = np.zeros((len(parts), len(value) + 1)), last_where(filled > 0)
        parts.cumsum(axis=1, out=sums[:, 1:])
        # Readings under way in the analyser's delay describe steps that are estimated already.
        earliest = described(first - length)
        estimates = self._slots.estimates.read(earliest, columns[0][-1] + 1).tolist()
        for step, running, reading_time, reading, half_width, forecast, doubted in zip(*columns, strict=True):
            time = step * self._step
            current = (time - origin) // length
            latest, source = sums[:, current].tolist(), sources.item(current - 1)
            weight, total = parts[:2, current - SMOOTHED : current].dot(self._fades).tolist()
            # The slot under way has its newest reading.
            fresh = running and reading_time >= origin + current * length and not slots.voided.item(current)
            if fresh:
                latest = list(map(add, latest, (1, reading, reading * reading, 1, reading)))
                last, weight, total = reading, weight + 1, total + reading
            else:  # once readings have long stayed away, only a model has something to go by
                last = value.item(source) if current - source <= self._pause else forecast[0]
            coming = described(origin + (current + fresh) * length)
            yield Known(
                time,
                running,
                doubted,
                reading_time < time - 2 * max(length, self._step),
                0.0 if isnan(half_width) else half_width,
                origin,
                current,
                current + fresh,
                sums,
                latest,
                last,
                nan if isnan(last) else mean(total, weight, last),
                estimates[coming - earliest : step + 1 - earliest] + forecast[max(coming - step - 1, 0) :],
            )
