from pathlib import Path
from typing import Annotated

from typer import Option

from softsensor.cli.options import Config, From, OneUnit, Until, span_options
from softsensor.cli.outputs import check_outputs, named_files


def export(
    config: Config,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the record files.")],
    start: From = None,
    until: Until = None,
    unit_name: OneUnit = None,
) -> None:
    """Write what the daemon has published as the backtest's CSV files. It may be running.

    Example: softsensor export plant.toml --from 2025-03-01 --until 2025-04-01 --out march
    """
    from softsensor.cli.stored_unit import stored_unit
    from softsensor.config.settings import load_settings
    from softsensor.evaluation.records import FILES, RecordTables
    from softsensor.evaluation.tables import Table
    from softsensor.service.storage.archive import published_records

    settings = load_settings(config)
    name, unit = stored_unit(settings, unit_name)
    first, stop = span_options(start, until, unit.timezone if unit else "UTC")
    check_outputs([out / file for file in FILES.values()], named_files(config, settings))
    records = RecordTables()
    records.add(published_records(settings.state_dir, name, first, stop))
    Table(f"{name}: written to {out}", ["file", "rows"], list(records.write(out).items())).print()
