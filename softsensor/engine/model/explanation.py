"""Splits the change of an estimate between two moments into shares that add up to it.

A fresh reading can carry most of an estimate, and then the estimate itself says little about the inputs. So
they are weighed in the response: the network with the slopes that its correction would rely on without
readings, times the gain. Then

    an input's share = what its move does to the response
    drift            = what the response has changed by at the same inputs
    unexplained      = the change of what the estimate has beyond the response
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from softsensor.domain.durations import to_datetime
from softsensor.domain.records import Contribution, Explanation
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.correction.features import estimate_features
from softsensor.engine.model.trained import Model
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Moment

_LEGS = 2  # of the way between the two moments' inputs


def explain(spec: UnitSpec, model: Model, start: Moment, end: Moment) -> list[Explanation]:
    """One for each target. Both moments are of this model."""
    groups, names = model.inputs.copies, model.inputs.names
    way = _way(groups)
    # The start comes once more at its own time of day. What the time of day does is part of the drift.
    gone = np.concatenate([way[0, 0, :1], way.reshape(-1, len(names))])
    times = np.array([start.step, end.step]).repeat([1, len(gone) - 1]) * spec.step
    origin, move = start.window.astype(np.float32), (end.window - start.window).astype(np.float32)
    then, now = _responses(model, origin + gone[:, None] * move, times, (start, end))
    moves = np.diff(((then + now)[1:] / 2).reshape(*way.shape[:-1], -1), axis=2).sum(axis=1)
    shares = (moves[0] + moves[1, ::-1]) / 2  # [groups, targets]
    changes, modelled = end.value - start.value, now[-1] - then[0]
    before, after = start.window[-1].tolist(), end.window[-1].tolist()
    explanations = []
    for place, target in enumerate(model.targets):
        contributions = [
            Contribution(
                names[first], ", ".join(names[i] for i in copies), share, before[first], after[first]
            )
            for (first, *copies), share in zip(groups, shares[:, place].tolist(), strict=True)
        ]
        explanations.append(
            Explanation(
                time=to_datetime(end.step * spec.step),
                target=target.name,
                since=to_datetime(start.step * spec.step),
                value=float(end.value[place]),
                change=float(changes[place]),
                drift=float(modelled[place] - shares[:, place].sum()),
                unexplained=float(changes[place] - modelled[place]),
                contributions=sorted(contributions, key=lambda each: -abs(each.amount)),
                uom=spec.tag(target.name).uom,
            )
        )
    return explanations


@lru_cache(maxsize=64)
def _way(groups: tuple[tuple[int, ...], ...]) -> Floats:
    """[2, legs, groups + 1, inputs]: how far each input has gone. On each leg the groups move in turn,
    forwards and backwards, so that two which act together share evenly. Legs keep it near real states."""
    turns = np.zeros((len(groups), sum(map(len, groups))))
    for turn, group in zip(turns, groups, strict=True):
        turn[list(group)] = 1
    gone = np.pad(np.array([turns, turns[::-1]]).cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    return ((np.arange(_LEGS)[:, None, None] + gone[:, None]) / _LEGS).astype(np.float32)


def _responses(model: Model, windows: Floats, times: Ints, moments: Sequence[Moment]) -> Floats:
    """[moments, windows, targets], as the model stood at each moment."""
    outputs = model.estimator(windows[:, -model.estimator.lookback :])[:, 0]
    before, inputs = model.inputs.standardise(windows[:, -2:]).swapaxes(0, 1)
    responses = np.empty((len(moments), *outputs.shape))
    for place, target in enumerate(model.targets):
        network = target.standardise(outputs[:, place, None].astype(float))
        features = estimate_features(inputs, before, network, times)[:, 0]
        for response, moment in zip(responses, moments, strict=True):
            corrected = network[:, 0] + features @ moment.slopes[place]
            response[:, place] = moment.gain[place] * (corrected * target.scale + target.mean)
    return responses
