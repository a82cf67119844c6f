"""The unit of a command that reads records, which outlast its place in the configuration."""

import json
import sys

from softsensor.config.settings import Settings
from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError
from softsensor.service.storage.archive import stored_units
from softsensor.service.storage.store import FILE_NAME


def stored_unit(settings: Settings, name: str | None) -> tuple[str, UnitSettings | None]:
    """A removed unit has the settings that it last ran with; None where they have not been kept."""
    if name is None or name in settings.units or not (settings.state_dir / FILE_NAME).exists():
        return settings.pick_one(name)
    stored = stored_units(settings.state_dir)
    if name not in stored:
        try:
            return settings.pick_one(name)
        except UserError as error:
            removed = ", ".join(unit for unit in stored if unit not in settings.units)
            raise UserError(f"{error} Removed, but stored: {removed}." if removed else str(error)) from None
    try:
        unit = UnitSettings.model_validate(json.loads(stored[name] or "")["settings"])
    except ValueError:  # there are none, or an upgrade has made them invalid
        print(f"Note: {name} has left the configuration, and its settings are unknown.", file=sys.stderr)
        return name, None
    print(f"Note: {name} has left the configuration, so its last settings apply.", file=sys.stderr)
    return name, unit
