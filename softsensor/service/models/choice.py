"""Which model a unit runs, where the configuration names one and its register another.

The latest decision stands. A bundle that is new at the configured path is such a decision, and one that has
lain there since before a promotion is not.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from softsensor.bundle.folder import Bundle
from softsensor.bundle.packing import pack_bundle
from softsensor.domain.errors import UserError
from softsensor.service.models.bundles import is_stored, store_bundle, stored_bundle
from softsensor.service.models.register import Register
from softsensor.service.storage.history import History
from softsensor.service.storage.store import Notes
from softsensor.service.units.recipe import Recipe, bundle_id_of


def decided(configured: Bundle | None, register: Register, notes: Notes) -> Bundle | None:
    """The model that serves, or will once a daemon has read the configuration."""
    wanted = register.incoming.id if register.incoming else register.serving
    is_new = configured and configured.manifest.id != register.configured
    if is_new or not wanted or wanted == register.configured:
        return configured
    return stored_bundle(notes, wanted) or configured


def in_service(recipe: Recipe, unit: str, notes: Notes) -> Recipe:
    """With the model that runs now, which is the old one while another warms up. It stores the configured
    bundle, and changes nothing else."""
    register, offered = Register.read(notes, unit), recipe.configured
    recipe = replace(recipe, stored_bundle=partial(stored_bundle, notes))
    if offered and not is_stored(notes, offered.manifest.id):
        store_bundle(notes, offered.manifest.id, pack_bundle(offered))
    epochs = History(notes, unit).epochs()
    if not epochs or (recipe.settings.bundle and not offered):  # it has never run
        return recipe
    running = bundle_id_of(epochs[-1].settings)
    wanted = decided(offered, register, notes)
    if wanted is None or wanted.manifest.id == running:
        return recipe.with_bundle(wanted)
    with suppress(UserError):  # the settings have changed along with the model
        if old := recipe.find(running):
            return recipe.with_bundle(old)
    return replace(recipe, bundle=None)
