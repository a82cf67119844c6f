"""Whether a unit has the history for a first model, and when the next one is due."""

from collections.abc import Collection

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import DAY
from softsensor.engine.status import Status
from softsensor.service.models.register import Register

_FEWEST_READINGS = 30  # of which a fifth is held out
_FURTHER_STEPS = 70  # as readings that lie close together say less
_AFTER_DRIFT = 7 * DAY


def collected(status: Status, settings: UnitSettings) -> tuple[int, int]:
    """The readings of the target that is furthest from a first model, and how many that needs."""
    spec, counts = status.spec, []
    lost = settings.horizon + max(map(spec.lag, status.targets))  # to each border between rows
    for name, target in status.targets.items():
        lab = not spec.targets[name].analyser and spec.spacing(name) == 1  # and no cadence is given
        spacing = max(DAY // spec.step, 1) if lab else spec.spacing(name)
        counts.append((target.taught, _FEWEST_READINGS + (_FURTHER_STEPS + 7 * lost) // spacing))
    return min(counts, key=lambda own: own[0] / own[1])


def why_due(register: Register, settings: UnitSettings, now: int, alarms: Collection[str]) -> str:
    """For a unit with a model. Empty while no retraining is due."""
    if not (model := register.find(register.serving)):
        return ""
    last = max(register.tried_at or model.trained_until, model.trained_until)
    rules, waited = settings.retraining, now - last
    if waited >= rules.every:
        return "on schedule"
    if rules.after_drift and waited >= _AFTER_DRIFT and any(name.startswith("drift/") for name in alarms):
        return "drift"
    # A first model, of a few hours, should not have to serve for half a year.
    young = model.id != register.configured and waited >= last - model.trained_from
    return "the history has doubled" if young else ""
