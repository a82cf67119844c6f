import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from softsensor.cli.options import Config, OneUnit, account, time_option
from softsensor.domain.durations import format_time
from softsensor.domain.errors import UserError, did_you_mean

if TYPE_CHECKING:
    from softsensor.config.settings import Settings
    from softsensor.config.unit import UnitSettings
    from softsensor.domain.marks import Mark, Signature
    from softsensor.service.commands import Answer

_LONGEST_REASON = 1000


class Verdict(StrEnum):
    invalid = "invalid"
    valid = "valid"


def mark(
    config: Config,
    target: Annotated[str | None, Option(metavar="NAME", help="The gas whose readings are meant.")] = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Their first stamp.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="The first stamp that is not meant.")] = None,
    verdict: Annotated[Verdict | None, Option("--as", case_sensitive=False, help="What they are.")] = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why. It is kept with your name.")] = None,
    show: Annotated[bool, Option("--list", help="List the marks.")] = False,
    undo: Annotated[int | None, Option(metavar="ID", help="Take this mark back.")] = None,
    unit_name: OneUnit = None,
) -> None:
    """Declare a stretch of readings invalid or valid, and revise all that rests on them.

    It works whether or not the daemon runs. Times without an offset are in the unit's timezone.

    Example: softsensor mark plant.toml --target NOx --from 2025-03-14T09:00 --until 2025-03-14T09:20 --as invalid --reason "calibration"
    """  # noqa: E501
    from msgspec.structs import replace

    from softsensor.config.settings import load_settings
    from softsensor.domain.marks import Mark
    from softsensor.service.units.marks import read_marks

    settings = load_settings(config)
    new = {"--target": target, "--from": start, "--until": until, "--as": verdict}
    if show + (undo is not None) + any(new.values()) > 1:
        raise UserError("Give one of --list, --undo and a new mark at a time.")
    signature = signed(reason)
    if show:
        return _list(
            [own for own in read_marks(settings.state_dir) if own.unit == unit_name or not unit_name]
        )
    if undo is not None:
        old = {own.id: own for own in read_marks(settings.state_dir)}.get(undo)
        if old is None or old.undone:
            raise UserError(
                f"--undo: mark {undo} {'is undone already' if old else 'does not exist'}. See --list."
            )
        return _give(replace(old, undone=signature), settings)
    if missing := [flag for flag, value in (new | {"--reason": signature.reason}).items() if not value]:
        raise UserError(f"A mark needs {', '.join(missing)}. To see the marks, give --list.")
    name, unit = settings.pick_one(unit_name)
    target = check_target(target, name, unit)
    first, stop = (
        time_option("--from", start, unit.timezone) or 0,
        time_option("--until", until, unit.timezone) or 0,
    )
    if stop <= first:
        raise UserError(f"--until: {until} is not after --from {start}. Give a later time.")
    return _give(Mark(name, target, first, stop, verdict is Verdict.valid, signature), settings)


def signed(reason: str | None) -> "Signature":
    from softsensor.domain.marks import Signature
    from softsensor.service import clock

    if len(reason := (reason or "").strip()) > _LONGEST_REASON:
        raise UserError(f"--reason: it has over {_LONGEST_REASON} characters. Shorten it.")
    return Signature(account(), clock.now(), reason)


def check_target(target: str | None, name: str, unit: "UnitSettings") -> str:
    if target is None or target not in unit.targets:
        hint = did_you_mean(str(target), unit.targets) or f" Its targets are {', '.join(unit.targets)}."
        raise UserError(f"--target: {name} has no target {target!r}.{hint}")
    return target


def marked_unit(settings: "Settings", name: str | None) -> tuple[str, "UnitSettings"]:
    """For the commands that work on history: with its marks, lab results and factors."""
    from softsensor.domain.marks import Mark
    from softsensor.domain.references import Factor, Reference, in_force
    from softsensor.service.units.marks import read_facts

    name, unit = settings.pick_one(name)
    try:
        facts = [*filter(in_force, read_facts(settings.state_dir, name))]
    except (UserError, PermissionError) as error:
        note = "any marks and lab results are left out, as the daemon's state cannot be read"
        print(f"Note: {note}. {error}", file=sys.stderr)
        return name, unit
    kinds = (Mark, "mark", "mark"), (Reference, "lab result", "reference"), (Factor, "factor", "reference")
    for kind, noun, command in kinds:
        if count := sum(isinstance(own, kind) for own in facts):
            print(
                f"Note: {count} {noun}(s) apply. `softsensor {command} --list` shows them.", file=sys.stderr
            )
    return name, unit.with_marks(facts)


def _give(mark: "Mark", settings: "Settings") -> None:
    from softsensor.service.commands import give
    from softsensor.service.logs import configure_logging

    configure_logging()
    print("Working the stretch out again. That takes longer the older it is.", file=sys.stderr)
    answer = give(mark, settings)
    verdict = "no longer marked" if mark.undone else "valid" if mark.valid else "invalid"
    span = f"from {format_time(mark.start)} until {format_time(mark.until)}"
    print(f"Mark {answer.id}: {mark.unit}'s {mark.target} is {verdict} {span}.")
    print_revised(answer, mark.start)


def print_revised(answer: "Answer", since: int) -> None:
    print(f"{answer.revised} average(s) revised.")
    if answer.reach is not None and since <= answer.reach:
        print(
            f"The unit's history begins after {format_time(answer.reach)}, so no earlier result is revised."
        )
    if answer.revised and not answer.daemon_runs:
        print("They go to MQTT and InfluxDB when the daemon starts.")


def _list(marks: list["Mark"]) -> None:
    """In lines, as a table would cut the reasons to the terminal's width."""
    for own in marks:
        span = f"from {format_time(own.start)} until {format_time(own.until)}"
        print(
            own.id, own.unit, own.target, "valid" if own.valid else "invalid", span, own.made.reason, sep="  "
        )
        for done, by in (("marked", own.made), ("undone", own.undone)):
            if by:
                why = f": {by.reason}" if by is own.undone and by.reason else ""
                print(f"    {done} by {by.who} at {format_time(by.time // 1000 * 1000)}{why}")
    if not marks:
        print("There are no marks.")
