import re
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from softsensor.cli.options import HistoryFiles
from softsensor.cli.reading import report
from softsensor.cli.reading_options import Reading, reading_options, reading_settings
from softsensor.domain.durations import format_duration
from softsensor.domain.errors import UserError

_FILE_NAME = re.compile(r".*\.(csv|tsv|txt|gz|xls.?|parquet)", re.IGNORECASE)


@reading_options
def init(
    history: HistoryFiles,
    targets: Annotated[
        list[str],
        Option(
            "--target", metavar="NAME...", help="The analyser tags to estimate, by name or by a word of it."
        ),
    ],
    out: Annotated[Path, Option(help="The configuration to write; it must not exist.")] = Path("plant.toml"),
    unit: Annotated[str, Option(metavar="NAME", help="The unit's name.")] = "line1",
    *,
    reading: Reading,
) -> None:
    """Write a first configuration, with the step, roles, delays and running state that the history suggests.

    Example: softsensor init history.csv --target NOx --timezone Europe/Berlin
    """
    if out.exists():
        raise UserError(
            f"{out} exists, and is never overwritten. Give another name with --out, or remove it."
        )
    if not re.fullmatch(r"\w[\w-]{0,63}", unit):
        raise UserError(f"--unit: {unit!r} names a topic and a folder. Use letters, digits, - and _.")

    from softsensor.history.first_config import first_config, target_names
    from softsensor.history.proposal import propose
    from softsensor.history.reader import open_files
    from softsensor.workflows.preparation import FEWEST_READINGS

    # In "--target NOx SO2", the second name arrives among the files.
    more = [path for path in history[1:] if not (path.exists() or _FILE_NAME.fullmatch(path.name))]
    files = [path for path in history if path not in more]
    settings, timezone = reading_settings(reading)
    source = report(open_files(files, settings, timezone, declared={}))
    names = target_names(source, [*targets, *map(str, more)])
    proposal = propose(source, [*names])
    with out.open("x", encoding="utf-8") as file:
        file.write(first_config(unit, source, names, proposal, settings, timezone))

    print(f"Wrote {out}, with a step of {format_duration(proposal.step)}. Check these suggestions in it:")
    for name, delay in proposal.delays.items():
        column = "" if names[name] == name else f"the column {name!r}, with "
        print(f"  {names[name]}: {column}a delay of {format_duration(delay)}")
    if proposal.running_when:
        print(f"  the unit runs when {proposal.running_when}")
    for name, (role, reason) in proposal.roles.items():
        print(f"  {name}: {role} ({reason})")
    if len(proposal.roles.keys() | names) == len(source.names):
        print("No process tag is left to estimate from. Give files that hold the DCS tags too.")
    elif (fewest := min(proposal.readings.values())) < FEWEST_READINGS:
        print(f"Readings in {fewest} steps are too few to train on. Export a longer period.")
    else:
        print(f"Next: softsensor train {shlex.join(map(str, [out, *files]))}")
