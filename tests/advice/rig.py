"""Responses whose effects can be worked out by hand, and small plants that are not the simulator's."""

from datetime import timedelta

import numpy as np
from scipy.signal import lfilter

from softsensor.advice.study import Study
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import to_datetime
from softsensor.domain.records import Outlook
from softsensor.domain.responses import Response, Responses
from tests.engine.rig import T0

START = to_datetime(T0)


def measured(control, target, gain, **more):
    """Nothing for a minute, and then all of it within the next. The interval is a tenth to either side."""
    lower, upper = sorted([0.9 * gain, 1.1 * gain])
    course = ((0, 0), (60, 0), (120, 1))
    return Response(control, target, "measured", "", gain, lower, upper, 60, 120, course, **more)


def responses(*known, load=None):
    covered = {each.control: (100, 300) for each in known}
    return Responses("a", known, covered, dict.fromkeys(covered), {"NOx": 0, "NH3": 0}, load)


def outlook(target, projected, limit, minute=20, probability=0.9, period="1h", width=0.0):
    time, end = START + timedelta(minutes=minute), START + timedelta(hours=1)
    bounds = projected - width, projected + width
    return Outlook(time, period, target, projected, *bounds, limit, None, probability, None, START, end)


def study(tags, gas, controls, step="30s", load=None):
    """`controls` gives each one's moved_by."""
    tables = {name: {"range": [-1e4, 1e4], "max_move": 10, "moved_by": by} for name, by in controls.items()}
    unit = UnitSettings(topics="#", step=step, targets={"y": {}}, load=load, controls=tables)
    tags = {name: np.asarray(values, float) for name, values in tags.items()}
    time = T0 + unit.step * np.arange(1, len(gas) + 1)
    return Study(unit, time, tags, {"y": np.asarray(gas, float)}, np.ones(len(gas), bool))


def lagged(values, constant, dead=0):
    kept = np.exp(-1 / constant)
    return lfilter([0] * dead + [1 - kept], [1, -kept], values)


def drift(random, count, memory):
    values = lagged(random.standard_normal(count), memory)
    return values / values.std()


def steps(random, count, hold):
    return np.repeat(random.uniform(-1, 1, count // hold + 1), hold)[:count]
