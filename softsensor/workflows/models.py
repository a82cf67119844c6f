"""A unit's models as a command sees them, whether or not the daemon runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from softsensor.bundle.folder import Bundle
from softsensor.config.settings import Settings
from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Signature
from softsensor.engine.status import Status
from softsensor.history import History, open_history
from softsensor.history.blocks import Block
from softsensor.service.commands import give
from softsensor.service.models.bundles import stored_bundle
from softsensor.service.models.kept_history import kept_samples
from softsensor.service.models.orders import Action, Order
from softsensor.service.models.register import Register
from softsensor.service.storage.journal import Journal
from softsensor.service.storage.store import Notes, reading
from softsensor.service.units.recipe import Recipe


@dataclass(frozen=True)
class UnitModels:
    settings: Settings
    name: str
    unit: UnitSettings  # with its marks

    def register(self) -> Register:
        with reading(self.settings.state_dir) as db:
            return Register.read(Notes(db), self.name)

    def bundle(self, model_id: str | None) -> Bundle | None:
        with reading(self.settings.state_dir) as db:
            return stored_bundle(Notes(db), model_id) if model_id else None

    def status(self) -> Status:
        """As of its last checkpoint."""
        with reading(self.settings.state_dir) as db:
            state = Journal(Notes(db), self.name).last_checkpoint()
        return Recipe(self.unit, None).engine(state).status()

    def order(self, action: Action, made: Signature, **details: Any) -> None:
        give(Order(self.name, action, made, **details), self.settings)

    def history(self) -> History:
        """What the daemon has kept, up to its last checkpoint."""
        blocks = _Blocks(self)
        if next(iter(blocks), None) is None:
            raise UserError(f"{self.settings.state_dir} has no history of {self.name}. Run the daemon first.")
        history = open_history([], self.unit, blocks)
        # Step means do not show that a tag reports more often, and the daemon should go on expecting that.
        serving = self.bundle(self.register().serving)
        for name, cadence in serving.manifest.cadences.items() if serving else ():
            if history.cadences.get(name) == self.unit.step > cadence:
                history.cadences[name] = cadence
        return history


@dataclass(frozen=True)
class _Blocks:
    """Not a generator, as reading a history may take two passes."""

    of: UnitModels

    def __iter__(self) -> Iterator[Block]:
        for samples in kept_samples(self.of.settings.state_dir, self.of.name, self.of.unit):
            for tag, name in enumerate(samples.names):
                own = samples[samples.rows_of(tag)]
                yield Block("the daemon's history", [name], own.time, own.value[None])
