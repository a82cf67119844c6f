"""Whether one model is better than another on the same readings, and how sure that is."""

import numpy as np
import pandas as pd

from softsensor.domain.comparisons import Measure, Score, Verdict
from softsensor.domain.samples import Floats

FEWEST_READINGS = 20
_BATCHES, _STUDENT = 8, 2.365  # t for 95 % and 7 degrees of freedom
_ERRORS: tuple[Measure, ...] = ("estimate", "outage", "forecast")
_MATTERS = 0.05  # a smaller share of an error, or of the readings, decides nothing
_MATTERS_ALONE = 0.25  # of the network's error, most of which the correction takes away
_GROSS = 1.5  # so many times the error is worse, however uncertain
_PROMISED = 0.9


def margin_of(differences: Floats) -> float:
    """Half the 95 % interval of their mean. Errors come in runs, so it is found from the means of a few long
    stretches, which are nearly independent where single rows are not."""
    means = [part.mean() for part in np.array_split(differences, _BATCHES)]
    return _STUDENT * float(np.std(means, ddof=1)) / _BATCHES**0.5


def score_both(target: str, incumbent: pd.DataFrame | None, candidate: pd.DataFrame) -> list[Score]:
    """Of two tables from `Trial.run`. Without an incumbent, the candidate's own scores."""
    new = _losses(candidate)
    old = new if incumbent is None else _losses(incumbent).reindex(new.index)
    scores = []
    for measure in (*_ERRORS, "network", "coverage"):
        both = old[measure].notna() & new[measure].notna()
        before, after = old[measure][both].to_numpy(float), new[measure][both].to_numpy(float)
        one, other = (float(own.mean()) if len(own) else None for own in (before, after))
        margin = None
        verdict: Verdict = "unknown"
        if incumbent is None:
            one = None
        elif old[measure].count() >= FEWEST_READINGS and both.sum() < 0.8 * old[measure].count():
            verdict = "worse"  # it has no numbers where the incumbent has
        elif one is not None and other is not None and len(after) >= FEWEST_READINGS:
            margin = margin_of(after - before)
            verdict = _judged(measure, one, other, margin)
        scores.append(Score(target, measure, len(after), one, other, margin, verdict))
    return scores


def _losses(table: pd.DataFrame) -> pd.DataFrame:
    inside = table["measured"].between(table["lower"], table["upper"]).where(table["estimate"].notna())
    errors, alone = table[[*_ERRORS]].sub(table["measured"], axis=0), table["uncorrected"] - table["measured"]
    return errors.assign(network=alone - alone.median()).abs().assign(coverage=inside.astype(float))


def _judged(measure: Measure, incumbent: float, candidate: float, margin: float) -> Verdict:
    if measure == "coverage":  # by the shortfall from what the interval promises
        change, matters = min(incumbent, _PROMISED) - min(candidate, _PROMISED), _MATTERS
    elif measure == "network":
        change, matters = candidate - incumbent, _MATTERS_ALONE * incumbent
    elif candidate > _GROSS * incumbent:
        return "worse"
    else:
        change, matters = candidate - incumbent, _MATTERS * incumbent
    return "alike" if abs(change) <= max(margin, matters) else "worse" if change > 0 else "better"
