"""The text of a first configuration."""

from collections.abc import Iterable, Mapping
from statistics import mode
from typing import Any

import tomlkit
from tomlkit.items import Table

from softsensor.config.history import HistorySettings
from softsensor.domain.durations import format_duration
from softsensor.history.proposal import Proposal
from softsensor.history.reader import History


def target_names(history: History, words: Iterable[str]) -> dict[str, str]:
    """Each target's name in the configuration, by its name in the history."""
    found = {history.find(word): word for word in words}
    return {tag: tag if tag.casefold() == word.casefold() else word for tag, word in found.items()}


def first_config(
    name: str,
    history: History,
    targets: Mapping[str, str],
    proposal: Proposal,
    settings: HistorySettings,
    timezone: str,
) -> str:
    """`targets` are as `target_names` gives them."""
    usual = mode(history.cadences.values())
    mqtt, unit = tomlkit.table(), tomlkit.table()
    _put(mqtt, "url", "mqtt://127.0.0.1:1883", "check before `softsensor run`")
    _put(unit, "topics", [f"plant/{name}/#"], "check before `softsensor run`")
    _put(unit, "timezone", timezone, "of times that name none, and of the averages' clock")
    why = f"no finer than the targets; most tags report every {format_duration(usual)}"
    _put(unit, "step", format_duration(proposal.step), why)
    _put(unit, "horizon", 6, "steps to forecast")
    _put(unit, "bundle", f"bundles/{name}", "where `softsensor train` puts the model")
    if proposal.running_when:
        _put(unit, "running_when", str(proposal.running_when), "check: it seems to stand idle otherwise")
    else:
        unit.add(tomlkit.comment('running_when = "steam > 10"'))
    if reading := _reading(history, settings):
        unit["history"] = reading
    unit["targets"] = {
        targets[tag]: _target(history, tag, targets[tag], delay) for tag, delay in proposal.delays.items()
    }
    if tags := _tags(history, proposal, usual):
        unit["tags"] = tags
    top = "# Suggested by `softsensor init` from the history. It trains as it stands; check what is marked."
    return f"{top}\n\n{tomlkit.dumps({'mqtt': mqtt, 'units': {name: unit}})}"


def _reading(history: History, settings: HistorySettings) -> Table:
    table = tomlkit.table()
    table.update(settings.model_dump(exclude_none=True))
    if settings.interval:
        table["interval"] = format_duration(settings.interval)
    # The key holds for all tags, and 9999 may be a true value in another.
    if history.markers and max(history.markers) < 0:
        _put(table, "missing", history.markers, 'check: it looks like a marker for "no value"')
    return table


def _target(history: History, tag: str, name: str, delay: int) -> Table:
    table = tomlkit.table()
    table.update({"source": tag} if name != tag else {})
    table.update({"uom": history.uoms[tag]} if history.uoms[tag] else {})
    table["cadence"] = format_duration(history.cadences[tag])
    why = "its changes follow the process by this much" if delay else "the history shows none"
    _put(table, "delay", format_duration(delay), f"check the analyser's dead time: {why}")
    table.add(tomlkit.comment('invalid_when = ["CAL == 1"]'))
    table.add(tomlkit.comment('limits = { "1h" = 300, "24h" = 250 }'))
    return table


def _tags(history: History, proposal: Proposal, usual: int) -> Table:
    table = tomlkit.table()
    table.comment('check the roles: an "analyser" tag is no input, and a "totaliser" is differenced')
    for name, cadence in history.cadences.items():
        role, reason = proposal.roles.get(name, (None, ""))
        keys = tomlkit.inline_table()
        keys.update({"role": role} if role else {})
        keys.update({"cadence": format_duration(cadence)} if cadence != usual else {})
        if keys and name not in proposal.delays:
            _put(table, name, keys, reason)
    return table


def _put(table: Table, key: str, value: Any, comment: str) -> None:
    item = tomlkit.item(value)
    table[key] = item.comment("".join(filter(str.isprintable, comment))) if comment else item
