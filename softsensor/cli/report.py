from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Option

from softsensor.cli.options import Config, From, OneUnit, Until, span_options
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.domain.durations import parse_time, to_time
from softsensor.domain.errors import UserError

_EARLIEST, _LATEST = parse_time("1971-01-01"), parse_time("3000-01-01")
_EXAMPLES = {"day": "2025-03-14", "month": "2025-03", "year": "2025"}


def report(
    config: Config,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for report.html, .xlsx and .json.")],
    day: Annotated[str | None, Option(metavar="2025-03-14", help="This day.")] = None,
    month: Annotated[str | None, Option(metavar="2025-03", help="This month.")] = None,
    year: Annotated[str | None, Option(metavar="2025", help="This year.")] = None,
    start: From = None,
    until: Until = None,
    folder: Annotated[
        Path | None, Option("--records", metavar="DIR", help="Read a backtest's or an export's folder.")
    ] = None,
    unit_name: OneUnit = None,
) -> None:
    """Write the report for the authority: availability, exceedances, mass and the verdict.

    Times are the unit's own. Without any, it covers all records. The daemon may be running.

    Example: softsensor report plant.toml --month 2025-03 --out march
    """
    from softsensor.cli.stored_unit import stored_unit
    from softsensor.config.settings import load_settings
    from softsensor.reporting import files, sources, wording
    from softsensor.reporting.core.build import build

    settings = load_settings(config)
    name, unit = stored_unit(settings, unit_name)
    if unit is None:
        raise UserError(f"A report needs the limits of {name}. Put its table back into a copy of {config}.")
    whole = {kind: text for kind, text in zip(_EXAMPLES, (day, month, year), strict=True) if text is not None}
    if len(whole) + bool(start or until) > 1:
        raise UserError("Give only one of --day, --month, --year, and --from with --until.")
    first, stop = (
        _whole(*whole.popitem(), unit.timezone) if whole else span_options(start, until, unit.timezone)
    )
    if not all(_EARLIEST <= time < _LATEST for time in (first, stop) if time is not None):
        raise UserError("A report covers the years 1971 to 2999. Give another time.")
    records = sources.files_in(folder, name) if folder else []
    check_outputs([out / file for file in files.NAMES], [*records, *named_files(config, settings)])
    if folder:
        facts = sources.from_files(folder, settings.state_dir, name, unit)
    else:
        facts = sources.from_state(settings.state_dir, name, unit, first, stop)
    result = build(facts, first, stop)
    files.write_report(result, out)
    print(f"{name}, {result.span} ({result.timezone})")
    print(*map(wording.findings, result.targets.values()), *wording.cautions(result), sep="\n")
    print(f"Report: {out / files.PAGE}, with {files.WORKBOOK} and {files.JSON}")


def _whole(kind: str, text: str, timezone: str) -> tuple[int, int]:
    from softsensor.reporting.core.local import LocalTime

    example = _EXAMPLES[kind]
    with suppress(ValueError, OverflowError):
        span = getattr(LocalTime(timezone), kind)(date.fromisoformat(text + "2025-01-01"[len(example) :]))
        return to_time(span.start), to_time(span.until)
    raise UserError(f"--{kind}: {text!r} is not a {kind}. Write it as {example}.")
