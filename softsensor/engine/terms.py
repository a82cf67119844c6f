"""The settings that give a tag's stored samples their meaning. A restored engine may have others."""

from collections.abc import Iterable
from typing import Any

import msgspec

from softsensor.engine.spec import UnitSpec


class Terms(msgspec.Struct, array_like=True):
    timezone: str
    cadence: int
    stamp: str
    held_for: int | None  # where it reports on change
    target: bool = False
    running_when: str | None = None
    conversion: dict | None = None

    def mixes_with(self, other: "Terms") -> bool:
        """Whether samples taken under the two may share an average."""
        return (self.conversion, self.stamp) == (other.conversion, other.stamp)


Changes = dict[str, tuple[Terms, Terms]]  # by tag: as they were, and as they are


def terms_of(spec: UnitSpec, names: Iterable[str]) -> dict[str, Terms]:
    return {name: _of(spec, name) for name in names}


def changes_since(saved: dict[str, Any], spec: UnitSpec) -> Changes:
    then, now = msgspec.convert(saved, dict[str, Terms]), terms_of(spec, saved)
    return {name: (then[name], now[name]) for name in then if then[name] != now[name]}


def _of(spec: UnitSpec, name: str) -> Terms:
    tag = spec.tag(name)
    terms = Terms(spec.timezone, tag.cadence, tag.stamp, tag.max_age if tag.on_change else None)
    if target := spec.targets.get(name):
        terms.target, terms.conversion = True, msgspec.to_builtins(target.conversion)
        terms.running_when = str(spec.running_when) if spec.running_when else None
    return terms
