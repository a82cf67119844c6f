"""Readings as a permit states them: by mass, dry, and at a reference O2.

Readings are converted as they enter, so networks learn the converted value. Estimates then need no O2 or
water reading, which an analyser outage takes away too, and every result and limit has the same unit.
"""

from collections.abc import Mapping

import numpy as np

from softsensor.domain.samples import Floats
from softsensor.engine.permit import Rate
from softsensor.engine.state.schema import Conversion

MAX_WATER = 60.0  # % by volume; no flue gas is wetter, and the factor diverges at 100


def convert(conversion: Conversion, readings: Floats, beside: Mapping[str, Floats]) -> Floats:
    """`beside` has its tags at the readings' times. NaN where a reading cannot be converted."""
    water = np.asarray(
        beside[conversion.water] if isinstance(conversion.water, str) else conversion.water or 0
    )
    drying = 100 / (100 - np.where((water >= 0) & (water <= MAX_WATER), water, np.nan))
    converted = readings * conversion.factor * (drying if conversion.wet else 1.0)
    if oxygen := conversion.oxygen:
        level = np.maximum(beside[oxygen.tag], 0) * (drying if oxygen.wet else 1.0)
        level = np.where(level > oxygen.ceiling, oxygen.ceiling if oxygen.capped else np.nan, level)
        converted = converted * (oxygen.air - oxygen.reference) / (oxygen.air - level)
    return converted


def rate_of(rate: Rate, readings: Floats, beside: Mapping[str, Floats]) -> Floats:
    """From readings as sent, or from their mean."""
    found = convert(rate.times, readings, beside) / convert(rate.over, np.array(1.0), beside)
    if rate.carbon_dioxide:
        return found / np.maximum(beside[rate.carbon_dioxide], rate.min_carbon_dioxide)
    return found
