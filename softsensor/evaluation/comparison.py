"""A candidate beside the incumbent, on the same recent rows that neither has seen."""

from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from softsensor.bundle.folder import Bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.unit import UnitSettings
from softsensor.domain.comparisons import Comparison
from softsensor.domain.durations import DAY
from softsensor.domain.errors import UserError
from softsensor.evaluation.differences import score_both
from softsensor.evaluation.trial import Trial
from softsensor.history import History

_LONGEST, _MOST_STEPS, _FEWEST_STEPS = 30 * DAY, 20_000, 500
_HELD_OUT = 0.2


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    outage: int  # its length
    incumbent: dict[str, pd.DataFrame]  # as from `Trial.run`; empty without one
    candidate: dict[str, pd.DataFrame]


def recent_span(unit: UnitSettings) -> int:
    """Long enough to judge by, and short enough to leave the newest weeks to training."""
    slowest = max(target.cadence or unit.step for target in unit.targets.values())
    return min(max(_LONGEST, 30 * slowest, _FEWEST_STEPS * unit.step), _MOST_STEPS * unit.step)


def held_out_from(unit: UnitSettings, history: History) -> int:
    return max(history.time_after(1 - _HELD_OUT), history.last - recent_span(unit)) // unit.step * unit.step


def fitting(unit: UnitSettings, bundle: Bundle | None) -> Bundle | None:
    """A model of other settings cannot be compared."""
    with suppress(UserError):
        engine_maker(unit, bundle)
        return bundle
    return None


def compare_models(
    unit: UnitSettings, history: History, incumbent: Bundle | None, candidate: Bundle
) -> Compared:
    seen = max(bundle.manifest.trained_until for bundle in (incumbent, candidate) if bundle)
    start = max(seen, history.first, history.last - 2 * recent_span(unit))
    trial = Trial(unit, history, min(start, history.last + 1), history.last)
    old, new = trial.run(incumbent) if incumbent else {}, trial.run(candidate)
    scores = [score for name in new for score in score_both(name, old.get(name), new[name])]
    ids = incumbent.manifest.id if incumbent else None, candidate.manifest.id
    return Compared(Comparison(*ids, trial.start, trial.until, scores), trial.outage, old, new)
