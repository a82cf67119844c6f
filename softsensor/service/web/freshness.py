"""Whether a unit's results are current."""

from softsensor.engine.unit import Engine
from softsensor.service import clock


def lag(engine: Engine, replay: bool) -> int | None:
    """How long ago the newest step ended. A replay is never behind, but may fall silent."""
    if engine.newest_step is None:
        return None
    return engine.stepper.intake.clock.quiet if replay else clock.now() - engine.newest_step


def is_stale(engine: Engine, replay: bool) -> bool:
    """By the span for which an estimate is valid. A silence of the unit counts whatever its stamps say."""
    behind, spec = lag(engine, replay), engine.spec
    allowed = 2 * max(spec.step, engine.stepper.pace) + spec.grace
    return behind is None or behind > allowed or "silence" in engine.alarms.active
