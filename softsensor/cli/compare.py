import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, get_args

from typer import Option

from softsensor.cli.mark import marked_unit
from softsensor.cli.options import Config, HistoryFiles, OneUnit, Until, duration_option, time_option
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.cli.reading import unit_history
from softsensor.domain.errors import UserError, did_you_mean


def compare(
    config: Config,
    history: HistoryFiles,
    networks: Annotated[
        list[str] | None,
        Option(
            "--network",
            "--networks",
            metavar="NAMES",
            help="Those of train, arima, or all. Default: linear,mlp,itransformer and the configured one.",
        ),
    ] = None,
    selections: Annotated[
        list[str] | None,
        Option(
            "--selection",
            metavar="NAMES",
            help="Of forest, pearson, mutual_information and none, or all. Default: as configured.",
        ),
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="How often each network is trained.")] = 3,
    budget: Annotated[
        str | None,
        Option(metavar="DURATION", help="The time for fitting each model. Default: as configured."),
    ] = None,
    until: Until = None,
    out: Annotated[Path, Option(metavar="DIR", help="For compare.csv and compare.html.")] = Path(
        "comparison"
    ),
    unit_name: OneUnit = None,
) -> None:
    """Train several networks and selection methods, and score them on the same later rows.

    The last reading and the correction alone stand beside them. The unit's bundle is left as it is.

    Example: softsensor compare plant.toml history.csv --network mlp,msgnet,arima --selection forest,pearson
    """
    from softsensor.config.selection import Method
    from softsensor.config.settings import load_settings

    settings = load_settings(config)
    name, unit = marked_unit(settings, unit_name)
    end = time_option("--until", until, unit.timezone)
    if budget is not None:
        training = unit.training.model_copy(update={"budget": duration_option("--budget", budget)})
        unit = unit.model_copy(update={"training": training})
    methods = _names("--selection", selections, list(get_args(Method)))

    from softsensor.training.networks import NETWORKS
    from softsensor.workflows import compare as workflow
    from softsensor.workflows.compare_report import (
        PAGE,
        SCORES,
        headline,
        summaries,
        verdict,
        write_comparison,
    )

    usual = [each for each in NETWORKS if each in ("linear", "mlp", "itransformer", unit.training.network)]
    models = _names("--network", networks, [*NETWORKS, workflow.ARIMA], also=["auto"]) or usual
    methods = methods or [workflow.CONFIGURED if unit.inputs else unit.selection.method]
    check_outputs([out / SCORES, out / PAGE], [*history, *named_files(config, settings)])
    rows = unit_history(settings, name, history)
    out.mkdir(parents=True, exist_ok=True)  # a wrong path should fail before the work, not after it
    comparison = workflow.compare(
        unit,
        rows,
        models,
        methods,
        range(unit.training.seed, unit.training.seed + seeds),
        end,
        lambda what, done, total: print(f"[{done + 1}/{total}] {what}", file=sys.stderr),
    )
    write_comparison(comparison, name, unit, out)
    print(f"{name}: {headline(comparison, unit.timezone)}\n")
    for table in summaries(comparison, unit):
        table.print()
    print(verdict(comparison, unit))
    print(f"Every metric and lead: {out / SCORES}\nReport: {out / PAGE}")


def _names(flag: str, given: list[str] | None, known: list[str], also: Sequence[str] = ()) -> list[str]:
    """From an option that may be repeated, or hold several names between commas."""
    names = [name.strip().lower() for text in given or () for name in text.split(",")]
    for name in names:
        if name not in (*known, *also, "all"):
            hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
            raise UserError(f"{flag}: there is no {name!r}.{hint}")
    return known if "all" in names else list(dict.fromkeys(names))
