import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from softsensor.cli.mark import check_target, signed
from softsensor.cli.options import Config, OneUnit, time_option
from softsensor.domain.errors import UserError

if TYPE_CHECKING:
    from softsensor.config.unit import UnitSettings
    from softsensor.domain.marks import Signature
    from softsensor.service.units.references import Change, Entry

_FACTORS = 0.2, 5.0
_COLUMNS = "Columns: start and end (or time), target, value, and optionally uncertainty."


def reference(
    config: Config,
    results: Annotated[Path | None, Argument(metavar="RESULTS", help=_COLUMNS)] = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why. It is kept with your name.")] = None,
    show: Annotated[bool, Option("--list", help="List the results and factors.")] = False,
    confirm: Annotated[list[int] | None, Option(metavar="ID", help="Use this held result.")] = None,
    withdraw: Annotated[
        list[int] | None,
        Option("--withdraw", "--reject", "--undo", metavar="ID", help="Take this result or factor back."),
    ] = None,
    factor: Annotated[float | None, Option(metavar="NUMBER", help="Multiply an analyser by this.")] = None,
    target: Annotated[str | None, Option(metavar="NAME", help="With --factor: the gas.")] = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="With --factor: since when.")] = None,
    unit_name: OneUnit = None,
) -> None:
    """Give lab or stack-test results, however late, or apply a stack test's factor.

    It works whether or not the daemon runs. Times without an offset are in the unit's timezone.

    Example: softsensor reference plant.toml results.csv --reason "report 2025-117"
    """
    from softsensor.cli import reference_list as listing
    from softsensor.config.settings import load_settings
    from softsensor.service.commands import give
    from softsensor.service.logs import configure_logging
    from softsensor.service.units.marks import read_references
    from softsensor.service.units.references import Decision

    settings = load_settings(config)
    name, unit = settings.pick_one(unit_name)
    factoring = factor is not None or target is not None or start is not None
    if sum(map(bool, (results, show, confirm, withdraw, factoring))) != 1:
        raise UserError("Give one of a file of results, --list, --confirm, --withdraw and --factor.")
    command = ["softsensor", "reference", str(config), *(["--unit", name] if unit_name else [])]
    entries, made = read_references(settings.state_dir, name), signed(reason)
    if show:
        return listing.show_all(entries, settings, name, command)
    change: Change
    if results:
        change = _results(results, name, unit, made)
    elif factoring:
        change = _factor(factor, target, start, name, unit, made)
    else:
        change = Decision(name, confirm or withdraw or [], bool(confirm), made)
        _check_decision(change.ids, change.confirm, entries)
    configure_logging()
    print("Working the time since then out again. That takes longer the older it is.", file=sys.stderr)
    return listing.show_outcome(change, give(change, settings), settings, command)


def _results(path: Path, name: str, unit: "UnitSettings", made: "Signature") -> "Change":
    from softsensor.domain.marks import Signature
    from softsensor.domain.references import Reference
    from softsensor.evaluation.runs import read_results
    from softsensor.service.units.references import Results

    made = Signature(made.who, made.time, made.reason or ascii(path.name).strip("'"))
    rows = read_results(path, unit)[["target", "start", "end", "value", "uncertainty"]]
    return Results(name, [Reference(name, **row, made=made) for row in rows.to_dict("records")])


def _factor(
    value: float | None,
    target: str | None,
    start: str | None,
    name: str,
    unit: "UnitSettings",
    made: "Signature",
) -> "Change":
    from softsensor.domain.references import Factor

    given = {"--factor": value is not None, "--target": target, "--from": start, "--reason": made.reason}
    if missing := [flag for flag, there in given.items() if not there]:
        raise UserError(f"A factor needs {', '.join(missing)}.")
    if not unit.targets[target := check_target(target, name, unit)].analyser:
        raise UserError(f"--target: {target} has analyser = false, so there is nothing to multiply.")
    if value is None or not _FACTORS[0] <= value <= _FACTORS[1]:
        raise UserError(
            f"--factor: {value} is not between {_FACTORS[0]} and {_FACTORS[1]:g}. 15 % up is 1.15."
        )
    return Factor(name, target, time_option("--from", start, unit.timezone) or 0, value, made)


def _check_decision(numbers: list[int], confirm: bool, entries: list["Entry"]) -> None:
    from softsensor.domain.references import Factor, in_force

    flag = "--confirm" if confirm else "--withdraw"
    for number in numbers:
        if not 0 < number <= len(entries):
            raise UserError(f"{flag}: there is no result or factor {number}. See --list.")
        entry = entries[number - 1]
        if confirm and isinstance(entry, Factor):
            raise UserError(f"{flag}: {number} is a factor. To apply one again, give --factor.")
        if in_force(entry) if confirm else entry.undone:
            raise UserError(
                f"{flag}: {number} is {'in use' if confirm else 'withdrawn'} already. See --list."
            )
