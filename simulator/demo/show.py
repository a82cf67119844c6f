"""Runs the demo from start to end."""

import asyncio
import shutil
import tomllib
from collections.abc import Coroutine
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiomqtt
import msgspec
from rich.console import Console
from rich.live import Live

from simulator import loop
from simulator.demo.board import Board
from simulator.demo.script import BUNDLES, PARTS, Operated, Part
from simulator.demo.servers import Daemon, free_address, running_broker
from simulator.encoders import build_encoder
from simulator.publisher import Publisher
from simulator.replay import replay
from softsensor.config.settings import Settings
from softsensor.domain.durations import SECOND
from softsensor.payloads.router import REPLAY
from softsensor.service import signals

_PLAIN_EVERY = 2  # seconds between tables, where the output is not a terminal


def show(length: int) -> None:
    with TemporaryDirectory(prefix="softsensor-demo-") as folder, suppress(asyncio.CancelledError):
        loop.run(_until_signalled(_show(Path(folder), length)))


async def _show(folder: Path, length: int) -> None:
    console = Console(highlight=False, markup=False)
    console.print("Starting a broker, the daemon and four synthetic plants. Ctrl-C ends the demo.")
    broker, web, config = free_address(), free_address(), folder / "plant.toml"
    shutil.copytree(BUNDLES, folder / "bundles")
    config.write_text(
        f'[mqtt]\nurl = "mqtt://{broker}"\nprotocol = "3.1.1"\n'
        f'[web]\nlisten = "{web}"\ntitle = "Demo: four synthetic plants"\n'
        + "\n".join(part.unit_toml() for part in PARTS),
        encoding="utf-8",
    )
    settings = Settings.model_validate(tomllib.loads(config.read_text("utf-8")))
    board = Board(settings.units)
    async with (
        running_broker(broker),
        Daemon(config, f"http://{web}/") as daemon,
        aiomqtt.Client(*settings.mqtt.address) as viewer,
    ):
        await viewer.subscribe([(topic, 0) for topic in _topics_shown(settings)])
        await daemon.wait_until_ready()
        console.print(f"Live page: http://{web}/   Broker: mqtt://{broker}\n")
        work = [asyncio.create_task(_play(part, length, settings)) for part in PARTS]
        work.append(asyncio.create_task(_watch(viewer, board, console)))
        try:
            await _display(board, console, daemon, work, length)
        finally:
            for task in work:
                task.cancel()
            await asyncio.wait(work)


async def _until_signalled(work: Coroutine[None, None, None]) -> None:
    task = asyncio.create_task(work)
    with signals.handled((*signals.STOP, "SIGHUP"), lambda: task.cancelling() or task.cancel()):
        await task


def _topics_shown(settings: Settings) -> list[str]:
    targets = {target for unit in settings.units.values() for target in unit.targets}
    kinds = [
        f"{kind}/#" for kind in ("estimate", "forecast", "outlook/1h", "advice", "hurst", "residual", "alarm")
    ]
    kinds += [f"average/1h/{target}" for target in targets]
    return [f"{REPLAY}{settings.mqtt.prefix}/+/{kind}" for kind in kinds]


async def _play(part: Part, length: int, settings: Settings) -> None:
    unit = settings.units[part.plant.name]
    scans = part.scans(length, unit.declared)
    encoder = build_encoder(unit.topics, None, REPLAY, (), per_tag=False)
    async with Publisher(settings.mqtt) as publisher:
        async for _ in replay(scans, encoder, publisher, part.speed, hurry_until=part.start):
            pass


async def _watch(viewer: aiomqtt.Client, board: Board, console: Console) -> None:
    operators = {part.plant.name: part.operator for part in PARTS if isinstance(part, Operated)}
    async for message in viewer.messages:
        unit, kind = message.topic.value.split("/")[2:4]
        record = msgspec.json.decode(message.payload)
        if kind == "advice":
            operators[unit].follow(record)
        event = board.take(unit, kind, record)
        if event and not console.is_terminal:
            console.print(event, soft_wrap=True)


async def _display(
    board: Board, console: Console, daemon: Daemon, work: list[asyncio.Task], length: int
) -> None:
    clock = asyncio.get_running_loop().time
    end = clock() + length / SECOND
    live = Live(board, console=console, auto_refresh=False) if console.is_terminal else None
    with live or nullcontext():
        while (left := end - clock()) > 0:
            await asyncio.sleep(min(left, 0.25 if live else _PLAIN_EVERY))
            daemon.check_alive()
            for task in work:
                if task.done():
                    task.result()
            if live:
                live.refresh()
            elif lines := board.lines():
                console.print("\n".join(lines), soft_wrap=True)
