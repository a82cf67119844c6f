"""Publishing at QoS 1, in order, as fast as the broker acknowledges."""

import time
from typing import Any, NamedTuple, Self

from paho.mqtt.client import CallbackAPIVersion, Client
from paho.mqtt.reasoncodes import ReasonCode

from softsensor.config.service import MqttSettings
from softsensor.domain.errors import UserError

WINDOW = 512  # messages sent and not yet acknowledged
PATIENCE = 60  # seconds for which a lost or silent broker is waited for


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


class Publisher:
    """Drives paho from the caller's thread: a network thread or an event loop halves the rate."""

    def __init__(self, settings: MqttSettings) -> None:
        self.sent = 0
        self._acknowledged = 0
        self._settings = settings
        self._refusal: ReasonCode | None = None
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.max_inflight_messages = 0
        self._client.on_connect = self._on_connect
        self._client.on_publish = self._on_publish

    def __enter__(self) -> Self:
        from urllib.parse import urlsplit

        url = urlsplit(self._settings.url)
        try:
            self._client.connect(url.hostname or "", url.port or 1883)
        except OSError as error:
            raise UserError(
                f"The broker at {self._settings.url} cannot be reached: {error}. Start it, or mend mqtt.url."
            ) from None
        self._settle()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self._settle()
        self._client.disconnect()

    def send(self, message: Message) -> None:
        self._client.publish(message.topic, message.payload, 1, message.retain)
        self.sent += 1
        if self.sent - self._acknowledged >= WINDOW:
            self._settle(WINDOW // 2)

    def wait_until(self, moment: float) -> None:
        """Keeps the connection alive until `moment` on the monotonic clock."""
        while (left := moment - time.monotonic()) > 0:
            self._serve(min(left, 1))
            self._settle()

    def _settle(self, outstanding: int = 0) -> None:
        deadline = time.monotonic() + PATIENCE
        while self.sent - self._acknowledged > outstanding or not self._client.is_connected():
            self._serve(1)
            if time.monotonic() > deadline:
                raise UserError(
                    f"The broker at {self._settings.url} has not answered for {PATIENCE} s, "
                    f"after {self._acknowledged:,} messages. Check it, and go on with --from."
                )

    def _serve(self, timeout: float) -> None:
        lost = self._client.loop(timeout)
        if self._refusal is not None:
            raise UserError(
                f"The broker at {self._settings.url} refused the replay: {self._refusal}. "
                "Check the credentials under [mqtt], and that they may publish on the replay's topics."
            )
        if lost:
            time.sleep(0.2)
            try:
                self._client.reconnect()  # paho then sends again what was not acknowledged
            except OSError:
                return

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        if reason.is_failure:
            self._refusal = reason

    def _on_publish(self, _client: Client, _data: Any, _mid: int, reason: ReasonCode, _more: Any) -> None:
        self._acknowledged += 1
        if reason.is_failure:
            self._refusal = reason
