"""Whether a control has deliberate moves, and what else to allow for in judging them."""

from dataclasses import dataclass

import numpy as np

from softsensor.advice.lags import held
from softsensor.advice.ordinary import LOOP_SHARE, from_ordinary_history
from softsensor.advice.relations import aftermath, closeness, follows, in_step, leads, together
from softsensor.advice.study import Study
from softsensor.domain.responses import Response
from softsensor.domain.samples import Floats

ALIKE = "The moves of {} cannot be told from those of another control or of the load."
FEWEST_READINGS = 300
_MOST_DISTURBANCES, _MOST_TRIED, _MOST_COMPANIONS = 5, 12, 3
_REACTS, _MAY_FOLLOW = 4.0, 2.0  # F statistics
_NOTABLE = 0.02  # the share of a control's changes that the gas accounts for
_CLOSE, _TOGETHER = 0.05, 0.2  # correlations
_MUCH, _SAME = 0.25, 0.95  # shares of the moves that another tag accounts for


@dataclass(frozen=True)
class Question:
    control: str
    moves: Floats  # the instrument
    first_lag: int  # 1 where people answer the gas, so that a move says nothing of its own step
    steered: bool  # much of the moves is such an answer
    disturbances: list[Floats]
    reacting: list[str]  # other controls whose answer to these moves is part of the fit
    companions: list[str]  # tags that change with a control that is set by hand: its effects, or rival causes
    twins: list[str]  # tags so like the moves that no data can tell which of the two acts on the gas


def pose(study: Study, control: str, target: str) -> Question | Response:
    """The question for the deliberate moves, or the answer where there are none."""
    unit, gas, reach = study.unit, study.gases[target], study.reach
    moved_by, both = unit.controls[control].moved_by, ~np.isnan(gas + study.tags[control])
    if both.sum() < FEWEST_READINGS:
        reason = f"Only {both.sum()} steps have both it and a reading, and it takes {FEWEST_READINGS}."
        return Response(control, target, "unknown", reason)
    for name, values in ((control, study.tags[control]), (target, gas)):
        if not np.ptp(values[both]):
            return Response(control, target, "unknown", f"{unit.label(name)} never changed.")
    if not moved_by:
        return from_ordinary_history(study, control, target, "No moved_by names its deliberate moves.")
    moves = _instrument(study, control)
    if not np.ptp(moves[both]):
        return from_ordinary_history(study, control, target, f"{unit.label(moved_by)} never moved.")

    load = [held(study.tags[unit.load])] if unit.load and unit.load not in (control, moved_by) else []
    given = [*load, *(_instrument(study, name) for name in study.moves if name != control)]

    def share(other: Floats) -> float:
        """Also of the tag as it was logged, as steps fit badly to one that glides."""
        return max(in_step(each, other) for each in (moves, study.tags[moved_by]))

    if any(share(other) > _SAME for other in given):
        return Response(control, target, "unknown", ALIKE.format(unit.label(moved_by)))
    reacts = follows(moves, gas, given, reach) > _REACTS
    most = _NOTABLE if moved_by == control else LOOP_SHARE
    steered = reacts and aftermath(gas, moves, given, study.brief_reach).shares.max() > most
    if steered and not study.moves[control].rests:
        why = f"{unit.label(moved_by)} keeps following {unit.label(target)}, so its moves are no test."
        return from_ordinary_history(study, control, target, why)

    def answers(name: str, above: float) -> bool:
        return follows(study.tags[name], moves, given, reach, at_once=True) > above

    taken = {control, unit.load, *(each.moved_by for each in unit.controls.values())}
    others = {name: values for name, values in study.tags.items() if name not in taken}
    # Other tags sharpen the estimate. One that the moves reach would take their effect away.
    close = _best({name: closeness(gas, values, reach) for name, values in others.items()}, _CLOSE)
    free = [name for name in close[:_MOST_TRIED] if not answers(name, _MAY_FOLLOW)][:_MOST_DISTURBANCES]
    shares = {name: share(others[name]) for name in close[:_MOST_TRIED]}
    twins = _best(shares, _SAME)[:_MOST_COMPANIONS]
    for name in (name for name in twins if leads(others[name], moves)):
        why = f"{unit.label(moved_by)} keeps following {unit.label(name)}, so its moves are no test."
        return Response(control, target, "unknown", why)
    at_once = _best({name: together(moves, values) for name, values in others.items()}, _TOGETHER)
    companions = dict.fromkeys([*at_once, *_best(shares, _MUCH)])
    return Question(
        control,
        moves,
        int(reacts),
        bool(steered),
        [*given, *((values - values.mean()) ** 2 for values in load), *(others[name] for name in free)],
        [name for name in unit.controls if name in others and answers(name, _REACTS)],
        [name for name in companions if name not in free and moved_by == control][:_MOST_COMPANIONS],
        twins,
    )


def _instrument(study: Study, control: str) -> Floats:
    """A control that is its own instrument must be rid of its meter's noise, which moves nothing."""
    moved_by = str(study.unit.controls[control].moved_by)
    return study.moves[control].levels if moved_by == control else held(study.tags[moved_by])


def _best(scores: dict[str, float], above: float) -> list[str]:
    return sorted((name for name in scores if scores[name] > above), key=lambda name: -scores[name])
