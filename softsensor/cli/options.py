"""Arguments that several commands share."""

import getpass
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softsensor.domain.durations import parse_duration, parse_time
from softsensor.domain.errors import UserError

Config = Annotated[Path, Argument(metavar="CONFIG", help="The TOML configuration.")]
HistoryFiles = Annotated[list[Path], Argument(metavar="HISTORY...", help="History files, joined on time.")]
OneUnit = Annotated[str | None, Option("--unit", metavar="NAME", help="The unit, where there are several.")]
Units = Annotated[list[str] | None, Option("--unit", metavar="NAME", help="Only this unit; may be repeated.")]
BundlePath = Annotated[Path | None, Option("--bundle", help="This bundle instead of the configured one.")]
From = Annotated[str | None, Option("--from", metavar="TIME", help="Start at this time.")]
Until = Annotated[str | None, Option("--until", metavar="TIME", help="Stop before this time.")]


def account() -> str:
    """Who gives the command."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError, ImportError):  # in a container or a Windows service, it may have no name
        return "unknown"


def time_option(flag: str, text: str | None, timezone: str) -> int | None:
    try:
        return None if text is None else parse_time(text, timezone)
    except ValueError as error:
        raise UserError(f"{flag}: {error}.") from None


def span_options(start: str | None, until: str | None, timezone: str) -> tuple[int | None, int | None]:
    first, stop = time_option("--from", start, timezone), time_option("--until", until, timezone)
    if first is not None and stop is not None and stop <= first:
        raise UserError(f"--until: {until} is not after --from {start}. Give a later time.")
    return first, stop


def duration_option(flag: str, text: str) -> int:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise UserError(f"{flag}: {error}.") from None
