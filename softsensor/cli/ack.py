from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from softsensor.cli.options import Config, OneUnit, account, duration_option, time_option
from softsensor.domain.durations import DAY, format_time, to_datetime, to_time
from softsensor.domain.errors import UserError, did_you_mean

if TYPE_CHECKING:
    from softsensor.config.settings import Settings
    from softsensor.domain.records import Acknowledgement, Alarm
    from softsensor.service.units.handling import Ack, Handled

    Boards = dict[str, tuple[dict[str, Alarm], Handled]]


def ack(
    config: Config,
    alarm: Annotated[str | None, Argument(metavar="ALARM", help="Its name. Without one, list them.")] = None,
    note: Annotated[str, Option(metavar="TEXT", help="What you found or did. It is kept.")] = "",
    shelve: Annotated[
        str | None, Option(metavar="DURATION", help="Tell nobody of it for this long. 0s ends that.")
    ] = None,
    at: Annotated[
        str | None,
        Option(metavar="TIME", help="Only add the note, to the exceedance or outage of this time."),
    ] = None,
    by: Annotated[str, Option(metavar="NAME", help="Your name, where the account is shared.")] = "",
    unit_name: OneUnit = None,
) -> None:
    """Acknowledge an alarm, or shelve it for a time. It works whether or not the daemon runs.

    Example: softsensor ack plant.toml analyser/NOx --note "filter is being changed" --shelve 8h
    """
    from softsensor.config.settings import load_settings
    from softsensor.domain.marks import Signature
    from softsensor.service import clock
    from softsensor.service.commands import give
    from softsensor.service.logs import configure_logging
    from softsensor.service.units.alarms import read_alarms
    from softsensor.service.units.handling import Ack

    settings = load_settings(config)
    length = None if shelve is None else duration_option("--shelve", shelve)
    boards = read_alarms(settings.state_dir, settings.pick([unit_name] if unit_name else None))
    if alarm is None:
        if note or by or at or shelve is not None:
            raise UserError("Name the alarm. `softsensor ack CONFIG` alone lists them.")
        return _list(boards)
    by, note = " ".join(by.split()), " ".join(note.split())
    who = f"{by} ({account()})" if by else account()
    made = Signature(who, clock.now(), note)
    if at is None:
        order, event = Ack(_unit_of(alarm, boards), alarm, made, length), ""
    elif not note or shelve is not None:
        raise UserError("--at only adds a note. Give --note with it, and no --shelve.")
    else:
        name, unit = settings.pick_one(unit_name)
        order = Ack(name, alarm, made, about=to_datetime(time_option("--at", at, unit.timezone) or 0))
        event = f" of {_explained(order, settings)}"
    configure_logging()
    return print(f"{order.unit}'s {alarm}{event}: {_told(give(order, settings).acknowledgement)}")


def _explained(order: "Ack", settings: "Settings") -> str:
    from softsensor.domain.records import moment_of
    from softsensor.reporting.core.notes import explained_by
    from softsensor.reporting.sources import from_state
    from softsensor.reporting.wording import stretch

    note = order.as_note()
    time, unit = to_time(moment_of(note)), settings.units[order.unit]
    if 0 < time < order.made.time:
        facts = from_state(settings.state_dir, order.unit, unit, time, time + 2 * DAY)
        if events := explained_by(note, facts):
            return stretch(events[0].start, events[0].end)
    raise UserError(
        f"--at: {order.unit} has no exceedance or outage under {order.alarm!r} at that time. Take the time "
        "from `softsensor report`, and name limit_exceeded_PERIOD/GAS, analyser/GAS or silence."
    )


def _unit_of(alarm: str, boards: "Boards") -> str:
    having = [name for name, (active, own) in boards.items() if alarm in active or alarm in own.shelved]
    if len(boards) == 1 or len(having) == 1:
        return next(iter(having or boards))
    if having:
        raise UserError(f"The units {', '.join(having)} have {alarm}. Pick one with --unit.")
    hint = did_you_mean(alarm, [name for active, _ in boards.values() for name in active])
    raise UserError(f"No unit has an active alarm {alarm!r}.{hint or ' To shelve it, give --unit.'}")


def _list(boards: "Boards") -> None:
    for unit, (active, handled) in boards.items():
        for name in sorted(active.keys() | handled.shelved.keys()):
            if alarm := active.get(name):
                print(unit, name, alarm.severity, f"since {_time(alarm.time)}", alarm.message, sep="  ")
            else:
                print(unit, name, "not active", sep="  ")
            print(f"    {_told(handled.of(name))}")
    if not any(active or handled.shelved for active, handled in boards.values()):
        print("There are no alarms.")


def _told(done: "Acknowledgement | None") -> str:
    if done is None:
        return "not acknowledged"
    until = f" until {_time(done.until)}" if done.until else ""
    return f"{done.action}{until} by {done.who} at {_time(done.time)}{done.note and ': '}{done.note}"


def _time(moment: datetime) -> str:
    return format_time(to_time(moment.replace(microsecond=0)))
