"""From a unit's history to its study, through the same steps as for training."""

from softsensor.advice.study import Study
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_time
from softsensor.domain.errors import UserError
from softsensor.history import History
from softsensor.history.roles import near_copies
from softsensor.training.data.table import build_table


def read_study(unit: UnitSettings, history: History, start: int | None, until: int | None) -> Study:
    spec = unit.spec(dict.fromkeys(history.names, unit.step) | history.cadences)
    names = [*dict.fromkeys([*unit.advice_tags, *filter(unit.may_feed_estimator, history.names)])]
    exclude = [(parse_time(a, unit.timezone), parse_time(b, unit.timezone)) for a, b in unit.training.exclude]
    table = build_table(
        spec, names, history.chunks(), history.last + 1 if until is None else until, 0, exclude
    )
    rows = slice(None if start is None else int((table.steps * unit.step).searchsorted(start)), None)
    if not table.active[rows].any():
        raise UserError(
            "The history has no step in which the unit ran. Check --from, --until and running_when."
        )
    gases = dict(zip(table.target_names, table.targets[rows].T, strict=True))
    # A copy of a gas, such as its value at reference O2, would explain every effect away.
    copies = {
        names[place]
        for name, gas in gases.items()
        for place in near_copies(table.inputs[rows], gas, lag=spec.lag(name))
    }
    tags = {
        name: values.copy()
        for name, values in zip(names, table.inputs[rows].T, strict=True)
        if name in unit.advice_tags or name not in copies
    }
    return Study(unit, table.steps[rows] * unit.step, tags, gases, table.active[rows])
