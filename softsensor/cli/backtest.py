from pathlib import Path
from typing import Annotated

from typer import Option

from softsensor.cli.mark import marked_unit
from softsensor.cli.options import BundlePath, Config, From, HistoryFiles, OneUnit, time_option
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.cli.reading import unit_history
from softsensor.cli.terminal import progress_bar


def backtest(
    config: Config,
    history: HistoryFiles,
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for record files, metrics.json and report.html.")
    ],
    start: From = None,
    bundle: BundlePath = None,
    unit_name: OneUnit = None,
) -> None:
    """Run history through the live engine, and score it beside the last reading.

    It starts where training ended. Earlier rows only fill the windows.

    Example: softsensor backtest plant.toml history.csv --out results
    """
    from softsensor.bundle.folder import load_bundle
    from softsensor.bundle.responses import with_responses
    from softsensor.cli.model_in_use import model_in_use
    from softsensor.config.settings import load_settings
    from softsensor.evaluation import backtest as evaluation
    from softsensor.evaluation import summary
    from softsensor.evaluation.records import FILES
    from softsensor.evaluation.report import METRICS, REPORT, write_results
    from softsensor.evaluation.verdict import verdict

    settings = load_settings(config)
    name, unit = marked_unit(settings, unit_name)
    first = time_option("--from", start, unit.timezone)
    inputs = [*history, *named_files(config, settings), *([bundle] if bundle else ())]
    check_outputs([out / file for file in (*FILES.values(), METRICS, REPORT)], inputs)
    loaded = load_bundle(bundle) if bundle else model_in_use(settings, name)
    rows = unit_history(settings, name, history)
    out.mkdir(parents=True, exist_ok=True)  # a wrong path should fail before the work, not after it
    with progress_bar() as progress:
        task = progress.add_task("Backtest", total=1)
        result = evaluation.backtest(
            with_responses(unit),
            rows,
            loaded,
            first,
            outages=True,
            on_progress=lambda share: progress.update(task, completed=share),
        )
        outcome = verdict(result, unit)
        write_results(result, name, unit, outcome, out)
    print(f"{name}: {summary.headline(result.metrics, unit.timezone)}\n")
    summary.print_summary(result.metrics, unit)
    print(outcome, f"Report: {out / REPORT}", sep="\n")
