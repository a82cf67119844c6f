"""The page's what-if. It only calculates: nothing is sent to the plant."""

from collections.abc import Mapping
from typing import Any

from softsensor.domain.errors import UserError
from softsensor.engine.status import Status
from softsensor.service.units.hub import Hub
from softsensor.service.units.unit import LiveUnit
from softsensor.service.web.freshness import is_stale
from softsensor.service.web.trace import Traces

_SET = "set."  # before a control's name in the query


def controls(unit: LiveUnit, status: Status) -> list[dict[str, Any]]:
    """Those that a what-if can set."""
    spec, adviser = status.spec, unit.engine.adviser
    if not (adviser and spec.responses and status.newest_step):
        return []
    now = adviser.values(status.newest_step)
    return [
        {
            "name": name,
            "label": spec.label(name),
            "uom": spec.tag(name).uom,
            "value": now.get(name),
            "covered": span,
        }
        for name, span in spec.responses.covered.items()
        if name in spec.controls
    ]


def what_if(hub: Hub, traces: Traces, query: Mapping[str, str]) -> object:
    if (unit := hub.units.get(name := query.get("unit", ""))) is None:
        raise UserError(f"This daemon runs no unit {name!r}.")
    status, adviser = unit.engine.status(), unit.engine.adviser
    if not adviser:
        raise UserError(f"The unit {name!r} has no controls.")
    if status.newest_step is None or is_stale(status, hub.replay) or not status.running:
        raise UserError("The unit is off, or its values are not current.")
    settings = {key.removeprefix(_SET): _number(text) for key, text in query.items() if key.startswith(_SET)}
    for key in query.keys() & status.spec.controls.keys() - {"unit"}:
        raise UserError(f"Write {_SET}{key} to set that control.")
    trace = traces.glance(unit)
    outlooks = [each for own in trace.outlooks.values() for each in own.values()]
    return adviser.what_if(settings, status.newest_step, trace.forecast.values(), outlooks)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError(f"{text!r} is not a number.") from None
