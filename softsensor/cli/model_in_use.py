"""The model of a command that is given no --bundle."""

import sys
from contextlib import suppress

from softsensor.bundle.folder import Bundle, load_bundle
from softsensor.config.settings import Settings
from softsensor.domain.errors import UserError
from softsensor.service.models.choice import decided
from softsensor.service.models.register import Register
from softsensor.service.storage.store import Notes, reading


def model_in_use(settings: Settings, name: str) -> Bundle | None:
    """The configured bundle, unless the daemon's state says that another has been promoted since."""
    path = settings.units[name].bundle
    used = configured = load_bundle(path) if path else None
    with suppress(UserError, PermissionError), reading(settings.state_dir) as db:
        used = decided(configured, Register.read(Notes(db), name), Notes(db))
    if used and used is not configured:
        print(f"Note: {name}'s model is {used.manifest.id}. See `softsensor model list`.", file=sys.stderr)
    return used
