"""The bundles of all units' models. They lie in the state file, so that one commit changes what serves,
and a backup has them."""

from softsensor.bundle.folder import Bundle
from softsensor.bundle.packing import unpack_bundle
from softsensor.domain.errors import UserError
from softsensor.service.logs import log
from softsensor.service.models.register import NOTE, Register
from softsensor.service.storage.sealing import Damaged
from softsensor.service.storage.store import Notes

_NOTE = "bundle/"


def stored_bundle(notes: Notes, model_id: str) -> Bundle | None:
    """None for one that is gone or damaged."""
    try:
        files = notes.note(_NOTE + model_id, dict[str, bytes], None)
        return unpack_bundle(files) if files else None
    except (Damaged, UserError) as error:
        log.error("A stored model cannot be loaded", id=model_id, error=str(error))
        return None


def is_stored(notes: Notes, model_id: str) -> bool:
    return model_id in notes.note_keys(_NOTE)


def store_bundle(notes: Notes, model_id: str, files: dict[str, bytes]) -> None:
    notes.put_note(_NOTE + model_id, files)


def drop_bundles(notes: Notes, model_ids: set[str]) -> None:
    """Unless another unit lists them."""
    for unit in notes.note_keys(NOTE) if model_ids else ():
        model_ids = model_ids - {model.id for model in Register.read(notes, unit).models}
    for model_id in model_ids:
        notes.drop_note(_NOTE + model_id)
