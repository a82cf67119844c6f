"""Joins a unit's configuration and its bundle into an engine."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import msgspec
import numpy as np

from softsensor.bundle.folder import Bundle
from softsensor.bundle.manifest import Manifest
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import format_duration
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.engine.model.estimator import Estimator
from softsensor.engine.model.forecaster import Forecaster
from softsensor.engine.model.input_health import InputProfile
from softsensor.engine.model.trained import Model, TargetProfile
from softsensor.engine.state.learned import Learned
from softsensor.engine.unit import Engine


def engine_maker(
    unit: UnitSettings,
    bundle: Bundle | None,
    cadences: Mapping[str, int] | None = None,
    step_means: bool = True,
    history: bool = False,
    learned: Mapping[str, int] | None = None,
) -> Callable[[], Engine]:
    """Checks that the two agree. `cadences` stand where neither gives any, and then `learned` ones."""
    if bundle is None:
        return partial(Engine, unit.spec(cadences, learned), None, step_means, history)
    manifest = bundle.manifest
    for contradiction in _contradictions(unit, manifest):
        raise UserError(f"{bundle.path}: {contradiction} Change the configuration back, or train again.")
    inputs = input_profile(manifest)
    targets = [TargetProfile(t.name, t.mean, t.scale, t.never_negative) for t in manifest.targets]
    spec = unit.spec(dict.fromkeys(manifest.inputs, unit.step) | manifest.cadences, learned)
    cold = Learned()
    Estimator(spec, inputs, targets, cold.estimator)
    Forecaster(spec, targets, bundle.forecaster, manifest.horizon, cold.forecaster)
    if misfits := _layout(cold) - _layout(bundle.learned):
        raise UserError(
            f"{bundle.path}: the bundle's learned state is not as this softsensor needs it, at "
            f"{min(place for place, _ in misfits)}. Train again."
        )
    model = Model(
        manifest.id,
        inputs,
        targets,
        bundle.estimator,
        bundle.forecaster,
        unit.horizon,
        bundle.learned,
        manifest.trained_until,
    )
    return partial(Engine, spec, model, step_means, history)


def input_profile(manifest: Manifest) -> InputProfile:
    fields = ("mean", "scale", "low", "high", "jump_limit", "flat_limit", "correlation")
    columns = (np.array([getattr(own, field) for own in manifest.input_profiles]) for field in fields)
    return InputProfile(manifest.inputs, *columns)


def _layout(state: object, *keys: str) -> set[tuple[str, tuple[int, ...]]]:
    """The place and shape of each of its arrays."""
    if isinstance(state, msgspec.Struct):
        state = msgspec.structs.asdict(state) | {"issued": None, "losses": None}
    if isinstance(state, dict):
        return {leaf for key, part in state.items() for leaf in _layout(part, *keys, key)}
    return {("/".join(keys), state.shape)} if isinstance(state, np.ndarray) else set()


def _contradictions(unit: UnitSettings, manifest: Manifest) -> Iterator[str]:
    def differs(key: str, configured: object, trained: object) -> str:
        return f"the configuration has {key} = {configured}, but the bundle was trained with {trained}."

    if unit.step != manifest.step:
        yield differs("step", format_duration(unit.step), format_duration(manifest.step))
    if unit.horizon > manifest.horizon:
        yield differs("horizon", unit.horizon, manifest.horizon)
    trained = [target.name for target in manifest.targets]
    for name in unit.targets.keys() - set(trained):
        yield f"the bundle has no target {name!r}, only {', '.join(trained)}.{did_you_mean(name, trained)}"
    for target in manifest.targets:
        if target.name not in unit.targets:
            yield differs("targets", ", ".join(unit.targets), ", ".join(trained))
        configured = unit.targets[target.name].target_spec(target.name)
        if configured.delay != target.delay:
            yield differs(
                f"{target.name}.delay", format_duration(configured.delay), format_duration(target.delay)
            )
        if configured.conversion != target.conversion:
            yield f"the bundle was trained with another {target.name}.convert."
    unknown = {name.casefold(): name for name in unit.declared if name not in manifest.cadences}
    for profile in manifest.input_profiles:
        if other := unknown.get(profile.name.casefold()):
            yield f"the bundle needs {profile.name!r}, which the configuration spells {other!r}."
        name, role = profile.name, unit.tags[profile.name].role if profile.name in unit.tags else "process"
        if unit.inputs is not None and name not in unit.inputs:
            yield f"the bundle needs {name!r}, which is not among the configured inputs."
        if any(name in tag.source and name != owner for owner, tag in unit.declared.items()):
            yield f"the bundle needs {name!r}, which the configuration makes the source of another tag."
        if role != (trained_role := "totaliser" if profile.totaliser else "process"):
            yield differs(f"{name}.role", role, trained_role)
