"""`softsensor-sim generate`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softsensor.domain.durations import SECOND, format_duration, parse_duration
from softsensor.domain.errors import UserError, did_you_mean

MAX_DAYS = 1100
_LARGE = 500e6  # bytes


def generate(
    name: Annotated[str, Argument(metavar="PLANT", help="incinerator, boiler, coal-plant or scr.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for history.csv and plant.toml.")],
    days: Annotated[float | None, Option(metavar="N", help="Default: enough to train on.")] = None,
    cadence: Annotated[
        str | None, Option(metavar="DURATION", help="Time between rows. Default: the plant's own.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Another seed gives another history of the same plant.")] = 0,
) -> None:
    """Write a synthetic plant's history, and a configuration that trains on it.

    Example: softsensor-sim generate boiler --out boiler
    """
    from rich.console import Console
    from rich.progress import Progress

    from simulator.plants import PLANTS
    from simulator.plants.files import CONFIG, HISTORY, expected_size, write_plant

    if name not in PLANTS:
        hint = did_you_mean(name, PLANTS) or f" The plants are {', '.join(PLANTS)}."
        raise UserError(f"There is no synthetic plant {name!r}.{hint}")
    if days is not None and not 0.001 <= days <= MAX_DAYS:
        raise UserError(f"--days: {days:g} is out of range. Give a number from 0.001 to {MAX_DAYS}.")
    plant = PLANTS[name]
    run = plant.run(days or plant.days, seed, _cadence(cadence) if cadence else None)
    console = Console(stderr=True)
    if (size := expected_size(run)) > _LARGE:
        console.print(
            f"This takes about {size / 1e9:.1f} GB. With --cadence 1m it is far less.", soft_wrap=True
        )
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Generating", total=run.rows)
        write_plant(plant, run, out, lambda rows: bar.advance(task, rows))
    print(
        f"Wrote {days or plant.days:g} days of the synthetic {name}, "
        f"a row every {format_duration(run.cadence)} ({(out / HISTORY).stat().st_size / 1e6:,.1f} MB). "
        f"Next:\n  softsensor train {shlex.join([str(out / CONFIG), str(out / HISTORY)])}"
    )


def _cadence(text: str) -> int:
    try:
        cadence = parse_duration(text)
    except ValueError as error:
        raise UserError(f"--cadence: {error}.") from None
    if cadence < SECOND or cadence % SECOND:
        raise UserError(f"--cadence: {text!r} cannot be written. Use whole seconds, such as 10s or 1m.")
    return cadence
