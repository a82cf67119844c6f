"""Synthetic SCR plants with known gains, as `advise` sees them."""

import tomllib
from dataclasses import replace

import numpy as np

from simulator.plants.reactor import TICK, Design
from simulator.plants.scr import scr_plant
from softsensor.advice.responses import find_responses
from softsensor.advice.study import Study
from softsensor.config.unit import UnitSettings
from softsensor.domain.responses import Response


def settings_of(design: Design) -> UnitSettings:
    written = tomllib.loads(scr_plant(design).unit_toml())["units"]["scr"]
    written["controls"]["urea"]["max_move"] /= -design.gain  # as much NOx on every plant
    return UnitSettings.model_validate(written)


def study_of(design: Design, days: float, seed: int) -> Study:
    run, unit = scr_plant(design).run(days, seed), settings_of(design)
    time, table = map(np.concatenate, zip(*run.tables(), strict=True))
    delay = design.analyser_delay // TICK
    tags = {name: column[: len(time) - delay] for name, column in zip(run.names, table.T, strict=True)}
    gases = {name: table[delay:, run.names.index(name)] for name in unit.targets}
    tags = {name: values for name, values in tags.items() if name not in ("NOx", "NH3")}
    return Study(unit, time[: len(time) - delay], tags, gases, np.ones(len(time) - delay, bool))


def responses_of(study: Study) -> dict[tuple[str, str], Response]:
    return {(each.response.control, each.response.target): each.response for each in find_responses(study)}


def true_gains(design: Design) -> dict[tuple[str, str], float]:
    return {
        ("urea", "NOx"): design.gain,
        ("urea", "NH3"): design.slip_gain,
        ("overfire_air", "NOx"): design.air_gain,
        ("overfire_air", "NH3"): design.slip_gain * design.air_gain / design.gain,
        ("atomising_air", "NOx"): 0,
        ("atomising_air", "NH3"): 0,
    }


def untested(seed: int, kind: str) -> Design:
    """Without deliberate moves."""
    design = replace(Design.drawn(seed), moved_by=None)
    unlogged = replace(design, feed_forward=(0.5, 0.8, 1, 1.2)[seed % 4], inlet_logged=False)
    return {
        "feedback alone": replace(design, feed_forward=0),
        "unlogged feed-forward and feedback": unlogged,
        "unlogged feed-forward alone": replace(unlogged, feedback=0),
    }[kind]
