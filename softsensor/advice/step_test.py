"""A step test that would measure what the history does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softsensor.advice.lags import held, unexplained
from softsensor.advice.study import Study
from softsensor.domain.durations import MINUTE, SECOND
from softsensor.domain.responses import Response
from softsensor.engine.tables.arrays import mean_of

MOVES = 24
_USUAL_HOLD, _FEWEST_STEPS, _MOST_STEPS = 45 * MINUTE, 12, 120


@dataclass(frozen=True)
class StepTest:
    """The control alternates between two values."""

    control: str
    low: float
    high: float
    hold: int
    precision: dict[
        str, float | None
    ]  # by gas that is not measured: its gain's 95 % interval, to either side


def plan_tests(study: Study, responses: Sequence[Response]) -> list[StepTest]:
    step, tests = study.unit.step, []
    slowest = max((each.settling_time or 0 for each in responses), default=0) * SECOND
    hold = max(min(_USUAL_HOLD, _MOST_STEPS * step), _FEWEST_STEPS * step, round(1.5 * slowest))
    round_to = max(step, 15 * MINUTE if hold > 15 * MINUTE else MINUTE)
    hold = -(-hold // round_to) * round_to
    for name, control in study.unit.controls.items():
        if gases := [
            each.target for each in responses if each.control == name and each.verdict != "measured"
        ]:
            (least, most), values = control.range, study.while_running(name)
            move = min(control.max_move, most - least)
            usual = float(np.median(values)) if len(values) else (least + most) / 2
            digits = 1 - int(np.floor(np.log10(move)))
            low = min(max(round(usual - move / 2, digits), least), most - move)
            precision = {gas: _precision(study, gas, hold // step, move) for gas in gases}
            tests.append(StepTest(name, low, low + move, hold, precision))
    return tests


def _precision(study: Study, target: str, hold: int, move: float) -> float | None:
    """From how the gas has differed between such holds by chance, in their later halves."""
    gas, count = study.gases[target].copy(), len(study.time) // hold
    read = ~np.isnan(gas)
    if study.unit.load and read.any():
        gas[read] = unexplained(
            np.array([np.ones(len(gas)), held(study.tags[study.unit.load])])[:, read], gas[read]
        )
    late = gas[: count * hold].reshape(count, hold)[:, hold // 2 :]
    contrasts = np.diff(mean_of(np.nansum(late, axis=1), (~np.isnan(late)).sum(axis=1)), 2) / 2
    contrasts = contrasts[~np.isnan(contrasts)]
    # A contrast has 1.5 times the variance of one hold, and the result 4 / MOVES times.
    return float(1.96 * contrasts.std() * np.sqrt(4 / 1.5 / MOVES) / move) if len(contrasts) >= 8 else None
