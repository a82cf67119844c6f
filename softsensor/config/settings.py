"""The whole configuration, from one TOML file and the environment."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from softsensor.config.notify import ChannelSettings
from softsensor.config.output_checks import check_outputs
from softsensor.config.outputs import topics_of
from softsensor.config.section import RelativePath, Section
from softsensor.config.service import InfluxSettings, MqttSettings, StoreSettings, WebSettings
from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError, did_you_mean, sentence

_SECRETS = ("password", "token", "notify")  # the values of keys with these words are never shown


class Settings(Section):
    state_dir: RelativePath = Path("state")
    """Where the daemon keeps its state."""
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    influxdb: InfluxSettings | None = None
    store: StoreSettings = Field(default_factory=StoreSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    notify: dict[str, ChannelSettings] = {}
    units: dict[str, UnitSettings] = Field(min_length=1)

    @model_validator(mode="after")
    def _outputs_can_be_written(self) -> Self:
        check_outputs(self.units)
        return self

    @model_validator(mode="after")
    def _channels_name_units(self) -> Self:
        for name, channel in self.notify.items():
            for unit in set(channel.units) - self.units.keys():
                hint = did_you_mean(unit, self.units) or f" The units are {', '.join(self.units)}."
                raise ValueError(f"notify.{name}.units: there is no unit {unit!r}.{hint}")
        return self

    def channels(self, names: Sequence[str]) -> dict[str, ChannelSettings]:
        """Those that `--notify` names."""
        for name in set(names) - self.notify.keys():
            hint = did_you_mean(name, self.notify) or f" Add the table [notify.{name}]."
            raise UserError(f"--notify: the configuration has no channel {name!r}.{hint}")
        return {name: self.notify[name] for name in names}

    @property
    def output_topics(self) -> set[str]:
        return topics_of(output for unit in self.units.values() for output in unit.outputs.values())

    def pick(self, names: Sequence[str] | None) -> dict[str, UnitSettings]:
        """The units that `--unit` names, or all."""
        for name in names or ():
            if name not in self.units:
                hint = did_you_mean(name, self.units) or f" The units are {', '.join(self.units)}."
                raise UserError(f"--unit: the configuration has no unit {name!r}.{hint}")
        return {name: self.units[name] for name in names or self.units}

    def pick_one(self, name: str | None) -> tuple[str, UnitSettings]:
        if name is None and len(self.units) > 1:
            raise UserError(f"The configuration has the units {', '.join(self.units)}. Pick one with --unit.")
        return next(iter(self.pick([name] if name else None).items()))


class _Environment(BaseSettings, Settings):  # type: ignore[misc]
    """Tells pydantic-settings which variables to look for."""


def load_settings(path: Path) -> Settings:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        environment = EnvSettingsSource(_Environment, env_prefix="SOFTSENSOR_", env_nested_delimiter="__")()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Give the path of the TOML configuration.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: this is not UTF-8 text. Save the configuration as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: this is not valid TOML: {error}. Mend that line.") from None
    except SettingsError as error:
        raise UserError(f"A SOFTSENSOR_ variable cannot be read: {error}. Mend or unset it.") from None
    try:
        context = {"folder": path.absolute().parent}
        return Settings.model_validate(_overlay(written, environment), context=context)
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error, Settings)}") from None


def unit_settings(table: dict[str, Any], changes: dict[str, Any]) -> UnitSettings:
    """A unit without a configuration file, and so without topics of its own."""
    try:
        return UnitSettings.model_validate(_overlay({"topics": "plant/#"} | table, changes))
    except ValidationError as error:
        raise UserError(_explain(error, UnitSettings)) from None


def _overlay(written: Any, override: Any) -> Any:
    if not (isinstance(written, dict) and isinstance(override, dict)):
        return override
    spelling = {key.lower(): key for key in written}  # variable names arrive in lower case
    renamed = {spelling.get(key, key): value for key, value in override.items()}
    return written | {key: _overlay(written.get(key), value) for key, value in renamed.items()}


def _explain(error: ValidationError, root: type[BaseModel]) -> str:
    # A misspelt key is usually also a missing one, and the misspelling is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    where = problem["loc"]
    key = ".".join(str(part) for part in where if part != "[key]")
    if problem["type"] == "extra_forbidden":
        known = _keys_at(root, where[:-1])
        hint = did_you_mean(str(where[-1]), known) or f" The keys here are {', '.join(known)}."
        return f"unknown key {key}.{hint}"
    if problem["type"] == "missing":
        return f"{key} is missing. Add it."
    if problem["type"] == "value_error":
        return sentence(f"{key}: {problem['ctx']['error']}".removeprefix(": "))
    secret = isinstance(problem["input"], dict | list) or any(word in key for word in _SECRETS)
    return f"{key}{'' if secret else ' = ' + repr(problem['input'])}: {problem['msg']}."


def _keys_at(section: type[BaseModel], where: Sequence[str | int]) -> list[str]:
    parts = iter(where)
    for part in parts:
        annotation: Any = section.model_fields[str(part)].annotation
        if getattr(annotation, "__origin__", None) in (dict, list):
            next(parts, None)  # a name or a position, not a key
        kinds = (annotation, *get_args(annotation))
        section = next(kind for kind in kinds if hasattr(kind, "model_fields"))
    return list(section.model_fields)
