"""An SCR and its urea controller, a tick at a time, so that an operator can step in."""

from dataclasses import dataclass, replace
from math import exp, inf
from typing import Literal, NamedTuple

import numpy as np

from softsensor.domain.durations import HOUR, MINUTE, SECOND
from softsensor.domain.samples import Floats

TICK = 30 * SECOND
USUAL_LOAD, USUAL_AIR, USUAL_INLET, USUAL_UREA, USUAL_NOX, USUAL_SLIP = 0.8, 50, 380, 200, 80, 3


@dataclass(frozen=True)
class Design:
    """Gains are the true ones at the usual load, in mg/Nm3 for one unit of the control."""

    gain: float = -1.0  # of urea on NOx
    slip_gain: float = 0.04  # of urea on NH3
    air_gain: float = -1.2  # of overfire air on NOx, with urea held
    load_effect: float = 0.0  # the share by which urea's gain is greater at a load that is lower by 0.2
    dead_time: int = MINUTE
    lags: tuple[int, int] = (2 * MINUTE, 30 * SECOND)
    slip_lag: int = 6 * MINUTE
    analyser_delay: int = MINUTE
    noise: float = 1.0  # of the NOx analyser
    meter_noise: float = 1.0  # of the urea flow
    supply_noise: float = 0  # how far the true flow strays from what is asked for
    feedback: float = 0.3  # the loop's proportional gain
    reset: int = 15 * MINUTE
    authority: float = 25  # how much urea the feedback may add or take
    feed_forward: float = 0.5  # the share of a change in inlet NOx that is dosed for
    inlet_logged: bool = True
    surges: float = 130  # how far a change of fuel raises inlet NOx, at most
    moved_by: Literal["urea_bias", "NOx_setpoint", "urea", None] = "urea_bias"
    move: float = 15  # how far test moves take urea either way
    hold: int = HOUR

    @classmethod
    def drawn(cls, seed: int) -> "Design":
        """One of many plants, under a controller that is free to hold its set-point."""
        random = np.random.default_rng([seed, 22])

        def between(low: float, high: float) -> float:
            return float(np.exp(random.uniform(np.log(low), np.log(high))))

        gain, lag, dead_time = -between(0.4, 2.5), between(MINUTE, 12 * MINUTE), between(TICK, 5 * MINUTE)
        delay = int(random.integers(5)) * TICK
        settles = 4 * lag + dead_time
        return cls(
            gain,
            -gain * between(0.02, 0.06),
            -between(0.6, 2),
            float(random.choice([0, 0, 0.25])),
            round(dead_time),
            (round(lag), round(lag * random.uniform(0, 0.7))),
            round(between(3 * MINUTE, 15 * MINUTE)),
            delay,
            between(0.3, 4),
            between(0.2, 5),
            float(random.choice([0, 2])) / -gain,
            between(0.1, 0.5),
            round(between(1, 3) * (lag + dead_time + delay)),
            inf,
            float(random.choice([0, 0.5, 0.8, 1, 1.2])),
            bool(random.integers(2)),
            0,
            ("urea_bias", "NOx_setpoint", "urea")[seed % 3],
            between(8, 20) / -gain,
            round(between(1.5, 4) * (settles + 20 * MINUTE)),
        )

    def by_hand(self) -> "Design":
        return replace(self, feedback=0, feed_forward=0)


@dataclass(frozen=True)
class Surroundings:
    """What the reactor is given at each tick."""

    load: Floats
    formed: Floats  # NOx, above the usual, before overfire air has its effect
    air: Floats
    ageing: Floats  # what the catalyst adds to NOx, which nothing measures
    error: Floats  # of the analyser that the controller reads
    supply: Floats  # what the pump adds to the dose
    setpoint: Floats
    bias: Floats


class Tick(NamedTuple):
    """True values."""

    nox: float
    slip: float
    urea: float
    bias: float
    air: float
    inlet: float


class Reactor:
    def __init__(self, design: Design, given: Surroundings) -> None:
        self._design, self._given = design, given
        self.log: list[Tick] = []
        self._integral, self._lagged = 0.0, [0.0] * 4

    def advance(self, ticks: int, more_urea: float = 0, more_air: float = 0) -> None:
        """With what an operator adds to those two."""
        design, given, log, lagged = self._design, self._given, self.log, self._lagged
        kept = [exp(-TICK / lag) if lag else 0.0 for lag in (*design.lags, MINUTE, design.slip_lag)]
        dead, delay = max(round(design.dead_time / TICK), 1), design.analyser_delay // TICK + 1
        for tick in range(len(log), min(len(log) + ticks, len(given.load))):
            air, bias = float(given.air[tick]) + more_air, float(given.bias[tick]) + more_urea
            inlet = float(given.formed[tick]) + design.air_gain * (air - USUAL_AIR)
            read = log[-delay].nox + float(given.error[tick - 1]) if tick >= delay else USUAL_NOX
            trim = self._feedback(read - float(given.setpoint[tick]))
            wanted = USUAL_UREA + design.feed_forward * inlet / -design.gain + trim + bias
            urea = max(wanted + float(given.supply[tick]), 0)

            dose = log[-dead].urea - USUAL_UREA if tick >= dead else 0
            gain = design.gain * (1 - design.load_effect * (float(given.load[tick]) - USUAL_LOAD) / 0.2)
            surplus = dose - inlet / -design.gain  # what finds no NOx leaves as ammonia
            lagged[0] += (1 - kept[0]) * (gain * dose - lagged[0])
            for place, value in ((1, lagged[0]), (2, inlet), (3, surplus)):
                lagged[place] += (1 - kept[place]) * (value - lagged[place])
            nox = max(USUAL_NOX + lagged[1] + lagged[2] + float(given.ageing[tick]), 0)
            slip = max(USUAL_SLIP + design.slip_gain * lagged[3], 0)
            log.append(Tick(nox, slip, urea, bias, air, USUAL_INLET + inlet))

    def _feedback(self, error: float) -> float:
        design = self._design
        proportional, most = design.feedback * error / -design.gain, design.authority
        self._integral = min(max(self._integral + proportional * TICK / design.reset, -most), most)
        return min(max(proportional + self._integral, -most), most)
