"""How a candidate model did beside the incumbent. Each name here is stored."""

from math import exp, log
from statistics import fmean
from typing import Literal

import msgspec

Measure = Literal["estimate", "outage", "forecast", "network", "coverage"]
Verdict = Literal["better", "worse", "alike", "unknown"]


class Score(msgspec.Struct, frozen=True):
    """Mean absolute errors, or for `coverage` the shares of readings within the interval.

    `network` is without the correction, and without its offset. The correction can hide for days that a
    network has learned nothing, so this measure can condemn a model. It never recommends one.
    """

    target: str
    measure: Measure
    readings: int
    incumbent: float | None
    candidate: float | None
    margin: float | None  # half the 95 % interval of their difference
    verdict: Verdict


class Comparison(msgspec.Struct, frozen=True):
    incumbent_id: str | None
    candidate_id: str
    start: int
    until: int
    scores: list[Score]

    @property
    def verdict(self) -> Verdict:
        """A gain in one measure does not make up for a loss in another."""
        found = {score.verdict for score in self.scores}
        if "worse" in found:
            return "worse"
        if not found or any(own.verdict == "unknown" and own.measure == "estimate" for own in self.scores):
            return "unknown"
        served = {own.verdict for own in self.scores if own.measure != "network"}
        return "better" if "better" in served else "alike"

    @property
    def ratio(self) -> float:
        """Of the candidate's errors to the incumbent's: the geometric mean."""
        errors = (own for own in self.scores if own.measure not in ("network", "coverage"))
        logs = [log(own.candidate / own.incumbent) for own in errors if own.candidate and own.incumbent]
        return exp(fmean(logs)) if logs else 1.0
