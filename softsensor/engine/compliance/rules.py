"""The rules for a valid average. Each gives the reason why one is not, or None."""

import numpy as np

from softsensor.domain.conditions import Condition
from softsensor.domain.durations import MINUTE, format_duration
from softsensor.domain.samples import Bools, Floats
from softsensor.engine.permit import Window
from softsensor.engine.spec import AverageRules

QUARTER = 15 * MINUTE
OFF = "the unit was off"
SILENT = "the unit sent no samples"
FAILED = "a calibration failed"


def flagged(condition: Condition) -> str:
    """Like FAILED, it opens a reason."""
    return f"{condition} held"


def by_share(share: float, needed: float, of: str = "time") -> str | None:
    if share >= needed - 1e-9:
        return None
    # Rounded down, so that it never reads as enough.
    return f"samples cover {int(1000 * share) / 10:g} % of the {of}, and {100 * needed:.3g} % is needed"


def by_quarters(stamps: Floats, running: Bools, maintenance: bool, period: int) -> str | None:
    """40 CFR 60.13(h)(2). The arrays are by cell, and a stamp is NaN where a cell has no valid reading."""
    quarters = max(period // QUARTER, 1)
    read, ran = (flags.reshape(quarters, -1).any(axis=1) for flags in (~np.isnan(stamps), running))
    if maintenance and ran.sum() > 1:
        apart = read.any() and np.nanmax(stamps) - np.nanmin(stamps) >= QUARTER
        return None if apart else "with maintenance, two readings 15 minutes apart are needed"
    empty = ", ".join(str(quarter + 1) for quarter in np.flatnonzero(ran & ~read))
    return f"no reading in operating quarter-hour {empty}" if empty else None


def for_day(valid: int, operating: int, rules: AverageRules) -> str | None:
    """From the numbers of short periods."""
    needs = [] if rules.day_min_valid is None else [rules.day_min_valid]
    if rules.day_max_lost is not None:
        needs.append(max(operating - rules.day_max_lost, 1))
    needed = max(needs, default=int(np.ceil(rules.min_coverage * operating - 1e-9)))
    if valid >= needed:
        return None
    period = format_duration(rules.day_from)
    return f"{valid} of {operating} operating periods of {period} are valid, and {needed} are needed"


def for_window(valid: int, operating: int, units: int, window: Window, share: float) -> str | None:
    """From the numbers of its hours, and of its operating hours or days that are on record."""
    if units < window.length:
        return f"{units} of {window.length} operating {'days' if window.of == 'd' else 'hours'} are on record"
    needed = int(np.ceil(share * operating - 1e-9))
    return (
        None
        if valid >= needed
        else f"{valid} of {operating} operating hours are valid, and {needed} are needed"
    )
