"""Real servers on free loopback ports, the daemon as a user starts it, and a client that watches.

Each is a context manager:

    with Mosquitto(tmp_path) as broker, Client(broker, "softsensor/#") as client:
        config.write_text(connections(broker) + '[units.line1] ...')
        with Daemon(config) as daemon:
            client.publish("plant/line1/NOx", {"ts": 1780000000000, "value": 142.6})
            wait_until(lambda: client.records("softsensor/line1/average/#"))
"""

import getpass
import json
import os
import signal
import socket
import subprocess
import time
import uuid
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.commands import BIN
from tests.tools import tool

PATIENCE = 120  # seconds; generous, as tests share a loaded machine


def wait_until(condition, patience=PATIENCE, explain=lambda: ""):
    """The condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {patience} s\n{explain()}"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url, data=None):
    """Status and text; status 0 while nothing listens."""
    try:
        with build_opener(ProxyHandler({})).open(url, data, timeout=PATIENCE) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def connections(broker, influx=None):
    """The tables of a configuration that point at these servers."""
    text = f'[mqtt]\nurl = "{broker.url}"\n'
    if influx:
        text += f'[influxdb]\nurl = "{influx.url}"\napi = "v1"\nbucket = "{influx.database}"\n'
    return text


class Process:
    """A program that can be stopped, killed, frozen and started again. Its output goes to one file."""

    def __init__(self, command, log_path, **options):
        self.command, self.log_path, self.options = [str(part) for part in command], log_path, options
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def is_ready(self):
        raise NotImplementedError

    def start(self, wait=True):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        if wait:
            self.wait_until(self.is_ready)
        return self

    def wait_until(self, condition, patience=PATIENCE):
        """Fails at once, with the log, if the program ends first."""

        def checked():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"ended with status {self.process.returncode}\n{self.log[-4000:]}"
            return value

        return wait_until(checked, patience, lambda: self.log[-4000:])

    def send(self, number):
        self.process.send_signal(number)

    def stop(self):
        """SIGTERM; the exit status."""
        self.send(signal.SIGTERM)
        return self.process.wait(PATIENCE)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Mosquitto(Process):
    """`settings` are further lines of its configuration; later lines win."""

    def __init__(self, folder, settings=""):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.folder = folder / f"mosquitto-{self.port}"
        self.folder.mkdir(parents=True)
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {self.folder}/\n"
            "max_queued_messages 5000000\nmax_inflight_messages 1000\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n{settings}\n"
        )
        super().__init__([tool("mosquitto"), "-c", config], self.folder / "log")

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class InfluxDB(Process):
    """InfluxDB 1.x with one database."""

    def __init__(self, folder, database="emissions"):
        self.port, self.database = free_port(), database
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = folder / f"influxdb-{self.port}"
        self.folder.mkdir(parents=True)
        config = self.folder / "influxdb.conf"
        config.write_text(
            f'bind-address = "127.0.0.1:{free_port()}"\n'
            "reporting-disabled = true\nreporting-enabled = false\n"
            f'[meta]\ndir = "{self.folder}/meta"\n'
            f'[data]\ndir = "{self.folder}/data"\nwal-dir = "{self.folder}/wal"\nquery-log-enabled = false\n'
            f'[http]\nbind-address = "127.0.0.1:{self.port}"\nlog-enabled = false\n'
            "[monitor]\nstore-enabled = false\n"
        )
        super().__init__([tool("influxd"), "-config", config], self.folder / "log")

    def is_ready(self):
        # One shard for all time: the default, one a week, makes a replay of years crawl.
        create = urlencode({"q": f'CREATE DATABASE "{self.database}" WITH SHARD DURATION 520w'})
        return fetch(f"{self.url}/query", create.encode())[0] == 200

    def query(self, statement):
        """Rows as dictionaries, with times in milliseconds."""
        form = urlencode({"q": statement, "db": self.database, "epoch": "ms"})
        status, text = fetch(f"{self.url}/query", form.encode())
        assert status == 200, text
        result = json.loads(text)["results"][0]
        assert "error" not in result, result
        return [
            series.get("tags", {}) | dict(zip(series["columns"], row, strict=True))
            for series in result.get("series", [])
            for row in series.get("values", [])
        ]


class Daemon(Process):
    """`softsensor run CONFIG ARGUMENTS`, with its web pages on a free port."""

    def __init__(self, config, *arguments, env=None, launcher=(BIN / "softsensor",), **options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        env = os.environ | {"SOFTSENSOR_WEB__LISTEN": f"127.0.0.1:{self.port}"} | (env or {})
        log_path = config.with_name(f"daemon-{self.port}.log")
        super().__init__([*launcher, "run", config, *arguments], log_path, env=env, **options)

    def get(self, path):
        return fetch(self.url + path)

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def status(self):
        """Its counters and queues."""
        return json.loads(self.wait_until(lambda: self.get("/status")[1]))

    def events(self, containing=""):
        """The log's entries whose event contains these words."""
        entries = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [entry for entry in entries if containing in entry["event"]]


class Client:
    """Publishes at QoS 1 and keeps what arrives on `filters`, also across a restart of the broker."""

    def __init__(self, broker, *filters, prepare=lambda client: None, version5=True):
        self.broker, self.filters, self.messages = broker, filters, []
        protocol = mqtt.MQTTv5 if version5 else mqtt.MQTTv311
        self.paho = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, uuid.uuid4().hex, protocol=protocol)
        self.paho.reconnect_delay_set(0.1, 0.1)
        self.paho.on_connect = self._subscribe
        self.paho.on_subscribe = lambda *_: setattr(self, "_ready", True)
        self.paho.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload))
        self._ready, self._connections, self._connections_seen = False, 0, 1
        prepare(self.paho)

    def _subscribe(self, paho, _, flags, *__):
        self._connections += 1
        if self.filters and not flags.session_present:
            paho.subscribe([(topic_filter, 1) for topic_filter in self.filters])
        else:
            self._ready = True

    def __enter__(self):
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval = 3600
        session.ReceiveMaximum = 1000
        options = {"clean_start": False, "properties": session} if self.paho.protocol == mqtt.MQTTv5 else {}
        self.paho.connect("127.0.0.1", self.broker.port, **options)
        self.paho.loop_start()
        wait_until(lambda: self._ready)
        return self

    def __exit__(self, *_):
        self.paho.disconnect()
        self.paho.loop_stop()

    def wait_for_new_connection(self):
        """After a restart of the broker."""
        self._connections_seen += 1
        wait_until(lambda: self._connections >= self._connections_seen)

    def publish(self, topic, payload, retain=False):
        self.publish_all([(topic, payload)], retain)

    def publish_all(self, messages, retain=False):
        """Returns once the broker has them all. A payload other than bytes or text is sent as JSON."""
        wait_until(self.paho.is_connected)
        receipt = None
        for count, (topic, payload) in enumerate(messages, 1):
            body = payload if isinstance(payload, bytes | str) else json.dumps(payload)
            receipt = self.paho.publish(topic, body, qos=1, retain=retain)
            if count % 500 == 0:
                receipt.wait_for_publish(PATIENCE)
        if receipt:
            receipt.wait_for_publish(PATIENCE)
            assert receipt.is_published()

    def records(self, topic_filter="#"):
        """The JSON payloads received so far on topics that match."""
        messages = list(self.messages)
        topics = {topic for topic in dict(messages) if mqtt.topic_matches_sub(topic_filter, topic)}
        return [json.loads(body) for topic, body in messages if topic in topics and body.startswith(b"{")]
