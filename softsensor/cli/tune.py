import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from softsensor.cli.mark import marked_unit
from softsensor.cli.options import Config, HistoryFiles, OneUnit, Until, duration_option, time_option
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.cli.reading import unit_history
from softsensor.domain.errors import UserError


def tune(
    config: Config,
    history: HistoryFiles,
    network: Annotated[str | None, Option(help="Default: the configured one, else itransformer.")] = None,
    budget: Annotated[str, Option(metavar="DURATION", help="How long to search.")] = "10m",
    trials: Annotated[int | None, Option(min=1, help="Stop sooner, after this many trials.")] = None,
    storage: Annotated[
        str | None,
        Option(
            metavar="FILE|URL", help="Where trials are kept and shared. Default: NAME.trials beside CONFIG."
        ),
    ] = None,
    until: Until = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The tuned configuration. Default: NAME.tuned.toml beside CONFIG."),
    ] = None,
    unit_name: OneUnit = None,
) -> None:
    """Search network sizes, training settings and selection thresholds, and write a configuration for train.

    Run it again to search on, or on several machines with the same --storage. Ctrl-C keeps the best so far.

    Example: softsensor tune plant.toml history.csv --budget 30m
    """
    from softsensor.config.settings import load_settings

    settings = load_settings(config)
    name, unit = marked_unit(settings, unit_name)
    end, allowed = time_option("--until", until, unit.timezone), duration_option("--budget", budget)
    out = out or config.with_suffix(".tuned.toml")
    if out.is_dir() or not out.parent.is_dir():
        raise UserError(f"--out: {out} cannot be written. Give a file in an existing folder.")
    storage = storage or str(config.with_suffix(".trials"))
    inputs = [*history, *named_files(config, settings)]
    check_outputs([out], [*inputs, Path(storage)])
    check_outputs([Path(storage)], inputs, "--storage")

    import optuna

    from softsensor.workflows import tune as workflow
    from softsensor.workflows.preparation import prepare
    from softsensor.workflows.tune_files import open_storage, write_tuned
    from softsensor.workflows.tune_report import best_trials, outcome, trial_line
    from softsensor.workflows.variants import with_network

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    network = network or unit.training.network
    if network == "auto":
        print("Tuning the itransformer. --network picks another.", file=sys.stderr)
    configured = unit.training.network
    unit = with_network(unit, "itransformer" if network == "auto" else network)
    store = open_storage(storage)
    prepared = prepare(unit, unit_history(settings, name, history), end)
    tuned = workflow.tune(
        unit, prepared, store, allowed, trials, lambda trial: print(trial_line(trial), file=sys.stderr)
    )
    write_tuned(config, name, tuned.changes, out)
    best_trials(tuned).print()
    if out.resolve().parent != config.resolve().parent:
        print(f"Relative paths in {out}, such as the bundle's, now start from {out.parent}.")
    tuning = unit.training.network
    print(outcome(tuned, out, "the present settings" if tuning == configured else f"the {tuning}'s defaults"))
