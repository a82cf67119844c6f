"""Node-RED with an MQTT input, a function node that keeps minute means, and an MQTT output."""

import json
import subprocess
from pathlib import Path

from tests.servers import Mosquitto, Process, free_port
from tests.tools import TOOLS

_HOME = TOOLS / "node-red"
_PACKAGE = _HOME / "node_modules" / "node-red"
_SPARKPLUG = _PACKAGE.with_name("sparkplug-payload")  # Eclipse Tahu's decoder
_PACKAGES = "node-red@4", "sparkplug-payload@1"
_MINUTE_MEANS = """
const sums = context.get("sums"), body = msg.payload, means = [];
function add(name, ts, value) {
  const end = Math.ceil(ts / 60000) * 60000;
  let own = sums.get(name);
  if (!own || own.end !== end) sums.set(name, (own = { end, total: 0, count: 0 }));
  own.total += value;
  own.count += 1;
  if (end - ts > 500) return;
  means.push({ topic: "means/" + name, payload: { time: end, value: own.total / own.count } });
}
%s
return means.length ? [means] : null;
"""
_READING = {
    "a message a tag": 'add(msg.topic.slice("plant/boiler/".length), body.ts, body.value);',
    "json": "for (const n in body.values) add(n, body.ts, body.values[n]);",
    "kepware": "for (const each of body.values) if (each.q) add(each.id, each.t, each.v);",
    "opcua": """for (const { Payload } of body.Messages) for (const n in Payload)
        if (!Payload[n].StatusCode) add(n, Date.parse(Payload[n].SourceTimestamp), Payload[n].Value);""",
    "neuron": "for (const n in body.values) add(n, body.timestamp, body.values[n]);",
    "telegraf": "for (const n in body.fields) add(n, body.timestamp, body.fields[n]);",
    "umh": 'for (const n in body) if (n !== "timestamp_ms") add(n, body.timestamp_ms, body[n]);',
    "paths": """for (const { Time, Values } of body.TagData) {
        const ts = Date.parse(Time); for (const n in Values) add(n, ts, Values[n]); }""",
    "siemens": """if (body.connections) context.set("names", new Map(
        body.connections[0].dataPoints[0].dataPointDefinitions.map(each => [each.id, each.name])));
        const names = context.get("names");
        for (const each of body.vals || [])
        if (each.qc >= 2) add(names.get(each.id), Date.parse(each.ts), each.val);""",
    "line-protocol": """const [, fields, time] = body.split(" "), ts = Math.round(time / 1e6);
        for (const field of fields.split(",")) {
        const [n, value] = field.split("="); add(n, ts, +value); }""",
    "sparkplug": """const { metrics } = global.get("sparkplug").decodePayload(body);
        if (msg.topic.includes("BIRTH"))
        context.set("names", new Map(metrics.map(m => [Number(m.alias), m.name])));
        const names = context.get("names");
        for (const m of metrics) add(names.get(Number(m.alias)), Number(m.timestamp), m.value);""",
}
_FILTERS = {"siemens": "ie/#", "sparkplug": "spBv1.0/#"}
_DATATYPES = {"line-protocol": "utf8", "sparkplug": "buffer"}


class NodeRed(Process):
    """Without its editor, telemetry and update checks."""

    def __init__(self, folder: Path, broker: Mosquitto, format: str) -> None:
        if not _SPARKPLUG.exists():
            quiet = "--no-package-lock", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"
            subprocess.run(["npm", "install", "--prefix", _HOME, *quiet, *_PACKAGES], check=True)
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
        script = f"module.exports = {json.dumps(settings)};"
        if format == "sparkplug":
            decoder = f'require({json.dumps(str(_SPARKPLUG))}).get("spBv1.0")'
            script += f"module.exports.functionGlobalContext = {{ sparkplug: {decoder} }};"
        (folder / "settings.js").write_text(script)
        (folder / "flows.json").write_text(json.dumps(_flow(broker.port, format)))
        command = ["node", _PACKAGE / "red.js", "--userDir", folder, "--settings", folder / "settings.js"]
        super().__init__(command, folder / "node-red.log")

    def is_ready(self) -> bool:
        return "Connected to broker" in self.log


def _flow(port: int, format: str) -> list[dict[str, object]]:
    mqtt = {"z": "tab", "broker": "broker", "qos": "1"}
    code = {
        "func": _MINUTE_MEANS % _READING[format],
        "initialize": 'context.set("sums", new Map());',
        "outputs": 1,
    }
    source = {"topic": _FILTERS.get(format, "plant/#"), "datatype": _DATATYPES.get(format, "json")}
    return [
        {"id": "tab", "type": "tab"},
        {"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": port, "protocolVersion": 4},
        {"id": "in", "type": "mqtt in", "wires": [["means"]], **source, **mqtt},
        {"id": "means", "type": "function", "z": "tab", "wires": [["out"]], **code},
        {"id": "out", "type": "mqtt out", "wires": [], **mqtt},
    ]
