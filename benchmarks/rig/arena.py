"""A fresh broker and database, one contestant, a publisher, and a client that notes when results arrive."""

import asyncio
import json
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

from benchmarks.peers.node_red import NodeRed
from benchmarks.rig import plant, usage
from benchmarks.rig.report import ROOT
from simulator.publisher import Message, Publisher
from softsensor.config.service import MqttSettings
from softsensor.domain.durations import parse_time
from tests.servers import Client, Daemon, InfluxDB, Mosquitto, Process, connections

_RESULTS = "softsensor/+/estimate/NOx", "means/NOx"


class _UsualScript(Process):
    def is_ready(self) -> bool:
        return "Subscribed" in self.log


class _PatientDaemon(Daemon):
    def wait_until(self, condition: Any, patience: float = 1200) -> Any:
        """A thousand units take a while to start."""
        return super().wait_until(condition, patience)


class Arena(ExitStack):
    def __init__(self, parent: Path) -> None:
        super().__init__()
        self.folder = Path(mkdtemp(dir=parent))
        self.config = self.folder / "plant.toml"
        self.arrivals: dict[int, list[float]] = {}  # by the time of the result, on the monotonic clock
        self._last: dict[str, Any] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.broker = stack.enter_context(Mosquitto(self.folder))
            self.influx = stack.enter_context(InfluxDB(self.folder))
            stack.enter_context(Client(self.broker, *_RESULTS)).paho.on_message = self._note
            self._run = stack.enter_context(asyncio.Runner()).run
            self._publisher = self._run(Publisher(MqttSettings(url=self.broker.url)).__aenter__())
            stack.push(lambda *failure: self._run(self._publisher.__aexit__(*failure)))
            self.push(stack.pop_all())
        return self

    def configure(self, units: str) -> None:
        self.config.write_text(connections(self.broker, self.influx) + units)

    def start_daemon(self, units: str | None = None) -> Daemon:
        self.configure(units or plant.unit_toml())
        return self._start(_PatientDaemon(self.config))

    def start_script(self) -> Process:
        command = [sys.executable, "-m", "benchmarks.peers.usual_live", plant.BUNDLE]
        command += [self.broker.port, self.influx.url]
        return self._start(_UsualScript(command, self.folder / "script.log", cwd=ROOT))

    def start_node_red(self, format: str = "a message a tag") -> NodeRed:
        node_red = self._start(NodeRed(self.folder, self.broker, format))
        time.sleep(1)  # it subscribes after the last line that it logs
        return node_red

    def cpu(self) -> float:
        return usage.cpu_seconds(self.contestant.process.pid)

    def megabytes(self) -> float:
        return usage.peak_megabytes(self.contestant.process.pid)

    def send(self, messages: Iterable[Message], pause: float = 0.001) -> None:
        async def publish() -> None:
            for message in messages:
                await self._publisher.send(message)
            await self._publisher.wait_until(time.monotonic() + pause)

        self._run(publish())

    def delay(self, scans: Sequence[Message], step: int, quiet: float) -> float:
        """From the last scan to the step's result. The others have `quiet` seconds before it."""
        self.send(scans[:-1], quiet)
        sent = time.monotonic()
        self.send(scans[-1:])
        return self.wait_for(step)[0] - sent

    def wait_for(self, step: int, count: int = 1) -> list[float]:
        """When the results of this step arrived."""
        self.contestant.wait_until(lambda: len(self.arrivals.get(step, ())) >= count)
        if self._last["value"] is None:
            raise RuntimeError(f"The contestant is not doing the work: {self._last}")
        return self.arrivals[step]

    def finish(self, step: int, count: int = 1) -> None:
        """Until all up to this step is published, and stored where the contestant stores."""
        self.wait_for(step, count)
        if isinstance(self.contestant, Daemon):
            self._poll(lambda: not any(q["records"] for q in self.contestant.status()["outbox"].values()))
        elif isinstance(self.contestant, _UsualScript):
            self._poll(lambda: self.influx.query(f"SELECT value FROM estimate WHERE time = {step}ms"))

    def _poll(self, condition: Any) -> None:
        """Slowly, as answering costs the contestant CPU time."""
        self.contestant.wait_until(lambda: time.sleep(0.2) or condition())

    def _start(self, contestant: Any) -> Any:
        self.contestant = self.enter_context(contestant)
        return contestant

    def _note(self, _: object, __: object, message: Any) -> None:
        arrived, self._last = time.monotonic(), json.loads(message.payload)
        step = self._last["time"]
        self.arrivals.setdefault(parse_time(step) if isinstance(step, str) else step, []).append(arrived)
