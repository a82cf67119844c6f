"""Publishing at QoS 1, in order, faster than a daemon can take it.

paho connects, logs in and keeps the connection alive. The messages bypass it and are written in bursts,
since paho's own `publish` costs more for each of them than the daemon spends on it.
"""

import time
from typing import Any, NamedTuple, Self

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv311
from paho.mqtt.reasoncodes import ReasonCode

from softsensor.config.service import MqttSettings
from softsensor.domain.errors import UserError
from softsensor.service.framing import publish_packet

PATIENCE = 60  # seconds for which a lost or silent broker is waited for
_BURST_MESSAGES = 2000
_BURST_BYTES = 1 << 20
_PUBACK = 0x40


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


class Publisher:
    def __init__(self, settings: MqttSettings) -> None:
        self.sent = 0  # and acknowledged
        self._settings = settings
        self._burst = bytearray()
        self._count = 0
        self._answer: ReasonCode | None = None
        self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv311)
        self._client.on_connect = lambda _client, _data, _flags, reason, _: setattr(self, "_answer", reason)
        self._client.username_pw_set(settings.username, settings.read_password())
        if settings.secure:
            self._client.tls_set_context(settings.tls())

    def __enter__(self) -> Self:
        try:
            self._connect()
        except OSError as error:
            raise UserError(
                f"The broker at {self._settings.url} cannot be reached: {error}. Start it, or mend mqtt.url."
            ) from None
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self._flush()
        self._client.disconnect()

    def send(self, message: Message) -> None:
        self._count += 1
        self._burst += publish_packet(*message, self._count, version5=False)
        if self._count >= _BURST_MESSAGES or len(self._burst) >= _BURST_BYTES:
            self._flush()

    def wait_until(self, moment: float) -> None:
        """Sends what is held, and idles until `moment` on the monotonic clock."""
        while (left := moment - time.monotonic()) > 0:
            if self._count:
                self._flush()
            elif self._client.loop(min(left, 1)):  # lost; the next burst connects again
                time.sleep(min(left, 1))

    def _connect(self) -> None:
        self._answer = None
        self._client.connect(*self._settings.address)
        deadline = time.monotonic() + PATIENCE
        while self._answer is None:
            if (self._client.loop(1) or time.monotonic() > deadline) and self._answer is None:
                raise ConnectionError("it does not answer as an MQTT broker")
        if self._answer.is_failure:
            raise UserError(
                f"The broker at {self._settings.url} refused the replay: {self._answer}. "
                "Check username and password under [mqtt]."
            )

    def _flush(self) -> None:
        """After a lost connection the whole burst goes again, which QoS 1 allows."""
        deadline, lost = time.monotonic() + PATIENCE, False
        while self._count:
            try:
                if lost:
                    self._connect()
                self._exchange()
            except OSError as error:
                if time.monotonic() > deadline:
                    raise UserError(
                        f"The broker at {self._settings.url} has taken nothing for {PATIENCE} s ({error}), "
                        f"after {self.sent:,} messages. Check its log, and go on with --from."
                    ) from None
                lost = True
                time.sleep(0.2)

    def _exchange(self) -> None:
        connection: Any = self._client.socket()
        if connection is None:
            raise ConnectionError("the connection is lost")
        connection.settimeout(PATIENCE)
        connection.sendall(self._burst)
        answers, waiting = bytearray(), self._count
        while waiting:
            received = connection.recv(1 << 16)
            if not received:
                raise ConnectionError("it closed the connection")
            answers += received
            while len(answers) >= 2 and len(answers) >= 2 + answers[1]:
                waiting -= answers[0] == _PUBACK
                del answers[: 2 + answers[1]]
        connection.setblocking(False)
        self.sent += self._count
        self._burst.clear()
        self._count = 0
