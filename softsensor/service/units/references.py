"""A unit's numbered list of lab results and factors, and how a change to it takes effect."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Signature
from softsensor.domain.references import Factor, Reference, in_force
from softsensor.engine.state import schema
from softsensor.engine.state.encoding import decode
from softsensor.service import clock
from softsensor.service.logs import log
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.sealing import unseal
from softsensor.service.storage.store import Store, reading
from softsensor.service.units import marks
from softsensor.service.units.doubts import doubt
from softsensor.service.units.unit import LiveUnit

MAX_ENTRIES = 20_000
_NAMED = 10  # held results in the alarm


class Results(msgspec.Struct):
    unit: str
    results: list[Reference]


class Decision(msgspec.Struct):
    """To confirm some entries, or else to withdraw them."""

    unit: str
    ids: list[int]
    confirm: bool
    made: Signature


Change = Results | Factor | Decision
Entry = Reference | Factor


def identity(result: Reference) -> tuple[object, ...]:
    """What makes a result the same one, whoever gives it again."""
    return result.target, result.start, result.end, result.value, result.uncertainty


def read_readings(state_dir: Path, unit: str) -> dict[str, schema.Readings]:
    """By target, as of the last checkpoint. Every change to the list ends in one."""
    with reading(state_dir) as db:
        row = db.execute("SELECT body FROM checkpoints WHERE unit = ?", (unit,)).fetchone()
        return decode(unseal(row[0]), schema.Unit).steps.readings if row else {}


def check(change: Change, unit: LiveUnit, store: Store) -> None:
    count = len(marks.references_of(unit.name, store))
    if isinstance(change, Decision):
        for number in (own for own in change.ids if not 0 < own <= count):
            raise UserError(f"{unit.name} has no result or factor {number}. See --list.")
        return
    new: list[Entry] = [change] if isinstance(change, Factor) else [*change.results]
    for entry in new:
        check_entry(entry, count + len(new), unit)


def check_entry(entry: Entry, number: int, unit: LiveUnit) -> None:
    marks.check(entry, unit)
    if number > MAX_ENTRIES:
        raise UserError(f"A unit keeps {MAX_ENTRIES} results. Send so frequent ones as the target's samples.")
    if isinstance(entry, Reference) and entry.end > clock.now() + unit.recipe.settings.max_skew:
        raise UserError(f"A result was sampled at {format_time(entry.end)}, in the future. Mend its time.")


def apply(change: Change, unit: LiveUnit, store: Store, outbox: Outbox) -> None:
    """Given twice, it counts once."""
    entries = marks.references_of(unit.name, store)
    if isinstance(change, Decision):
        changed = [_decided(entries[number - 1], change) for number in sorted(set(change.ids))]
        changed = [own for own in changed if own != entries[own.id - 1]]
    elif isinstance(change, Factor):
        known = any(replace(own, id=0) == change for own in entries)
        changed = [] if known else [replace(change, id=len(entries) + 1)]
    else:
        changed = [*_admitted(change.results, entries, unit, outbox)]
    spec, spans = unit.engine.spec, []
    for entry in changed:
        if in_force(entry) != any(map(in_force, entries[entry.id - 1 : entry.id])):
            lead = spec.step + (spec.targets[entry.target].delay if entry.target in spec.targets else 0)
            spans.append((entry.start - lead, entry.end + lead if isinstance(entry, Reference) else 2**62))
        entries[entry.id - 1 : entry.id] = [entry]
        _log(entry)
    if changed:
        store.put_note(marks.REFERENCES + unit.name, entries)
        _alarm([own.id for own in entries if isinstance(own, Reference) and own.held], unit)
    marks.take_effect(spans, unit, store)


def _admitted(
    results: list[Reference], entries: list[Entry], unit: LiveUnit, outbox: Outbox
) -> list[Reference]:
    known = [own for own in entries if isinstance(own, Reference)]
    seen = set(map(identity, known))
    new = [own for key, own in {identity(own): own for own in results}.items() if key not in seen]
    new = [replace(own, id=number) for number, own in enumerate(new, len(entries) + 1)]
    standing, admitted = [own for own in (*known, *new) if not own.undone], []
    for result in new:
        others = [own for own in standing if own.target == result.target and own is not result]
        twins = [own.id for own in others if (own.start, own.end) == (result.start, result.end)]
        if twins and twins[0] < result.id:
            why = f"result {twins[0]} has the same time. Withdraw that, if this one replaces it"
        else:
            why = doubt(result, [*filter(in_force, others)], unit.engine.spec, outbox)
        admitted.append(replace(result, doubt=why))
    return admitted


def _decided(entry: Entry, decision: Decision) -> Entry:
    if not decision.confirm:
        return entry if entry.undone else replace(entry, undone=decision.made)
    if isinstance(entry, Factor) or in_force(entry):
        return entry
    return replace(entry, confirmed=decision.made, undone=None)


def _alarm(held: list[int], unit: LiveUnit) -> None:
    if not held:
        return unit.alarms.clear("reference")
    numbers = ", ".join(map(str, held[:_NAMED])) + " and more" * (len(held) > _NAMED)
    message = (
        f"Lab result(s) {numbers} are implausible, and held. `softsensor reference CONFIG --list` says why. "
        "Give --confirm or --withdraw."
    )
    return unit.alarms.set("reference", message)


def _log(entry: Entry) -> None:
    confirmed, held = (entry.confirmed, entry.held) if isinstance(entry, Reference) else (None, False)
    signature = entry.undone or confirmed or entry.made
    done = "withdrawn" if entry.undone else "confirmed" if confirmed else "held" if held else "given"
    log.info(
        f"{type(entry).__name__} {done}", id=entry.id, unit=entry.unit, target=entry.target,
        start=format_time(entry.start), value=entry.value, who=signature.who, reason=signature.reason,
    )  # fmt: skip
