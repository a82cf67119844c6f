"""Keyword arguments as a configuration would have them."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta, tzinfo
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from softsensor.config.training import TrainingSettings
from softsensor.config.unit import TargetSettings, UnitSettings
from softsensor.domain.durations import format_duration, parse_time
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.history.numbers import tidy

Duration = str | timedelta
Time = str | date


def plain(value: Any) -> Any:
    """In the types that TOML has. What is None is left out."""
    if isinstance(value, Mapping):
        return {name_of(key): plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, timedelta | np.timedelta64):
        return format_duration(round(pd.Timedelta(value).total_seconds() * 1000))
    if isinstance(value, date | np.datetime64):
        return pd.Timestamp(value).isoformat()
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, tzinfo):
        return str(value)
    if isinstance(value, np.generic):
        return value.item()
    return [*map(plain, value)] if isinstance(value, Iterable) and not isinstance(value, str) else value


def name_of(label: object) -> str:
    """A column's label as a tag's name. Its levels are joined, as are a file's rows of headings."""
    if isinstance(label, timedelta):  # the period of a limit
        return plain(label)
    return tidy(" ".join(map(str, label)) if isinstance(label, tuple) else str(label))


def names_of(labels: Any) -> list[str]:
    """Of one label, or of several."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    return [*map(name_of, labels if several else [labels])]


def time_of(argument: str, value: Time | None, timezone: str) -> int | None:
    try:
        return None if value is None else parse_time(str(plain(value)), timezone)
    except ValueError as error:
        raise UserError(f"{argument}: {error}.") from None


def unit_table(settings: Mapping[str, Any], targets: Collection[str]) -> dict[str, Any]:
    """A target's key holds for every target, and one of training may stand outside its table.

    `running_when=None` overrules a guess, where any other None is a key that is not given.
    """
    table, known = plain(settings), (UnitSettings, TargetSettings, TrainingSettings)
    keys = [key for section in known for key in section.model_fields]
    for key in table.keys() - keys:
        hint = did_you_mean(key, keys) or " The keys are those of a unit, in docs/configuration.md."
        raise UserError(f"There is no setting {key!r}.{hint}")
    for key in ("targets", "training"):
        if not isinstance(table.setdefault(key, {}), dict):
            raise UserError(f"{key} is a dict of settings, as its table in a configuration is.")
    if "inputs" in table:
        table["inputs"] = names_of(settings["inputs"])
    shared = {key: table.pop(key) for key in TargetSettings.model_fields if key in table}
    table["targets"] |= {name: shared | table["targets"].get(name, {}) for name in targets}
    table["training"] |= {key: table.pop(key) for key in TrainingSettings.model_fields if key in table}
    return table | ({"running_when": None} if settings.get("running_when", "") is None else {})
