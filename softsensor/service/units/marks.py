"""The numbered list of all marks, and how one, or any other late fact, takes effect in its unit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Mark
from softsensor.domain.references import Fact, Factor, Reference
from softsensor.service.logs import log
from softsensor.service.storage.store import FILE_NAME, Store, read_note, reading
from softsensor.service.units.cadences import Cadences
from softsensor.service.units.recipe import Recipe
from softsensor.service.units.unit import LiveUnit

_NOTE, REFERENCES = "marks", "references/"


def read_marks(state_dir: Path) -> list[Mark]:
    """Whether or not a daemon runs, as are the next two."""
    return _read(state_dir, _NOTE, list[Mark])


def read_references(state_dir: Path, unit: str) -> list[Reference | Factor]:
    return _read(state_dir, REFERENCES + unit, list[Reference | Factor])


def read_facts(state_dir: Path, unit: str) -> list[Fact]:
    """All that `UnitSettings.with_marks` takes."""
    return [*(mark for mark in read_marks(state_dir) if mark.unit == unit), *read_references(state_dir, unit)]


def _read(state_dir: Path, key: str, shape: Any) -> Any:
    if not (state_dir / FILE_NAME).exists():
        return []
    with reading(state_dir) as db:
        return read_note(db, key, shape, [])


def references_of(unit: str, store: Store) -> list[Reference | Factor]:
    return store.note(REFERENCES + unit, list[Reference | Factor], [])


def marked(recipe: Recipe, unit: str, store: Store) -> Recipe:
    marks = [mark for mark in store.note(_NOTE, list[Mark], []) if mark.unit == unit]
    return replace(recipe, marks=[*marks, *references_of(unit, store)], learned=Cadences(unit, store).learned)


def check(fact: Fact, unit: LiveUnit) -> None:
    if not fact.undone and fact.target not in unit.recipe.settings.targets:
        raise UserError(f"The daemon runs {unit.name!r} without the target {fact.target!r}. Reload it first.")


def take_effect(spans: list[tuple[int, int]], unit: LiveUnit, store: Store) -> None:
    """The stored facts about these spans of time have changed."""
    unit.past.revised = 0
    if spans:
        recipe = marked(unit.recipe, unit.name, store)
        unit.adopt(recipe, recipe.engine(unit.engine.state()))
    reach = unit.past.history.reach or 0
    if starts := [start for start, until in spans if until > reach]:
        unit.past.outdate(min(starts))


def apply(mark: Mark, unit: LiveUnit, store: Store) -> Mark:
    """A new mark, which gets its number, or one that is undone. Given twice, it counts once."""
    marks: list[Mark] = store.note(_NOTE, list[Mark], [])
    same = (own.id for own in marks if msgspec.structs.replace(own, id=0) == mark)
    mark = msgspec.structs.replace(mark, id=mark.id or next(same, len(marks) + 1))
    marks[mark.id - 1 : mark.id] = [mark]
    store.put_note(_NOTE, marks)
    take_effect([(mark.start, mark.until)], unit, store)
    signature = mark.undone or mark.made
    log.info(
        "Mark undone" if mark.undone else "Marked",
        id=mark.id, unit=mark.unit, target=mark.target, start=format_time(mark.start),
        until=format_time(mark.until), valid=mark.valid, who=signature.who, reason=signature.reason,
    )  # fmt: skip
    return mark
