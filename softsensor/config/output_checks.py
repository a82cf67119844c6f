"""Refuses an output that could never have a value, or that would write over something else."""

from collections.abc import Mapping

from softsensor.config.outputs import OutputSettings, topics_of
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import HOUR, format_duration
from softsensor.domain.errors import did_you_mean


def check_outputs(units: Mapping[str, UnitSettings]) -> None:
    outputs = {
        f"units.{name}.outputs.{own}": (unit, output)
        for name, unit in units.items()
        for own, output in unit.outputs.items()
    }
    inputs = {topic for unit in units.values() for topic in _tag_topics(unit)} if outputs else set()
    owners: dict[tuple[str, str], str] = {}
    for key, (unit, output) in outputs.items():
        if problem := _lack(output, unit):
            raise ValueError(f"{key}: {problem}")
        for topic in topics_of([output]) & inputs:
            raise ValueError(f"{key}: {topic!r} is where a unit's samples arrive. Write to another topic")
        for topic, template in output.messages:
            if (owner := owners.setdefault((topic, template.template), key)) != key:
                raise ValueError(
                    f"{key}: it writes the same message as {owner}. Give it its own topic or tags"
                )


def _lack(output: OutputSettings, unit: UnitSettings) -> str:
    if output.target not in unit.targets:
        return f"the unit has no target {output.target!r}.{did_you_mean(output.target, unit.targets)}"
    limits, period = unit.targets[output.target].limits, format_duration(output.period or 0)
    if output.is_modelled and not (unit.bundle or "retraining" in unit.model_fields_set):
        return f"value = {output.value!r} needs a model. Give the unit its bundle, or a retraining table"
    if (output.lead or 0) > unit.horizon:
        return f"lead = {output.lead} is beyond the unit's horizon of {unit.horizon}. Lower it"
    if output.kind == "outlook" and output.period not in limits:
        return f"{output.target!r} has no limit for {period}, and so no outlook. Add it under limits"
    if output.kind == "average" and output.period not in {HOUR, *limits, *unit.averages.periods}:
        return f"{output.target!r} has no {period} average. Add it to averages.periods"
    return ""


def _tag_topics(unit: UnitSettings) -> set[str]:
    """Those that a filter names, by itself or with a declared tag for its wildcard."""
    names = [each for name, tag in unit.declared.items() for each in (name, *tag.source)]
    return {topic.filter.replace("#", "+").replace("+", name) for topic in unit.topics for name in names}
