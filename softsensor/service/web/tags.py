"""Each tag's newest value, age and health."""

from collections import Counter
from math import isnan, nan
from typing import Any, NamedTuple

from softsensor.domain.errors import near_miss
from softsensor.engine.status import Status
from softsensor.service.units.unit import LiveUnit

_HEALTH = ("clock", "never heard", "stale", "bad quality", "alarm", "ok")  # worst first
_USES = ("target", "input", "")
_MOST_ROWS = 300


class Row(NamedTuple):
    name: str
    label: str
    use: str
    health: str
    age: int | None
    value: float
    uom: str | None
    offset: int | None  # of its stamps, from this host's clock
    shift: int  # what is taken off them


def tag_table(unit: LiveUnit, status: Status, now: int, wanted: str) -> dict[str, Any]:
    """Counts of all tags by health, and the first of those that `wanted` finds, worst first."""
    spec, declared, heard = status.spec, unit.recipe.settings.declared, status.tags
    uses, rows = dict.fromkeys(status.inputs, "input") | dict.fromkeys(spec.targets, "target"), []
    dating = unit.stamps.dating
    offsets, shifts, doubts = dating.offsets(), dating.shifts(), dating.state.doubts
    for name in declared.keys() | uses.keys() | heard.keys() | doubts.keys():
        tag, value = spec.tag(name), heard[name].value if name in heard else nan
        if tag.role == "ignore":
            continue
        age = max(now - heard[name].time, 0) if name in heard else None
        if name in doubts:
            health = "clock"
        elif age is None:
            health = "never heard"
        elif age > (tag.max_age if "silence" in status.alarms else tag.held_for) + spec.grace:
            health = "stale"
        elif isnan(value):
            health = "bad quality"
        elif name in status.flawed_inputs:
            health = "alarm"
        else:
            health = "alarm" if unit.alarms.active.keys() & {f"input/{name}", f"analyser/{name}"} else "ok"
        offset = None if health == "stale" else offsets.get(name)
        uom = declared[name].uom if name in declared else None  # as it was sent
        use, shift = uses.get(name, ""), shifts.get(name, 0)
        rows.append(Row(name, spec.label(name), use, health, age, value, uom, offset, shift))
    rows.sort(
        key=lambda row: (_HEALTH.index(row.health), _USES.index(row.use), row.label.casefold(), row.name)
    )
    matching = [row for row in rows if _finds(wanted, row.name, row.label, *spec.tag(row.name).sources)]
    return {
        "counts": Counter(row.health for row in rows),
        "matching": len(matching),
        "rows": [row._asdict() for row in matching[:_MOST_ROWS]],
    }


def _finds(wanted: str, *names: str) -> bool:
    text = " ".join(names).casefold()
    return all(word in text for word in wanted.casefold().split())


def absent_tags(status: Status) -> list[dict[str, Any]]:
    """Those that rules need and that do not come: what each is for, and a heard name that may be meant."""
    spec, rows = status.spec, []
    others = status.tags.keys() - {*spec.needed, *status.inputs}
    for name, heard in status.absent.items():
        converts = any(name in target.conversion_tags for target in spec.targets.values())
        flags = any(name == c.tag for target in spec.targets.values() for c in target.invalid_when)
        runs = spec.running_when and name == spec.running_when.tag
        uses = {"target": name in spec.targets, "convert": converts, "flag": flags, "running": runs}
        use = next((use for use, holds in uses.items() if holds), "rate")
        near = None if heard else near_miss([name, *spec.tag(name).sources], others)
        rows.append({"name": name, "label": spec.label(name), "heard": heard, "use": use, "near": near})
    return rows
