"""A unit's candidate, or its way to a first model, for the page and for /status."""

from typing import Any

from msgspec import to_builtins

from softsensor.engine.status import Status
from softsensor.service.models.readiness import collected
from softsensor.service.units.unit import LiveUnit


def model_life(unit: LiveUnit, status: Status) -> dict[str, Any]:
    shadow, incoming = unit.models.shadow, unit.models.register.incoming
    have, needed = collected(status, unit.recipe.settings)
    return {
        "warming_up": incoming and incoming.id,
        "shadow": shadow and {"bundle_id": shadow.id, "scores": to_builtins(shadow.scores)},
        "collecting": None if status.bundle_id or incoming else {"readings": have, "needed": needed},
    }
