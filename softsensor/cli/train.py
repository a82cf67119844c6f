from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import isnan
from typing import TYPE_CHECKING, Annotated

from typer import Option

from softsensor.cli.mark import marked_unit
from softsensor.cli.options import (
    BundlePath,
    Config,
    HistoryFiles,
    Units,
    Until,
    duration_option,
    time_option,
)
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.cli.reading import unit_history
from softsensor.cli.terminal import progress_bar
from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError

if TYPE_CHECKING:
    from softsensor.config.unit import UnitSettings
    from softsensor.evaluation.comparison import Compared

Network = Annotated[
    str | None, Option(help="auto, linear, mlp, wiener, lstm, bilstm, gru, itransformer, msgnet or dstn.")
]
Budget = Annotated[str | None, Option(metavar="DURATION", help="The time for fitting; 3m unless configured.")]


def train(
    config: Config,
    history: HistoryFiles,
    until: Until = None,
    network: Network = None,
    seed: Annotated[int | None, Option(min=0, max=10**6, help="Instead of the configured seed.")] = None,
    budget: Budget = None,
    units: Units = None,
    bundle: BundlePath = None,
) -> None:
    """Train a unit's bundle on its history. Without --until, the last fifth is left for the backtest.

    Example: softsensor train plant.toml history.csv --until 2025-06-01
    """
    from softsensor.bundle.folder import folders_written, load_bundle
    from softsensor.config.settings import load_settings

    settings = load_settings(config)
    picked = settings.pick(units)
    if bundle and len(picked) > 1:
        raise UserError("--bundle is the path of one unit's bundle. Pick that unit with --unit.")
    paths = {}
    for name, unit in picked.items():
        if not (path := bundle or unit.bundle):
            raise UserError(
                f'{config}: units.{name} has no bundle. Add bundle = "bundles/{name}", or give --bundle.'
            )
        check_outputs(
            folders_written(path), [*history, *named_files(config, settings, bundles=False)], "bundle"
        )
        paths[name] = path
    options = network, seed, budget
    if budget is not None:
        duration_option("--budget", budget)  # before the long import

    from softsensor.cli.model_in_use import model_in_use
    from softsensor.evaluation.comparison import compare_models, fitting
    from softsensor.workflows.train import train as train_unit

    for name in picked:
        unit, replaced = with_options(marked_unit(settings, name)[1], *options), None
        with suppress(UserError):  # there is none, or it is damaged
            replaced = fitting(unit, load_bundle(bundle) if bundle else model_in_use(settings, name))
        end = time_option("--until", until, unit.timezone)
        source = unit_history(settings, name, history)
        with training_progress(name, unit.training.epochs) as show:
            manifest = train_unit(unit, source, paths[name], end, show)
        first, last = format_time(manifest.trained_from), format_time(manifest.trained_until)
        print(f"{name}: trained from {first} until {last}")
        print(f"Inputs: {', '.join(manifest.inputs)}", *manifest.notes, sep="\n")
        if replaced and replaced.manifest.id != manifest.id:
            print(
                f"\nIt is the candidate here, and {replaced.manifest.id}, which it replaces, the incumbent."
            )
            compared = compare_models(unit, source, replaced, load_bundle(paths[name]))
            print_comparison(compared, unit)
            if compared.comparison.verdict == "worse":
                print(f"To keep the old one, rename {paths[name].name}.previous back before the next reload.")
        print(f"Bundle {manifest.id} is in {paths[name]}. Next: softsensor backtest")


def with_options(
    unit: "UnitSettings", network: str | None, seed: int | None, budget: str | None
) -> "UnitSettings":
    from softsensor.workflows.variants import with_network

    options = {"seed": seed, "budget": None if budget is None else duration_option("--budget", budget)}
    changes = {key: value for key, value in options.items() if value is not None}
    return with_network(unit, network or unit.training.network, **changes)


def print_comparison(compared: "Compared", unit: "UnitSettings") -> None:
    from softsensor.evaluation.comparison_report import score_table, verdict_in_words

    score_table(compared, unit).print()
    print(verdict_in_words(compared.comparison, unit))


@contextmanager
def training_progress(unit: str, epochs: int) -> Iterator[Callable[[str, int, float], None]]:
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with progress_bar(*columns) as progress:
        task = progress.add_task(f"{unit}: reading history and selecting inputs", total=None)

        def show(what: str, epoch: int, error: float) -> None:
            state = f"{unit}: {what}, epoch {epoch}" + ("" if isnan(error) else f", error {error:.3f}")
            progress.update(task, description=state, completed=epoch, total=epochs + 1)

        yield show
