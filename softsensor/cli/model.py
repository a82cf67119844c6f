from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from softsensor.cli.mark import marked_unit, signed
from softsensor.cli.options import Config, OneUnit, Units, account
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.cli.train import Budget, Network, print_comparison, training_progress, with_options
from softsensor.domain.errors import UserError

if TYPE_CHECKING:
    from softsensor.config.settings import Settings
    from softsensor.domain.marks import Signature
    from softsensor.workflows.models import UnitModels

model = Typer(help="Retrain a unit from the daemon's history, and swap its model.", no_args_is_help=True)
Reason = Annotated[str, Option(metavar="TEXT", help="Why. It is kept with your name.")]


@model.command("list")
def show(config: Config, units: Units = None) -> None:
    """Show each model with its training span, its scores, and when and why it served."""
    from softsensor.cli.model_list import print_models
    from softsensor.workflows.models import UnitModels

    settings = _settings(config)
    for name, unit in settings.pick(units).items():
        print_models(UnitModels(settings, name, unit))


@model.command()
def retrain(
    config: Config,
    if_due: Annotated[bool, Option("--if-due", help="Only where the retraining table says so.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the page and the bundle. Default: in state_dir.")
    ] = None,
    network: Network = None,
    budget: Budget = None,
    reason: Reason = "",
    units: Units = None,
) -> None:
    """Train a candidate on the daemon's history, compare it with the incumbent, and run it as a shadow.

    A unit's first model serves at once.

    Example: softsensor model retrain plant.toml
    """
    from filelock import Timeout

    from softsensor.bundle.folder import folders_written
    from softsensor.service.models.orders import training_lock
    from softsensor.workflows.retrain import BUNDLE, PAGE, due

    settings, failures = _settings(config), []
    # One for each account, as the timer's could not write into a folder of root's.
    picked, usual = settings.pick(units), settings.state_dir / f"candidates-{account()}"
    try:
        with training_lock(settings.state_dir, patience=2):
            for name in picked:
                folder = out if out and len(picked) == 1 else (out or usual) / name
                check_outputs(
                    [*folders_written(folder / BUNDLE), folder / PAGE], named_files(config, settings)
                )
                try:
                    models = _models(settings, name)
                    if why := due(models, signed(reason)) if if_due else "retrained by hand":
                        _retrain(models, folder, signed(reason or why), network, budget)
                    else:
                        print(f"{name}: no retraining is due.")
                except UserError as error:  # the other units still get their turn
                    failures.append(f"{name}: {error}")
    except Timeout:
        raise UserError("Another retraining is under way on this state_dir. Wait for its end.") from None
    if failures:
        raise UserError("\n".join(failures))


@model.command()
def promote(
    config: Config,
    chosen: Annotated[
        str | None, Option("--model", metavar="ID", help="A listed model, instead of the candidate.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Even if it is worse, or cannot be judged.")] = False,
    reason: Reason = "",
    unit_name: OneUnit = None,
) -> None:
    """Compare the candidate again, up to the present, warm it up, and let it serve.

    Example: softsensor model promote plant.toml --reason "new burners"
    """
    from softsensor.evaluation.comparison import compare_models, fitting

    models = _models(_settings(config), unit_name)
    models.order("sync", signed(reason))
    register = models.register()
    if not (wanted := chosen or register.candidate):
        raise UserError(f"{models.name} has no candidate. Make one with `softsensor model retrain`.")
    if wanted == register.serving:
        raise UserError(f"--model: {wanted} serves already.")
    if not (bundle := register.find(wanted) and models.bundle(wanted)):
        raise UserError(f"{models.name} has no model {wanted!r} that loads. See `softsensor model list`.")
    incumbent = fitting(models.unit, models.bundle(register.serving))
    compared = compare_models(models.unit, models.history(), incumbent, bundle)
    print_comparison(compared, models.unit)
    doubtful = register.serving and compared.comparison.verdict in ("worse", "unknown")
    if doubtful and not force:
        models.order("sync", signed(reason), comparison=compared.comparison)
        raise UserError(
            f"{wanted} is not promoted, and {register.serving} stays. --force promotes it anyway."
        )
    made = signed((reason or "promoted") + (" (forced)" if doubtful else ""))
    models.order("promote", made, id=wanted, comparison=compared.comparison)
    print(f"{models.name}: {wanted} serves now.")


@model.command()
def rollback(config: Config, reason: Reason = "", unit_name: OneUnit = None) -> None:
    """Warm up the model that the present one replaced, and let it serve again."""
    models = _models(_settings(config), unit_name)
    models.order("sync", signed(reason))
    register = models.register()
    serving = register.find(register.serving)
    if not (earlier := serving and register.find(serving.replaced)):
        raise UserError(f"{models.name} has no earlier model to go back to. See `softsensor model list`.")
    models.order("rollback", signed(f"rollback: {reason}" if reason else "rollback"), id=earlier.id)
    print(f"{models.name}: {earlier.id} serves again, in place of {register.serving}.")


@model.command()
def discard(config: Config, reason: Reason = "", unit_name: OneUnit = None) -> None:
    """End the candidate's run as a shadow, and clear the alarm `retraining`."""
    models = _models(_settings(config), unit_name)
    models.order("discard", signed(reason))
    print(f"{models.name} has no candidate now.")


def _retrain(
    models: "UnitModels", folder: Path, made: "Signature", network: str | None, budget: str | None
) -> None:
    from dataclasses import replace

    from softsensor.domain.durations import format_time
    from softsensor.workflows import retrain as workflow

    if network or budget:
        models = replace(models, unit=with_options(models.unit, network, None, budget))
    with training_progress(models.name, models.unit.training.epochs) as show:
        result = workflow.retrain(models, folder, made, show)
    manifest = result.bundle.manifest
    span = f"from {format_time(manifest.trained_from)} until {format_time(manifest.trained_until)}"
    print(f"{models.name}: candidate {manifest.id}, {manifest.network}, trained {span}\n")
    print_comparison(result.compared, models.unit)
    print(f"Page: {folder / workflow.PAGE}")
    if result.promoted:
        print(f"{manifest.id} serves now.")
    else:
        print("It runs as a shadow. `softsensor model promote` lets it serve, and `discard` ends it.")


def _settings(config: Path) -> "Settings":
    from softsensor.config.settings import load_settings
    from softsensor.service.logs import configure_logging
    from softsensor.service.storage.store import reading

    configure_logging()
    settings = load_settings(config)
    with reading(settings.state_dir):  # which says so where there is none
        return settings


def _models(settings: "Settings", name: str | None) -> "UnitModels":
    from softsensor.workflows.models import UnitModels

    return UnitModels(settings, *marked_unit(settings, name))
