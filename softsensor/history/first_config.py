"""The text of a first configuration."""

import json
import re
from collections.abc import Iterator
from statistics import mode
from typing import Any

from softsensor.config.history import HistorySettings
from softsensor.domain.durations import format_duration
from softsensor.history.proposal import Proposal
from softsensor.history.reader import History


def first_config(
    unit: str, history: History, proposal: Proposal, settings: HistorySettings, timezone: str
) -> str:
    table = f"units.{_key(unit)}"
    usual = mode(history.cadences.values())
    lines = [
        "# Suggested by `softsensor init` from the history. It trains as it stands; check what is marked.",
        "",
        "[mqtt]",
        _line("url", "mqtt://127.0.0.1:1883", "check before `softsensor run`"),
        "",
        f"[{table}]",
        _line("topics", [f"plant/{unit}/#"], "check before `softsensor run`"),
        _line("timezone", timezone, "of times that name none, and of the averages' clock"),
        _line(
            "step",
            format_duration(proposal.step),
            f"no finer than the targets; most tags report every {format_duration(usual)}",
        ),
        _line("horizon", 6, "steps to forecast"),
        _line("bundle", f"bundles/{unit}", "where `softsensor train` puts the model"),
        '# running_when = "steam > 10"',
        *_reading(table, history, settings),
    ]
    for name, delay in proposal.delays.items():
        why = "its changes follow the process by this much" if delay else "the history shows none"
        lines += [
            "",
            f"[{table}.targets.{_key(name)}]",
            _line("cadence", format_duration(history.cadences[name])),
            _line("delay", format_duration(delay), f"check the analyser's dead time: {why}"),
            '# invalid_when = ["CAL == 1"]',
            '# limits = { "1h" = 300, "24h" = 250 }',
        ]
    tags = [
        line
        for name in history.names
        if name not in proposal.delays
        for line in _tag(name, history, proposal, usual)
    ]
    if tags:
        lines += ["", '# Check the roles. An "analyser" tag is no input, and a "totaliser" is differenced.']
        lines += [f"[{table}.tags]", *tags]
    return "\n".join(lines) + "\n"


def _reading(table: str, history: History, settings: HistorySettings) -> Iterator[str]:
    keys = settings.model_dump(exclude_none=True)
    if settings.interval:
        keys["interval"] = format_duration(settings.interval)
    # The key holds for all tags, and 9999 may be a true value in another.
    found = bool(history.markers) and max(history.markers) < 0
    if keys or found:
        yield from ("", f"[{table}.history]", *(_line(key, value) for key, value in keys.items()))
    if found:
        yield _line("missing", history.markers, 'check: it looks like a marker for "no value"')


def _tag(name: str, history: History, proposal: Proposal, usual: int) -> Iterator[str]:
    role, reason = proposal.roles.get(name, (None, ""))
    keys = [f'role = "{role}"'] if role else []
    if history.cadences[name] != usual:
        keys.append(f'cadence = "{format_duration(history.cadences[name])}"')
    if keys:
        yield _commented(f"{_key(name)} = {{ {', '.join(keys)} }}", reason)


def _line(key: str, value: Any, comment: str = "") -> str:
    return _commented(f"{key} = {_toml(value)}", comment)


def _commented(line: str, comment: str) -> str:
    return f"{line:<32} # {''.join(filter(str.isprintable, comment))}" if comment else line


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
