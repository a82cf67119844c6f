"""Alarms for a model's inputs, one for each cause.

A failed sensor is `input/<tag>`, many that fail together are `inputs`, and operation that the model has not
seen is `training_range`, however many inputs show it.
"""

from collections.abc import Sequence

from softsensor.domain.durations import HOUR, MINUTE
from softsensor.domain.samples import Bools, Ints
from softsensor.engine.alarms import Alarms
from softsensor.engine.model.input_health import Flaw, Health
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.schema import InputAlarms, InputFlaws, OffDelay, for_each
from softsensor.engine.values import NEVER

TOGETHER, RANGE = "inputs", "training_range"
_FEW = 3  # more inputs than this do not fail at one time by chance
_MOST_NAMED = 8
_TEXTS = {
    Flaw.WILD: "has been far beyond its training range. Check its sensor",
    Flaw.SPIKING: "has been spiking. Check its sensor",
    Flaw.STUCK: "has stopped moving. Check its sensor",
    Flaw.MISSING: "has gone missing. Check its sensor and gateway",
}


def alarm_names(inputs: Sequence[str]) -> set[str]:
    return {TOGETHER, RANGE, *(f"input/{tag}" for tag in inputs)} if inputs else set()


class InputWatch:
    def __init__(self, spec: UnitSpec, inputs: list[str], state: InputAlarms, alarms: Alarms) -> None:
        self._spec, self._inputs, self._state, self._alarms = spec, inputs, state, alarms
        self._columns = {f"input/{tag}": column for column, tag in enumerate(inputs)}
        self._brief = max(5 * MINUTE // spec.step, 1)  # all in steps
        self._calm = max(15 * MINUTE // spec.step, 3)
        self._long = max(8 * HOUR // spec.step, 24)
        self._soon = 3 * self._long
        state.flaws = for_each(inputs, state.flaws, InputFlaws)
        state.delays = for_each(sorted(alarm_names(inputs)), state.delays, OffDelay)

    def model_changed(self) -> None:
        """Its range may be wider, so that alarm need not wait long to clear."""
        self._state.delays[RANGE].long = False

    def watch(self, steps: Ints, health: Health, rows: Ints, running: Bools) -> None:
        """`rows` are the places of `steps` in `health`. Nothing is wrong with a unit that is off."""
        active, flawed = self._alarms.active, health.flaws[rows].any(axis=1) & running
        for step, row, runs, has_flaws in zip(
            *(each.tolist() for each in (steps, rows, running, flawed)), strict=True
        ):
            self._count_start()
            if has_flaws:
                found = self._causes(step, health.flaws[row], health.jumping[row])
                self._watch_failures(step, found)
                self._watch_range(step, [tag for tag, flaw in found.items() if flaw == Flaw.OUTSIDE])
            for name in sorted(active.keys() & self._state.delays.keys()) if active else ():
                if not (runs and name in self._columns and health.resting[row, self._columns[name]]):
                    self._clear_if_over(name, step)
            self._state.watched = step

    def _count_start(self) -> None:
        """A source that is behind puts a new unit's first steps before the other inputs began."""
        state = self._state
        state.starting = max(self._brief, 2) if state.watched == NEVER else max(state.starting - 1, 0)

    def _causes(self, step: int, flaws: Ints, jumping: Bools) -> dict[str, int]:
        """An input that goes far out of range without a jump, while others are out too, follows the plant."""
        columns = flaws.nonzero()[0].tolist()
        found = {self._inputs[column]: int(flaws[column]) for column in columns}
        if sum(flaw in (Flaw.OUTSIDE, Flaw.WILD) for flaw in found.values()) > 1:
            for column, (tag, flaw) in zip(columns, found.items(), strict=True):
                if (
                    flaw == Flaw.WILD
                    and self._state.flaws[tag].outside_at == step - 1
                    and not jumping[column]
                ):
                    found[tag] = Flaw.OUTSIDE
        return found

    def _watch_failures(self, step: int, found: dict[str, int]) -> None:
        flaws, delays = self._state.flaws, self._state.delays
        failed = [tag for tag, flaw in found.items() if flaw in _TEXTS and self._has_failed(tag, flaw, step)]
        recent = [tag for tag in failed if step - flaws[tag].failed_from < self._calm]
        for tag in recent if len(recent) > _FEW else ():
            flaws[tag].with_others = True
        if len(together := [tag for tag in failed if flaws[tag].with_others]) > _FEW:
            message = f"{self._listed(together)} have failed together. Check their gateway or supply."
            self._raise(TOGETHER, step, message)
        for tag in failed:
            if found[tag] >= Flaw.STUCK and flaws[tag].alarmed_at < self._state.watched:
                delays[f"input/{tag}"].long = True  # it comes and goes, unless this raises its alarm
            flaws[tag].alarmed_at = step
            # They do not all come back at once either.
            if not (flaws[tag].with_others and step - delays[TOGETHER].seen < self._brief):
                self._raise(f"input/{tag}", step, f"{self._spec.label(tag)} {_TEXTS[found[tag]]}.")
        for name in self._alarms.active.keys() & {f"input/{tag}" for tag in found}:
            delays[name].seen = step  # a failed sensor is not sound while it is out of range

    def _has_failed(self, tag: str, flaw: int, step: int) -> bool:
        """A glitch is replaced and over, so spikes and wild values must go on or come again. Missing and
        stuck ones have had their wait."""
        own = self._state.flaws[tag]
        if step - own.failed_at > self._calm:
            own.failed_from, own.with_others = step, False
        own.failed_at = step
        if flaw == Flaw.MISSING and self._state.starting:
            return False
        return flaw >= Flaw.STUCK or step + 1 - own.failed_from >= self._brief

    def _watch_range(self, step: int, outside: list[str]) -> None:
        flaws, delay, lasting = self._state.flaws, self._state.delays[RANGE], []
        for tag in (tag for tag in outside if f"input/{tag}" not in self._alarms.active):
            own = flaws[tag]
            own.outside_from, own.outside_at = own.outside_from if step - own.outside_at <= 1 else step, step
            if step - own.outside_from >= self._calm:
                own.alarmed_at = step
                lasting.append(tag)
            if not delay.long or step - own.alarmed_at < self._long:
                delay.seen = step
        if lasting:
            message = (
                f"The unit has run beyond the model's training range, first in {self._listed(lasting)}. "
                "If those readings are right and the plant now runs there, train again."
            )
            self._raise(RANGE, step, message)
            delay.long = True  # a plant comes back to where it has been

    def _raise(self, name: str, step: int, message: str) -> None:
        """One that comes back soon would chatter, so it then takes long to clear."""
        delay = self._state.delays[name]
        if name not in self._alarms.active:
            delay.long = step - delay.seen <= self._soon
            self._alarms.set(name, True, step * self._spec.step, message)
        delay.seen = step

    def _clear_if_over(self, name: str, step: int) -> None:
        delay = self._state.delays[name]
        if step - delay.seen >= (self._long if delay.long else self._calm):
            message = {
                TOGETHER: "The inputs no longer fail together.",
                RANGE: "The unit has kept within the training range.",
            }.get(name, f"{self._spec.label(name.removeprefix('input/'))} is sound again.")
            self._alarms.set(name, False, step * self._spec.step, message)

    def _listed(self, tags: list[str]) -> str:
        others = f" and {len(tags) - _MOST_NAMED} more" if len(tags) > _MOST_NAMED else ""
        return ", ".join(map(self._spec.label, tags[:_MOST_NAMED])) + others
