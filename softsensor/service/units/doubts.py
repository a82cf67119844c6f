"""Whether a lab result is plausible. It looks for a slip of unit, gas or decimal point, not for a bias."""

from collections.abc import Sequence

import numpy as np

from softsensor.domain.durations import HOUR, to_time
from softsensor.domain.records import Average
from softsensor.domain.references import Reference
from softsensor.engine.spec import UnitSpec
from softsensor.service.storage.outbox import Outbox

_AROUND = 3 * HOUR
_TIMES_THE_HOURS, _TIMES_THE_OTHERS = 1.5, 2.0  # how far beyond them a result may lie
_FEWEST_OTHERS, _MOST_OTHERS = 4, 30
_NEGLIGIBLE = 0.01  # of the lowest limit


def doubt(result: Reference, others: Sequence[Reference], spec: UnitSpec, outbox: Outbox) -> str:
    """Why it is to be held, if at all. `others` are the target's other results."""
    low, high = spec.tag(result.target).range or (-np.inf, np.inf)
    if not low <= result.value <= high and not spec.targets[result.target].conversion:
        return "it is outside the target's range"
    if hours := _hourly_levels(result, outbox):
        low, high, times, source = min(hours), max(hours), _TIMES_THE_HOURS, "the hours around it had"
    elif len(others) >= _FEWEST_OTHERS:
        nearest = sorted(others, key=lambda own: abs(own.end - result.end))[:_MOST_OTHERS]
        low, high = np.quantile([own.value for own in nearest], [0.2, 0.8], method="nearest")
        times, source = _TIMES_THE_OTHERS, "most other results are"
    else:
        return ""
    margin = 3 * result.uncertainty + _NEGLIGIBLE * min(
        spec.targets[result.target].limits.values(), default=0
    )
    # For a gas that comes near zero by itself, no level is too low.
    floor = low / times if low > high / 10 > 0 else min(low, 0) * times
    if floor - margin <= result.value <= max(high * times, high / times) + margin:
        return ""
    return f"{source} {low:.4g} to {high:.4g}"


def _hourly_levels(result: Reference, outbox: Outbox) -> list[float]:
    """By the analyser, or else by the estimates."""
    since, until = result.start - _AROUND - HOUR, result.end + _AROUND
    hours = {
        own.time: own.filled
        for _, records in outbox.lasting(result.unit, since, 0, until=until)
        for own in records
        if isinstance(own, Average) and (own.tag, own.period) == (result.target, "1h")
    }
    return [level for time, level in hours.items() if level is not None and since < to_time(time) < until]
