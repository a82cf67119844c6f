"""The compose file's broker, daemon and replay, from its own commands and files but without containers."""

import getpass
import json
import os
import socket
from contextlib import ExitStack
from pathlib import Path

from simulator.demo.script import BUNDLES
from tests.commands import BIN
from tests.deploy.files import DEPLOY, moved
from tests.servers import Daemon, InfluxDB, Process, free_port
from tests.tools import tool

PLAIN = "synthetic-boiler"


class Service(Process):
    def __init__(self, service, places, folder, port):
        *shell, script = (service.get("entrypoint") or []) + service["command"]
        script = moved(script.replace("$$", "$"), places)
        path = os.pathsep.join([str(BIN), str(Path(tool("mosquitto")).parent), os.environ["PATH"]])
        env = os.environ | service["environment"] | {"PATH": path}
        super().__init__([*shell, script], folder / f"{free_port()}.log", env=env)
        self.port = port

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Stack(ExitStack):
    """`twins` names further units that hear the same replay, and `fault` is added to its own."""

    def start(self, services, folder, twins, fault):
        self.influx, self.broker_port = self.enter_context(InfluxDB(folder)), free_port()
        places = {
            "/tmp/": f"{folder}/",
            "/mosquitto/config/conf.d": DEPLOY / "mosquitto",
            "/mosquitto/config": folder,
            "/mosquitto/data": folder,
            "/etc/softsensor/plant.toml": folder / "plant.toml",
            "1883 0.0.0.0": f"{self.broker_port} 127.0.0.1",
            "mosquitto:1883": f"127.0.0.1:{self.broker_port}",
            'http://influxdb:8086"': f'{self.influx.url}"\napi = "v1"',
            "bundles/": f"{BUNDLES}/",
            "--speed max": f'--speed max --fault "{fault}"',
        }
        broker, plant = (
            moved((DEPLOY / "compose" / name).read_text(), places)
            for name in ("mosquitto.conf", "plant.toml")
        )
        (folder / "mosquitto.conf").write_text(f"user {getpass.getuser()}\n{broker}")
        (folder / "plant.toml").write_text(plant)
        tables = plant[plant.index("[units.") :]
        copies = [tables.replace(f"units.{PLAIN}", f"units.{json.dumps(name)}") for name in twins]
        (config := folder / "twins.toml").write_text("\n".join([plant, *copies]))
        self.enter_context(Service(services["mosquitto"], places, folder, self.broker_port))
        self.daemon = self.enter_context(Daemon(config, env=services["daemon"]["environment"]))
        self.replay = self.enter_context(Service(services["replay"], places, folder, self.broker_port))
        return self
