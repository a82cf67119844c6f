"""From a unit's history to its bundle."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from softsensor.bundle.folder import Bundle, check_writable, write_bundle
from softsensor.bundle.manifest import Input, Manifest, Target
from softsensor.bundle.serving import input_profile
from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError
from softsensor.engine.model.input_health import assess
from softsensor.history import History
from softsensor.training.data.dataset import Dataset
from softsensor.training.data.table import Table
from softsensor.training.distillation import Incumbent
from softsensor.training.inputs.long_lags import of_all_targets
from softsensor.training.inputs.selection import choose, rank_inputs
from softsensor.training.model_selection import OnEpoch
from softsensor.training.networks import check_sizes
from softsensor.training.pipeline import Trained, train_networks
from softsensor.workflows.preparation import Prepared, prepare


def _silent(_what: str, _epoch: int, _error: float) -> None:
    pass


def train(
    unit: UnitSettings,
    history: History,
    path: Path,
    until: int | None = None,
    on_epoch: OnEpoch = _silent,
    or_later: bool = False,
    incumbent: Bundle | None = None,
) -> Manifest:
    check_writable(path)
    if unit.training.network != "auto":
        check_sizes(unit.training.network, unit.training.sizes)
    elif unit.training.sizes:
        raise UserError("training.sizes belong to one network. Name it in training.network, or remove them.")
    return train_prepared(unit, prepare(unit, history, until, or_later), path, on_epoch, incumbent)


def train_prepared(
    unit: UnitSettings,
    prepared: Prepared,
    path: Path,
    on_epoch: OnEpoch = _silent,
    incumbent: Bundle | None = None,
) -> Manifest:
    spec = replace(unit.spec(prepared.cadences), frozen=False)  # a frozen correction must first be learned
    table = _selected(unit, prepared.table)
    dataset = Dataset(spec, table, unit.horizon, of_all_targets(table, unit.selection.max_lag))
    trained = train_networks(dataset, unit.training, on_epoch, _on_table(incumbent, prepared.table))
    for tag, lag in dataset.long_lags:
        trained.notes.append(
            f"{table.names[tag]!r} acts {lag} steps later. After a start, estimates warm up for that long."
        )
    if unit.correction == "frozen":
        trained.notes.append(
            "These errors are with the correction learning. The backtest shows those of a frozen one."
        )
    manifest = _manifest(unit, dataset, prepared, trained)
    return write_bundle(path, manifest, trained.estimator, trained.forecaster, trained.learned)


def _selected(unit: UnitSettings, table: Table) -> Table:
    if unit.inputs is None:
        arguments = table.inputs, table.targets, table.names, table.target_names
        ranking = rank_inputs(*arguments, unit.selection, unit.training.seed)
        # A control that has hardly moved ranks low, yet an explanation must name it on the day that it does.
        chosen = {*choose(ranking, unit.selection), *(unit.controls.keys() & ranking.names)}
        return table.columns([name for name in table.names if name in chosen])
    if not table.names:
        raise UserError('Every input is a near-copy of a target. Add others, or give one role = "process".')
    for name, values in zip(table.names, table.inputs[table.active].T, strict=True):
        if np.isnan(values).mean() > 0.5:
            raise UserError(
                f"The input {name!r} is missing in over half of the steps. Remove it from inputs."
            )
    return table


def _on_table(incumbent: Bundle | None, table: Table) -> Incumbent | None:
    if not incumbent or not {*incumbent.manifest.inputs} <= {*table.names}:
        return None
    manifest = incumbent.manifest
    health = assess(input_profile(manifest), table.columns(manifest.inputs).inputs)
    targets = [target.name for target in manifest.targets]
    return Incumbent(incumbent.estimator, health, [*map(targets.index, table.target_names)])


def _manifest(unit: UnitSettings, dataset: Dataset, prepared: Prepared, trained: Trained) -> Manifest:
    spec, columns = dataset.spec, asdict(dataset.inputs)
    inputs = [
        Input(
            name,
            spec.tag(name).role == "totaliser",
            **{key: values[i].tolist() for key, values in columns.items()},
        )
        for i, name in enumerate(columns.pop("names"))
    ]
    targets = [
        Target(
            delay=spec.targets[target.name].delay,
            conversion=spec.targets[target.name].conversion,
            **asdict(target),
        )
        for target in dataset.targets
    ]
    return Manifest(
        network=trained.network,
        forecast_network=trained.forecast_network,
        step=spec.step,
        horizon=dataset.horizon,
        trained_from=int(dataset.table.steps[0]) * spec.step,
        trained_until=prepared.until,
        input_profiles=inputs,
        targets=targets,
        cadences=prepared.cadences,
        notes=prepared.notes + trained.notes,
        settings=unit.portable,
    )
