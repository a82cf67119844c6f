from typing import Annotated

from typer import Option

from softsensor.cli.durations import duration_option
from softsensor.cli.options import BundlePath, Config, HistoryFiles, Units, Until, time_option
from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError


def train(
    config: Config,
    history: HistoryFiles,
    until: Until = None,
    network: Annotated[
        str | None, Option(help="auto, linear, mlp, lstm, bilstm, gru, itransformer, msgnet or dstn.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Instead of the configured seed.")] = None,
    budget: Annotated[
        str | None, Option(metavar="DURATION", help="The time for fitting; 3m unless configured.")
    ] = None,
    units: Units = None,
    bundle: BundlePath = None,
) -> None:
    """Train a unit's bundle on its history. Without --until, the last fifth is left for the backtest.

    Example: softsensor train plant.toml history.csv --until 2025-06-01
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from softsensor.cli.reading import unit_history
    from softsensor.config.settings import load_settings

    settings = load_settings(config)
    picked = dict([settings.pick_one(None)]) if bundle and not units else settings.pick(units)
    if bundle and len(picked) > 1:
        raise UserError("--bundle is the path of one unit's bundle. Give one --unit.")
    options = {"network": network, "seed": seed, "budget": budget and duration_option("--budget", budget)}

    from softsensor.workflows.train import train as train_unit

    for name, unit in picked.items():
        path = bundle or unit.bundle
        if path is None:
            raise UserError(
                f'{config}: units.{name} has no bundle path. Add bundle = "bundles/{name}", or give --bundle.'
            )
        training = unit.training.model_copy(
            update={key: value for key, value in options.items() if value is not None}
        )
        source, end = unit_history(settings, name, history), time_option("--until", until, unit.timezone)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[state]}"),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task(f"{name}: reading history and selecting inputs", total=None, state="")

            def show(what: str, epoch: int, error: float) -> None:
                state = f"epoch {epoch}, error {error:.3f}"
                progress.update(
                    task, description=f"{name}: {what}", completed=epoch, total=training.epochs, state=state
                )  # noqa: B023

            manifest = train_unit(unit.model_copy(update={"training": training}), source, path, end, show)
        print(
            f"{name}: trained from {format_time(manifest.trained_from)} until {format_time(manifest.trained_until)}"
        )
        print(f"Inputs: {', '.join(manifest.inputs)}", *manifest.notes, sep="\n")
        print(f"Bundle {manifest.id} is in {path}. Next: softsensor backtest")
