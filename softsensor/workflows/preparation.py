"""From a unit's history to the table that its models are trained on."""

from dataclasses import dataclass

import numpy as np

from softsensor.config.unit import TagSettings, UnitSettings
from softsensor.domain.durations import format_duration, format_time, parse_time
from softsensor.domain.errors import UserError
from softsensor.domain.samples import Ints
from softsensor.history import History
from softsensor.history.roles import near_copies
from softsensor.training.data.table import Table, build_table

FEWEST_READINGS = 30  # steps, in the whole history
_TRAINING_SHARE = 0.8  # the rest is left for the backtest


@dataclass(frozen=True)
class Prepared:
    table: Table  # with every tag that may be an input
    until: int
    cadences: dict[str, int]
    notes: list[str]


def prepare(
    unit: UnitSettings, history: History, until: int | None = None, or_later: bool = False
) -> Prepared:
    """The default `until`, or one that says `or_later`, gives way where rare readings would be too few."""
    or_later |= until is None
    until = history.time_after(_TRAINING_SHARE) // unit.step * unit.step if until is None else until
    until = min(until, (history.last // unit.step + 1) * unit.step)  # estimates begin there
    cadences = dict.fromkeys(history.names, unit.step) | history.cadences
    spec = unit.spec(cadences)
    names = unit.inputs or [name for name in history.names if unit.may_feed_estimator(name)]
    if not names:
        raise UserError(
            "The history has no process tag beside the targets. Give files that hold the DCS tags too."
        )
    exclude = [
        (parse_time(start, unit.timezone), parse_time(stop, unit.timezone))
        for start, stop in unit.training.exclude
    ]
    lag = max(map(spec.lag, spec.targets))

    def table_until(time: int) -> Table:
        return build_table(spec, list(dict.fromkeys(names)), history.chunks(), time, unit.horizon, exclude)

    def readings_in(table: Table) -> list[tuple[Ints, int]]:
        """By target: the steps that have one, and how many it needs."""
        steps = [table.steps[~np.isnan(column)] for column in table.targets.T]
        return [(own, _needed(own, unit.horizon + lag)) for own in steps]

    table = table_until(until)
    if or_later and any(len(steps) < needed for steps, needed in readings_in(table)):
        whole = readings_in(table_until(history.last + 1))
        if all(len(steps) > needed for steps, needed in whole):
            ends = [int(steps[needed]) + lag - 1 for steps, needed in whole if _spacing(steps) > 1]
            table = table_until(until := max([until, *(end * unit.step for end in ends)]))
    for name, (steps, needed) in zip(table.target_names, readings_in(table), strict=True):
        if (count := len(steps)) < needed:
            raise UserError(
                f"Too little history: {name!r} has believable readings in {count} steps of "
                f"{format_duration(unit.step)} before {format_time(until)}, and training needs {needed}. "
                f"Give more history, a later --until or a shorter step.{_what_excludes(unit, name)}"
            )
    notes = []
    for name, readings in zip(table.target_names, table.targets.T, strict=True):
        copies = [table.names[i] for i in near_copies(table.inputs, readings, lag=spec.lag(name))]
        for copy in copies:
            if unit.tags.get(copy, TagSettings()).model_fields_set & {"role"}:
                continue  # the configuration vouches for it
            notes.append(
                f"{copy!r} is a near-copy of {name!r} and would fail with the analyser, so it is barred as "
                'an input. If it is an instrument of its own, give it role = "process".'
            )
            table = table.columns([other for other in table.names if other != copy])
    return Prepared(table, until, cadences, notes)


def _spacing(steps: Ints) -> int:
    return int(np.median(np.diff(steps))) if len(steps) > 1 else 1


def _needed(steps: Ints, reach: int) -> int:
    """Readings that lie close together say less, and more of them are lost at the held-out rows' border."""
    fewest = int(_TRAINING_SHARE * FEWEST_READINGS)
    return fewest + (FEWEST_READINGS - fewest + 5 * reach) // _spacing(steps)


def _what_excludes(unit: UnitSettings, name: str) -> str:
    target = unit.targets[name]
    rules = {
        "running_when": unit.running_when,
        "invalid_when": list(target.flags),
        "range": target.range,
        "training.exclude": unit.training.exclude,
    }
    given = [key for key, rule in rules.items() if rule]
    return f" If there are more, check what leaves them out: {', '.join(given)}." if given else ""
