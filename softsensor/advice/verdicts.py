"""From a fitted response to its verdict, in plain words."""

from dataclasses import dataclass

import numpy as np

from softsensor.advice.instrumental import Fit
from softsensor.advice.questions import ALIKE, Question
from softsensor.advice.study import Study
from softsensor.domain.durations import SECOND
from softsensor.domain.responses import Response, Verdict
from softsensor.domain.samples import Floats

FEWEST_MOVES = 6
_EVIDENCE = 20  # chi-square; the best of many forms explains up to about 12 by chance
_FEEBLE, _STRONG = 3, 8  # F statistics of the moves in the control
_PRECISE = 0.2  # the likely error of a measured gain, as a share of it
_FORM_ERROR = 0.05  # no plant has exactly one of the forms
_LOAD_MATTERS = 3.5  # standard errors


@dataclass(frozen=True)
class Finding:
    response: Response
    band: tuple[Floats, Floats] | None = None  # the 95 % interval along its course


def judge(study: Study, question: Question, target: str, fit: Fit | None) -> Finding:
    unit, control, reacting = study.unit, question.control, question.reacting
    moved_by, gas = unit.label(str(unit.controls[control].moved_by)), unit.label(target)
    if fit is None:
        return Finding(Response(control, target, "unknown", ALIKE.format(moved_by)))
    if fit.strength < _FEEBLE and fit.evidence > 0:
        reason = f"The moves of {moved_by} are lost among the other changes of {unit.label(control)}."
        return Finding(Response(control, target, "unknown", reason))
    low, high = np.quantile(fit.draws, [0.025, 0.975], axis=0) - fit.course
    low, high = (
        fit.course + side * np.hypot(off, _FORM_ERROR * fit.course) for side, off in ((-1, low), (1, high))
    )
    gain, lower, upper, count = fit.gain, float(low[-1]), float(high[-1]), study.moves[control].count
    moves = f"{count:,} {'move' if count == 1 else 'moves'} of {moved_by}"
    others = " and ".join(map(unit.label, reacting))
    twins = ", ".join(map(unit.label, question.twins))
    doubt = twins and f" It includes what {twins} did with them: if they were made for that, do not trust it."

    def short_of_measured(verdict: Verdict, reason: str) -> Finding:
        return Finding(Response(control, target, verdict, reason + doubt, gain, lower, upper))

    if reacting:
        reason = f"{others} answers its moves, and is not measured itself. Hold that still, or test it first."
        return Finding(Response(control, target, "unknown", reason))
    if fit.evidence < _EVIDENCE:
        return Finding(Response(control, target, "unknown", f"{gas} shows no response to {moves}."))
    if lower * upper <= 0:
        return Finding(
            Response(control, target, "unknown", f"{gas} responds to {moves}, but where it settles is open.")
        )
    if count < FEWEST_MOVES:
        return short_of_measured("direction", f"From only {moves}. A size takes {FEWEST_MOVES}.")
    if question.steered:  # the fit is then pulled towards zero, by more than its interval shows
        return short_of_measured("direction", f"From {moves}, which answer {gas}. A size takes a step test.")
    if fit.likely_error > _PRECISE * abs(gain) or upper - lower > abs(gain) or fit.strength < _STRONG:
        return short_of_measured("direction", f"From {moves}, which were too small or too brief for a size.")

    shares, seconds = fit.course / gain, fit.edges * unit.step / SECOND
    settled = min(int(np.flatnonzero(np.abs(shares - 1) > 0.05)[-1]) + 1, len(shares) - 1)
    shown = min(int(np.flatnonzero(np.abs(shares - 1) > 0.005)[-1]) + 3, len(shares))
    course = tuple(zip(seconds[:shown].tolist(), shares[:shown].round(4).tolist(), strict=True))
    by_load = _by_load(study, control, fit)
    reason = f"From {moves}." + (" It differs with the load." if by_load else "") + doubt
    dead_time = float(seconds[(np.abs(shares) > 0.05).argmax() - 1])
    response = Response(
        control,
        target,
        "measured",
        reason,
        gain,
        lower,
        upper,
        dead_time,
        float(seconds[settled]),
        course,
        by_load,
    )
    return Finding(response, (low[:shown], high[:shown]))


def _by_load(study: Study, control: str, fit: Fit) -> tuple[tuple[float, float], ...]:
    """The gain in each third of the moves by load, if the lowest and the highest differ beyond doubt."""
    if study.unit.load in (None, control):
        return ()
    load = study.tags[str(study.unit.load)][fit.rows]
    order = np.argsort(load)[: np.count_nonzero(~np.isnan(load))]
    power = np.cumsum(fit.signal[order] ** 2)
    if not len(order) or load[order[0]] == load[order[-1]]:
        return ()
    loads, shares, variances = [], [], []
    for rows in np.split(order, power.searchsorted(power[-1] * np.array([1, 2]) / 3)):
        rows = np.sort(rows)
        signal, size = fit.signal[rows], fit.signal[rows] @ fit.effect[rows]
        if size <= 0:
            return ()
        scores = signal * fit.error[rows]
        blocks = np.array([part.sum() for part in np.array_split(scores, 12)])
        loads.append(float(np.average(load[rows], weights=signal**2)))
        shares.append(1 + scores.sum() / size)
        variances.append(max(scores @ scores, 12 * blocks.var(ddof=1)) / size**2)
    apart = abs(shares[2] - shares[0])
    if min(shares) <= 0 or apart < max(_LOAD_MATTERS * np.sqrt(variances[0] + variances[2]), 2 * _FORM_ERROR):
        return ()
    return tuple((level, float(share * fit.gain)) for level, share in zip(loads, shares, strict=True))
