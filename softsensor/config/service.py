"""Settings of the daemon's connections."""

from typing import Literal

from softsensor.config.section import Section


class MqttSettings(Section):
    url: str = "mqtt://127.0.0.1:1883"
    """The broker."""
    prefix: str = "softsensor"
    """The first topic levels of everything published."""
    instance: str = "main"
    """Tells several daemons on one broker apart."""


class InfluxSettings(Section):
    url: str = "http://127.0.0.1:8086"
    """The server."""
    api: Literal["v1", "v2"] = "v2"
    """`v1` before InfluxDB 1.8."""
    bucket: str = "emissions"
    """The bucket; with `v1`, the database."""


class WebSettings(Section):
    listen: str = "127.0.0.1:9464"
    """Address and port of the health checks."""
