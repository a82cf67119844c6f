from collections.abc import Callable
from functools import partial
from typing import Annotated

from typer import Option

from softsensor.cli.options import Config, Units, duration_option
from softsensor.domain.durations import format_duration, format_time
from softsensor.domain.errors import UserError


def check(
    config: Config,
    listen: Annotated[
        str | None, Option(metavar="DURATION", help="Also listen this long, and show what arrives.")
    ] = None,
    replay: Annotated[bool, Option("--replay", help="Listen under replay/.")] = False,
    notify: Annotated[
        list[str] | None, Option(metavar="CHANNEL", help="Send a test message there; may be repeated.")
    ] = None,
    unit: Units = None,
) -> None:
    """Check the configuration, bundles, broker, database and channels. A running daemon is not disturbed.

    Example: softsensor check plant.toml --listen 60s
    """
    import asyncio

    from softsensor.cli.heard import show_traffic
    from softsensor.cli.model_in_use import model_in_use
    from softsensor.config.settings import load_settings
    from softsensor.payloads.census import Census
    from softsensor.service.checks import Traffic, check_broker, check_database
    from softsensor.service.notifications import delivery, wording
    from softsensor.service.outputs.check import check_outputs
    from softsensor.service.units.recipe import Recipe

    length = 0 if listen is None else duration_option("--listen", listen)
    settings = load_settings(config)
    units = settings.pick(unit)
    settings.web.read_password()
    tested = settings.channels(notify or ())
    censuses = {name: Census(plant) for name, plant in units.items()}
    traffic, problems = Traffic(censuses), []

    def attempt(what: str, action: Callable[[], str]) -> None:
        try:
            print(f"ok      {what}: {action()}", flush=True)
        except UserError as error:
            print(f"FAILED  {what}", flush=True)
            problems.append(f"{what}: {error}")

    def load_bundle(name: str) -> str:
        if not (bundle := Recipe.load(units[name]).with_bundle(model_in_use(settings, name)).bundle):
            return "no bundle, so averages and Hurst values only"
        manifest = bundle.manifest
        censuses[name] = Census(units[name], manifest.inputs)
        return f"bundle {manifest.id}, trained until {format_time(manifest.trained_until)}"

    def try_channel(name: str) -> str:
        delivery.check_url(name, settings.notify[name])
        if name not in tested:
            return f"its URL is understood. `--notify {name}` sends a test message"
        asyncio.run(delivery.deliver(name, tested[name], wording.trial(name, settings)))
        return "a test message was accepted"

    def try_broker() -> str:
        return "\nwarning broker: ".join(asyncio.run(check_broker(settings, units, replay, length, traffic)))

    print(f"ok      configuration: {config}")
    for name in units:
        attempt(f"unit {name}", partial(load_bundle, name))
    if influx := settings.influxdb:
        attempt("database", lambda: asyncio.run(check_database(influx)))
    for name in settings.notify:
        attempt(f"channel {name}", partial(try_channel, name))
    if length:
        print(f"        listening for {format_duration(length)}", flush=True)
    before = len(problems)
    attempt("broker", try_broker)
    if length and (traffic.messages or len(problems) == before):
        problems += show_traffic(traffic)
    outputs = {f"{name}.{own}": each for name, plant in units.items() for own, each in plant.outputs.items()}
    if outputs and not replay:
        attempt("outputs", lambda: asyncio.run(check_outputs(settings.mqtt, outputs)))
    if problems:
        raise UserError("\n       ".join(problems))
