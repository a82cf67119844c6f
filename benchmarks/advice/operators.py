"""Three operators of one synthetic SCR, each at the real engine's warnings."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec.structs import asdict

from benchmarks.advice.plants import settings_of, study_of
from simulator.operator import Operator
from simulator.plants.reactor import TICK, Design
from simulator.plants.scr import Scr
from simulator.plants.signals import Signals
from softsensor.advice.responses import as_stored, find_responses
from softsensor.bundle.folder import Bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import DAY, HOUR
from softsensor.domain.records import Advice, Alarm

KINDS = ("does nothing", "follows the advice", "makes the largest move")
_LOOK = 2  # ticks between an operator's looks at the records
_AT_ONCE, _CALM = 60, 95  # the ticks that are fed together while NOx stays below that, to save time


@dataclass(frozen=True)
class Outcome:
    over: int  # hours in which true NOx or NH3 was over its limit
    slip_over: int
    urea: float  # litres


def advised(design: Design, seed: int, days: float = 7) -> UnitSettings:
    """The plant's settings, with what `advise` makes of a history with test moves."""
    study = study_of(design, days, seed)
    return settings_of(design).with_responses(as_stored("scr", study, find_responses(study)))


def operate(
    kind: str, design: Design, unit: UnitSettings, bundle: Bundle | None, days: float, seed: int
) -> Outcome:
    """The test moves have ended. All three take a move back in the same way."""
    scr, untouched = (Scr(replace(design, move=0), Signals(seed, TICK, round(days * DAY))) for _ in range(2))
    engine, operator = engine_maker(unit, bundle, step_means=False)(), Operator()
    ticks, added = round(days * DAY) // TICK, (0.0, 0.0)
    untouched.reactor.advance(ticks)
    high = np.array([tick.nox for tick in untouched.reactor.log]) > _CALM
    scr = untouched if kind == KINDS[0] else scr
    while (tick := len(scr.reactor.log)) < ticks:
        calm = not (any(added) or high[max(tick - 2 * _AT_ONCE, 0) : tick + _AT_ONCE].any())
        for record in engine.feed(scr.samples(min(_AT_ONCE if calm else _LOOK, ticks - tick), *added)):
            if kind == KINDS[1] and isinstance(record, Advice):
                operator.follow(asdict(record))
            warned = isinstance(record, Alarm) and record.active and record.name == "limit_likely_1h/NOx"
            if kind == KINDS[2] and warned:
                operator.follow({"control": "urea", "move": unit.controls["urea"].max_move})
        added = operator.watch(tick * TICK, scr.reactor.log[-1].inlet)
    nox, slip, urea = np.array(scr.reactor.log)[:, :3].reshape(-1, HOUR // TICK, 3).mean(axis=1).T
    nox_over, slip_over = nox > unit.targets["NOx"].limits[HOUR], slip > unit.targets["NH3"].limits[HOUR]
    return Outcome(int((nox_over | slip_over).sum()), int(slip_over.sum()), float(urea.sum()))
