"""A unit's responses on disk. They lie beside its bundle, so that a new model leaves them alone."""

from codecs import BOM_UTF8
from pathlib import Path

import msgspec

from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError
from softsensor.domain.responses import Responses


def save_responses(path: Path, responses: Responses) -> None:
    """A daemon that reloads meanwhile finds the old file or the new one."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(msgspec.json.encode(responses))
    partial.replace(path)


def load_responses(path: Path | str) -> Responses:
    try:
        return msgspec.json.decode(Path(path).read_bytes().removeprefix(BOM_UTF8), type=Responses)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Give the responses.json that advise wrote.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(
            f"{path}: this is not a responses.json that this softsensor can read ({error}). Run advise again."
        ) from None


def with_responses(unit: UnitSettings) -> UnitSettings:
    """The unit with the responses that its settings name, if they still fit."""
    if unit.responses is None:
        return unit
    responses, spec = load_responses(unit.responses), unit.spec()
    shared = [name for name in responses.uoms if name in unit.controls or name in unit.targets]
    if not unit.controls.keys() & responses.uoms.keys():
        raise UserError(f"{unit.responses}: it has none of the unit's controls. Run advise for this unit.")
    for name in shared:
        if (then := responses.uoms[name]) and then != (now := spec.tag(name).uom):
            raise UserError(
                f"{unit.responses}: {name!r} was in {then}, and is now in {now}. Run advise again."
            )
    if responses.load not in (None, unit.load):
        raise UserError(
            f"{unit.responses}: the load was {responses.load!r}, and is not now. Run advise again."
        )
    return unit.with_responses(responses)
