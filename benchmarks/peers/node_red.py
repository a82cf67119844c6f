"""Node-RED with an MQTT input, a function node that keeps minute means, and an MQTT output."""

import json
import subprocess
from pathlib import Path

from tests.servers import Mosquitto, Process, free_port
from tests.tools import TOOLS

_HOME = TOOLS / "node-red"
_PACKAGE = _HOME / "node_modules" / "node-red"
_MINUTE_MEANS = """
const { ts, value } = msg.payload;
const sums = context.get("sums"), end = Math.ceil(ts / 60000) * 60000;
let own = sums.get(msg.topic);
if (!own || own.end !== end) sums.set(msg.topic, (own = { end, total: 0, count: 0 }));
own.total += value;
own.count += 1;
if (ts !== end) return null;
return { topic: "means/" + msg.topic, payload: { time: end, value: own.total / own.count } };
"""


class NodeRed(Process):
    """Without its editor, telemetry and update checks."""

    def __init__(self, folder: Path, broker: Mosquitto) -> None:
        if not _PACKAGE.exists():
            quiet = "--no-package-lock", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"
            subprocess.run(["npm", "install", "--prefix", _HOME, *quiet, "node-red@4"], check=True)
        self.name = f"Node-RED {json.loads((_PACKAGE / 'package.json').read_text())['version']}"
        settings = {
            "uiHost": "127.0.0.1",
            "uiPort": free_port(),
            "httpAdminRoot": False,
            "httpNodeRoot": False,
            "credentialSecret": False,
            "flowFile": "flows.json",
            "telemetry": {"enabled": False, "updateNotification": False},
            "externalModules": {"autoInstall": False, "palette": {"allowInstall": False}},
        }
        (folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
        (folder / "flows.json").write_text(json.dumps(_flow(broker.port)))
        command = ["node", _PACKAGE / "red.js", "--userDir", folder, "--settings", folder / "settings.js"]
        super().__init__(command, folder / "node-red.log")

    def is_ready(self) -> bool:
        return "Connected to broker" in self.log


def _flow(port: int) -> list[dict[str, object]]:
    mqtt = {"z": "tab", "broker": "broker", "qos": "1"}
    code = {"func": _MINUTE_MEANS, "initialize": 'context.set("sums", new Map());', "outputs": 1}
    return [
        {"id": "tab", "type": "tab"},
        {"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": port, "protocolVersion": 4},
        {"id": "in", "type": "mqtt in", "topic": "plant/#", "datatype": "json", "wires": [["means"]], **mqtt},
        {"id": "means", "type": "function", "z": "tab", "wires": [["out"]], **code},
        {"id": "out", "type": "mqtt out", "wires": [], **mqtt},
    ]
