"""A period's mass, measured and substituted apart."""

from collections.abc import Iterable, Mapping
from math import hypot, isnan, nan
from statistics import fmean, pstdev
from typing import NamedTuple

from softsensor.domain.durations import DAY, HOUR, SECOND
from softsensor.domain.samples import Floats
from softsensor.engine.compliance.slots import Slots
from softsensor.engine.state.schema import Emission, Result

NINETY_NORMAL = 1.645  # a normal distribution's 90 % half-width, in standard deviations


class Dilution(NamedTuple):
    """What turns the target's value into kg/h for each unit of flow."""

    ratio: float
    spread: float | None = None  # its standard deviation, unless it was measured


def usual_dilution(earlier: Mapping[int, Result], start: int, period: int) -> Dilution:
    """While O2 or water are out with the analyser: that of the day before the outage."""
    emissions = (
        result.emission for time in range(start - DAY, start, period) if (result := earlier.get(time))
    )
    known = [Dilution(own.dilution, own.dilution_spread) for own in emissions if own and own.dilution]
    if not known or known[-1].spread is not None:
        return known[-1] if known else Dilution(nan)
    ratios = [ratio for ratio, spread in known if spread is None]
    return Dilution(fmean(ratios), pstdev(ratios))


def of_period(
    result: Result, slots: Slots, length: int, flows: Floats, level: float, dilution: Dilution, needed: float
) -> Emission:
    """`flows` has each slot's flow and the share for which that is known. `level` is the readings' kg/h for
    each unit of it. A valid mean stands for all of the operating time, be it of the gas or of the flow."""
    (flow, known), (ratio, spread), rate = flows, dilution, None
    flow = flow * known
    if known.sum() >= needed * slots.operating.sum():
        mean = flow.sum() / known.sum()
        flow, known = flow + mean * (slots.operating - known), slots.operating
        rate = amount(level * mean) if not result.reason or result.high_fault else None
    believed = slots.filled_weight - slots.bridged
    if isnan(level) and believed.any():
        level = ratio * (slots.filled @ believed) / believed.sum()
    read = ((believed > 0) | (not result.reason)) & (not isnan(level))
    bridged = (slots.bridged > 0) & ~read & (not isnan(ratio))
    volume = flow * length / HOUR
    estimated, width = (float(each @ (volume * bridged)) for each in (slots.filled, slots.half_width))
    return Emission(
        rate,
        measured_kg=amount(level * (volume @ read)) or 0.0,
        substituted_kg=amount(ratio * estimated) or 0.0,
        uncertainty_kg=amount(hypot(ratio * width, NINETY_NORMAL * (spread or 0) * estimated)) or 0.0,
        covered=float(known @ (read | bridged)) * length / SECOND,
        dilution=amount(ratio),
        dilution_spread=spread,
    )


def of_day(hours: Iterable[Result], valid: bool) -> Emission:
    """Masses add up, and rates are the means of the hours'."""
    parts = [hour.emission for hour in hours if hour.emission]

    def mean(rates: list[float | None]) -> float | None:
        known = [rate for rate in rates if rate is not None]
        return fmean(known) if known and valid else None

    return Emission(
        mean([part.kg_an_hour for part in parts]),
        mean([part.lb_per_mmbtu for part in parts]),
        sum(part.measured_kg for part in parts),
        sum(part.substituted_kg for part in parts),
        sum(part.uncertainty_kg for part in parts),
        sum(part.covered for part in parts),
    )


def amount(value: float | Floats) -> float | None:
    """An analyser may read a little below zero, and no mass does."""
    return None if isnan(value) else max(float(value), 0.0)
