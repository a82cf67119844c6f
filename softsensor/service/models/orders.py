"""What `softsensor model` asks of a unit. Each order may be carried out twice, as after a kill."""

from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from msgspec import Struct

from softsensor.bundle.packing import unpack_bundle
from softsensor.domain.comparisons import Comparison
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Signature
from softsensor.service.logs import log
from softsensor.service.models.bundles import store_bundle
from softsensor.service.models.register import Change
from softsensor.service.models.succession import ALARM
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.store import Store
from softsensor.service.units.unit import LiveUnit

Action = Literal["sync", "begin", "end", "promote", "rollback", "discard"]
_STAYS = "The unit runs as it did."


class Order(Struct, frozen=True):
    """`sync` only stores the history up to the present. `begin` and `end` enclose a training."""

    unit: str
    action: Action
    made: Signature
    id: str = ""  # the model that is to serve
    files: dict[str, bytes] | None = None  # the candidate that a training has made
    comparison: Comparison | None = None
    trouble: str = ""  # an alarm's message


def training_lock(state_dir: Path, patience: float = 0) -> FileLock:
    """Held during a retraining, which lets the daemon tell that one was killed."""
    return FileLock(state_dir / "retraining.lock", timeout=patience, mode=0o666)  # the users may differ


def notice_killed_training(unit: LiveUnit, state_dir: Path) -> None:
    try:
        with training_lock(state_dir):
            message = f"A retraining was killed, perhaps for lack of memory or time. {_STAYS}"
            unit.alarms.set(ALARM, message)
            unit.models.register.training = False
            unit.models.save()
    except Timeout:
        pass


def carry_out(order: Order, unit: LiveUnit, store: Store, outbox: Outbox) -> None:
    """Checks come first, as an error in a transaction shuts the store."""
    models, register = unit.models, unit.models.register
    bundle = unpack_bundle(order.files) if order.files else unit.recipe.find(order.id or None)
    if order.id and not (bundle and register.find(order.id)):
        raise UserError(
            f"The model {order.id} is no longer kept, or is damaged. See `softsensor model list`."
        )
    if bundle:
        unit.recipe.with_bundle(bundle)
    with outbox.transaction():
        if order.action in ("sync", "begin"):
            unit.checkpoint()
        if order.action == "begin":
            register.training, register.tried_at = True, unit.engine.newest_step
        if order.action == "end":
            register.training = False
        if order.files and bundle and bundle.manifest.id != register.serving:
            store_bundle(store, bundle.manifest.id, order.files)
            register.candidate = register.add(bundle.manifest, order.made).id
        if order.action == "discard":
            register.candidate = None
        if order.id:
            register.incoming = Change(order.id, order.made, order.action == "rollback")
        if order.comparison and (model := register.find(order.comparison.candidate_id)):
            model.comparison = order.comparison
        if order.trouble:
            unit.alarms.set(ALARM, f"{order.trouble} {_STAYS}")
        elif bundle or order.action == "discard":
            unit.alarms.clear(ALARM)
        if bundle or order.action == "discard":
            models.interrupt()
        models.save()
    log.info("Model order", unit=unit.name, action=order.action, who=order.made.who, reason=order.made.reason)
