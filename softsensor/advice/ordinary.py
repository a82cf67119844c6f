"""A direction from ordinary history, which has no deliberate moves.

That the gas falls after the control rises proves nothing: a cause that is not logged may move both. But a
loop that raises the control whenever the gas rises is stable only if the control lowers the gas. So a
direction needs both: the control reacts to the gas, and the gas then goes back.
"""

import numpy as np

from softsensor.advice.relations import aftermath, follows
from softsensor.advice.study import Study
from softsensor.domain.responses import Response
from softsensor.domain.samples import Floats

_SURE, _SEEN = 4.0, 2.0  # t values: in the whole history, and in a third of it
LOOP_SHARE = (
    0.25  # of the control's unforeseen changes. A tag that only shares a cause with the gas has far less
)


def from_ordinary_history(study: Study, control: str, target: str, lacking: str) -> Response:
    """`lacking` says why there is no more to go by."""
    unit, tag, gas, reach = study.unit, study.tags[control], study.gases[target], study.brief_reach
    load = [study.tags[unit.load]] if unit.load and unit.load != control else []
    name = unit.label(target)

    def unknown(why: str) -> Response:
        return Response(control, target, "unknown", f"{lacking} {why}")

    response = aftermath(tag, gas, load, reach)
    if (lag := _clearest(response.t_values)) is None:
        return unknown(f"After its other changes, {name} does not go one way in each third of the history.")
    slope, reaction = float(response.slopes[lag]), aftermath(gas, tag, load, reach)
    later = _clearest(reaction.t_values)
    corrects = later is not None and reaction.slopes[later] * slope < 0 and reaction.shares.max() > LOOP_SHARE
    if (
        not corrects
        or max(study.gases, key=lambda each: follows(tag, study.gases[each], load, reach)) != target
    ):
        return unknown(f"It changes along with {name}, but something that is not logged may move both.")
    way, back = ("up", "falls") if slope < 0 else ("down", "rises")
    seen = f"It goes {way} when {name} rises, and {name} {back} after an unexpected rise in it"
    reason = f"{lacking} {seen}, in each third of the history. That gives no size."
    return Response(control, target, "direction", reason, slope)


def _clearest(values: Floats) -> int | None:
    """The time at which the effect is clearest, if it holds in each third and is not reversed before it."""
    lag = int(np.abs(values[0]).argmax())
    along = values * np.sign(values[0, lag])
    holds = along[0, lag] > _SURE and (along[1:, lag] > _SEEN).all()
    return lag if holds and along[0].min() > -max(_SURE, along[0, lag] / 3) else None
