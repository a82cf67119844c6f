"""Synthetic records, written down directly, so that a test knows what its report must say."""

import tomllib

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import HOUR, parse_duration, parse_time, to_datetime
from softsensor.domain.marks import Mark, Signature
from softsensor.domain.records import Acknowledgement, Alarm, Average
from softsensor.reporting.core.build import build
from softsensor.reporting.core.facts import Facts

START = parse_time("2025-01-01")
OFF = {"reason": "the unit was off", "operating_time": 0.0}
LOST = {"reason": "samples cover 0 % of the operating time, and 75 % is needed"}
STUCK = {"reason": "the analyser has stopped moving"}


def at(hour):
    return to_datetime(START + round(hour * HOUR))


def series(period, values, tag="NOx", first=0):
    """A number is a valid mean, and a table has the fields of another one."""
    length, averages = parse_duration(period), []
    for index, value in enumerate(values):
        fields = {
            "value": None,
            "coverage": 0.0,
            "valid": False,
            "revision": 0,
            "operating_time": length / 1000,
        }
        fields |= value if isinstance(value, dict) else valid(value)
        averages.append(Average(at(first + index * length / HOUR), period, tag, **fields))
    return averages


def valid(value, **fields):
    return {"value": float(value), "coverage": 1.0, "valid": True, **fields}


def alarm(name, raised, cleared=None, message=""):
    return [
        Alarm(at(raised), name, True, message),
        *([Alarm(at(cleared), name, False, "")] if cleared else []),
    ]


def note(name, raised, text):
    return Acknowledgement(at(9000), name, "acknowledged", "shift B", text, at(raised), None)


def mark(number, first, stop, reason, undone=False):
    made = Signature("lab", START, reason)
    span = START + round(first * HOUR), START + round(stop * HOUR)
    return Mark("a", "NOx", *span, False, made, number, made if undone else None)


def report(settings, averages, first=0, stop=24, **facts):
    unit = UnitSettings.model_validate(tomllib.loads('topics = "#"\nstep = "1m"\n' + settings))
    return build(Facts("a", unit, averages, **facts), START + round(first * HOUR), START + round(stop * HOUR))


def rules(target):
    return {rule.key: (rule.found, rule.met) for rule in target.rules}
