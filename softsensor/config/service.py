"""Settings of the daemon's connections and its store."""

import re
import ssl
from base64 import b64encode
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from softsensor.config.section import Duration, RelativePath, Section
from softsensor.domain.errors import UserError

_SHORTEST_PASSWORD = 10


def _checked_url(url: str, plain: str, secure: str) -> str:
    if "@" in url or "?" in url:  # not echoed, as it may hold a password
        raise ValueError("it may hold only a host, a port and a path. Give credentials under their own keys")
    try:
        parts = urlsplit(url)
        if parts.scheme in (plain, secure) and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")
            return url.rstrip("/")
    except ValueError:
        pass
    raise ValueError(f"{url!r} is not an address. Write {plain}://HOST:PORT, or {secure}://HOST:PORT for TLS")


def read_secret(key: str, given: SecretStr | None, path: Path | None) -> str | None:
    if path is None:
        return given.get_secret_value() if given else None
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        why = getattr(error, "strerror", "it is not UTF-8 text")
        raise UserError(f"{key}_file: {path} cannot be read: {why}. Check the file.") from None


class ServerSettings(Section):
    url: str
    username: str | None = None
    """The account."""
    password: SecretStr | None = None
    """Its password."""
    password_file: RelativePath | None = None
    """A file that holds the password."""
    ca_file: RelativePath | None = None
    """The server's certificate authority, as PEM. Default: the system's."""
    cert_file: RelativePath | None = None
    """A client certificate, as PEM."""
    key_file: RelativePath | None = None
    """Its unencrypted key, unless that is in `cert_file`."""

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if (self.ca_file or self.cert_file) and not self.secure:
            raise ValueError(f"{self.url!r} does not use TLS, yet certificates are given. Use mqtts or https")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file is given without its certificate. Add cert_file")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password is given without its account. Add username")
        return self

    @property
    def secure(self) -> bool:
        return urlsplit(self.url).scheme in ("mqtts", "https")

    def read_password(self) -> str | None:
        return read_secret("password", self.password, self.password_file)

    def tls(self) -> ssl.SSLContext | None:
        """Always verifies the server's certificate and name."""
        if not self.secure:
            return None
        key, path = "ca_file", self.ca_file
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                key, path = "cert_file or key_file", self.cert_file
                context.load_cert_chain(self.cert_file, self.key_file, password="")  # never prompts
        except OSError as error:
            raise UserError(f"{key}: {path} cannot be used: {error.strerror}. Give a PEM file.") from None
        return context


class MqttSettings(ServerSettings):
    url: str = "mqtt://127.0.0.1:1883"
    """The broker; `mqtts://` for TLS."""
    prefix: str = "softsensor"
    """The first topic levels of everything published."""
    instance: str = Field("main", min_length=1, max_length=200)
    """Tells several daemons on one broker apart. Each needs its own."""
    client_id: str | None = Field(None, min_length=1, max_length=200)
    """The name under which the broker keeps the daemon's queue. Default: `<prefix>-<instance>`."""
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    """`auto` tries MQTT 5 first, as only that tells of refused records."""
    timeout: Duration = Field("30s", ge=2000, le=3_600_000)  # type: ignore[assignment]
    """After a silence this long, the daemon connects again."""

    @field_validator("url")
    @classmethod
    def _mqtt_url(cls, url: str) -> str:
        return _checked_url(url, "mqtt", "mqtts")

    @field_validator("prefix")
    @classmethod
    def _plain_topic(cls, prefix: str) -> str:
        if not (re.fullmatch(r"[^$+#/][^+#]{0,500}", prefix) and prefix.isprintable()):
            raise ValueError(f"{prefix!r} cannot start a topic. Use a name without + and #, such as 'site/x'")
        return prefix.rstrip("/")

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return str(parts.hostname), parts.port or (8883 if self.secure else 1883)


class InfluxSettings(ServerSettings):
    url: str = "http://127.0.0.1:8086"
    """The server; `https://` for TLS."""
    api: Literal["v1", "v2"] = "v2"
    """`v1` before InfluxDB 1.8."""
    bucket: str = Field("emissions", min_length=1)
    """The bucket; with `v1`, the database."""
    org: str = Field("-", min_length=1)
    """The organisation, for InfluxDB 2."""
    token: SecretStr | None = None
    """The API token."""
    token_file: RelativePath | None = None
    """A file that holds the token."""
    timeout: Duration = Field("30s", gt=0)  # type: ignore[assignment]
    """A write that takes longer is tried again."""

    @field_validator("url")
    @classmethod
    def _http_url(cls, url: str) -> str:
        return _checked_url(url, "http", "https")

    def read_token(self) -> str | None:
        token = read_secret("token", self.token, self.token_file)
        if token and not token.isprintable():
            raise UserError("influxdb.token holds a line break or the like. Give the token alone.")
        return token

    def headers(self) -> dict[str, str]:
        """The credentials, for HTTP. Secrets are read each time, so that their files may change."""
        if token := self.read_token():
            return {"Authorization": f"Token {token}"}
        if not (password := self.read_password()):
            return {}
        account = f"{self.username}:{password}"
        basic = f"Basic {b64encode(account.encode()).decode()}"
        return {"Authorization": basic if self.api == "v1" else f"Token {account}"}


class WebSettings(Section):
    listen: str = "127.0.0.1:9464"
    """Address and port of the pages and health checks."""
    password: SecretStr | None = None
    """Lets the live page [acknowledge and shelve alarms](alarms.md#on-the-page). At least 10 characters."""
    password_file: RelativePath | None = None
    """A file that holds the password."""
    title: str = Field("", max_length=200)
    """A heading for the live page and for notifications."""
    url: str | None = None
    """The page's address as people reach it. Notifications link to it."""

    @field_validator("url")
    @classmethod
    def _http_url(cls, url: str | None) -> str | None:
        return url and _checked_url(url, "http", "https")

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 65536):
            raise ValueError(f'{listen!r} is not an address and port. Write it as "127.0.0.1:9464"')
        return listen

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @property
    def has_password(self) -> bool:
        return self.password is not None or self.password_file is not None

    def read_password(self) -> str | None:
        password = read_secret("web.password", self.password, self.password_file)
        if self.has_password and len(password or "") < _SHORTEST_PASSWORD:
            raise UserError(f"web.password: it has under {_SHORTEST_PASSWORD} characters. Give a longer one.")
        return password


class StoreSettings(Section):
    outbox_mb: float = Field(4000, gt=0)
    """Megabytes of records that may wait for MQTT or InfluxDB."""
    keep_averages: Duration = Field("2200d")  # type: ignore[assignment]
    """How long averages, alarms and notes are kept: five calendar years and the present one."""
    keep_estimates: Duration = Field("120d")  # type: ignore[assignment]
    """How long estimates are kept, for `audit`; at least `keep_records`."""
    keep_records: Duration = Field("7d")  # type: ignore[assignment]
    """How long the other records are kept."""
    keep_history: Duration = Field("400d")  # type: ignore[assignment]
    """How far back a mark can revise a unit's results."""
    history_mb: float = Field(1000, gt=0)
    """Megabytes of that history for each unit. Tags that are neither targets nor model inputs go first."""
