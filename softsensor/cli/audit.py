from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softsensor.cli.options import Config, OneUnit
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError


def audit(
    config: Config,
    runs: Annotated[Path, Argument(metavar="RUNS.csv", help="Columns: start, end, target, value, level.")],
    folder: Annotated[
        Path | None,
        Option(
            "--records", metavar="DIR", help="Take the estimates from a backtest's or an export's folder."
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The printable page.")] = Path("audit.html"),
    unit_name: OneUnit = None,
) -> None:
    """Compare the daemon's estimates with a stack test's reference runs.

    Relative accuracy, bias, F-test and correlation, in the manner of EPA PS-16. Results are indicative.

    Example: softsensor audit plant.toml runs.csv
    """
    from softsensor.cli.model_in_use import model_in_use
    from softsensor.config.settings import load_settings
    from softsensor.evaluation import audit as audits
    from softsensor.evaluation.agreement import INDICATIVE
    from softsensor.evaluation.audit_report import tables, write_report
    from softsensor.evaluation.audit_verdict import verdict
    from softsensor.evaluation.records import FILES, RecordTables, read_estimates
    from softsensor.evaluation.report import trained_until
    from softsensor.evaluation.runs import read_runs
    from softsensor.service.storage.archive import published_records

    settings = load_settings(config)
    name, unit = settings.pick_one(unit_name)
    page = out / "audit.html" if out.is_dir() else out
    given = [folder / file if folder.is_dir() else folder for file in FILES.values()] if folder else []
    check_outputs([page], [runs, *given, *named_files(config, settings)])
    table = read_runs(runs, unit)
    first, last = int(table["start"].min()), int(table["end"].max())
    remedy = "Give the folder of a backtest or an export of those days with --records DIR."
    if folder:
        estimates = read_estimates(folder)
    else:
        records = RecordTables()
        try:
            records.add(published_records(settings.state_dir, name, first - unit.step, last + unit.step))
        except UserError as error:
            raise UserError(f"{error} {remedy}") from None
        estimates = records.frame("estimate")
    has_model = name in settings.units and (not unit.bundle or unit.bundle.exists())
    bundle = model_in_use(settings, name) if has_model else None
    manifest = bundle.manifest if bundle else None
    trained = trained_until(folder if folder.is_dir() else folder.parent) if folder else {}
    trained |= {manifest.id: manifest.trained_until} if manifest else {}
    results = audits.audit(unit, table, estimates, manifest, trained)
    if all(result.paired.empty for result in results):
        kept = "" if folder else " The daemon keeps estimates for store.keep_estimates."
        raise UserError(
            f"{folder or settings.state_dir} has no estimates for the runs, from {format_time(first)} to "
            f"{format_time(last)}.{kept} {remedy}"
        )
    origin = audits.origin(estimates, first, last + unit.step, manifest if folder else None)
    write_report(page, name, runs.name, unit.timezone, origin, results)
    for result in results:
        for part in tables(result):
            part.print()
    print(verdict(results), origin, INDICATIVE, f"Printable page: {page}", sep="\n")
