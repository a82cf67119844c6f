"""One write to InfluxDB, and what came of it."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import aiohttp

from softsensor.config.service import InfluxSettings
from softsensor.domain.errors import UserError

_LONGEST_RETRY_AFTER = 3600  # seconds
PARTIAL = 201  # from InfluxDB Cloud Dedicated, with the refused lines in the text
REMEDIES = {
    400: "Check influxdb.url, and whether it needs http or https.",
    401: "Check the token, or username and password, under [influxdb].",
    403: "Give the token or account the right to write to the bucket.",
    404: 'Create the bucket, check org, and set api = "v1" for a server before 1.8.',
}


class Reply(NamedTuple):
    status: int  # 0 is no answer
    text: str = ""
    retry_after: float = 0
    cut_off: bool = False  # the server hung up on the request

    @property
    def stored(self) -> bool:
        """Not on a 200, which a proxy's login page gives too."""
        return self.status == 204 or (self.status == PARTIAL and not self.text)

    @property
    def remedy(self) -> str:
        return REMEDIES.get(self.status, "Check the server and influxdb.url.")

    def __str__(self) -> str:
        return f"{self.status or ''} {self.text}".strip()


class InfluxClient:
    def __init__(self, settings: InfluxSettings) -> None:
        from influxdb_client.client.influxdb_client_async import InfluxDBClientAsync  # slow to import

        self._settings = settings
        self._client = InfluxDBClientAsync(
            settings.url, timeout=settings.timeout, ssl_context=settings.tls(), allow_redirects=False
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def write(self, lines: Sequence[str]) -> Reply:
        """Not by the library's `write_api`, which lacks the `/write` of 1.x and hides the reply."""
        settings = self._settings
        if settings.api == "v1":
            path, query = "/write", {"db": settings.bucket}
        else:
            path, query = "/api/v2/write", {"bucket": settings.bucket, "org": settings.org}
        return await self._post(path, query | {"precision": "ms"}, "\n".join(lines))

    async def delete(self, measurement: str, tags: Mapping[str, str], time: int) -> Reply:
        """One point, in InfluxQL."""
        where = "".join(f' AND "{key}" = ${key}_value' for key in tags)
        query = {
            "db": self._settings.bucket,
            "q": f'DELETE FROM "{measurement}" WHERE time = {time}ms{where}',
        }
        values = {f"{key}_value": value for key, value in tags.items()}
        return await self._post("/query", query | {"params": json.dumps(values)}, "")

    async def _post(self, path: str, query: Mapping[str, str], body: str) -> Reply:
        settings = self._settings
        try:
            headers = settings.headers()
            secrets = headers.get("Authorization", "").partition(" ")[2], settings.read_password()
            response = await self._client.api_client.call_api(
                path,
                "POST",
                query_params=dict(query),
                header_params={"Content-Type": "text/plain; charset=utf-8"} | headers,
                body=body.encode(),
                _preload_content=False,
            )
            async with response:
                text = (await response.content.read(10_000)).decode(errors="replace")
        except aiohttp.ClientResponseError:
            return Reply(0, "it does not answer in HTTP")
        except (aiohttp.ClientError, OSError, UserError) as error:
            unreached = isinstance(error, aiohttp.ClientConnectorError | TimeoutError | UserError)
            return Reply(0, str(error) or "no answer in time", cut_off=not unreached)
        for secret in filter(None, secrets):  # a proxy may echo the request
            text = text.replace(secret, "***")
        delay = response.headers.get("Retry-After", "")
        retry_after = min(float(delay), _LONGEST_RETRY_AFTER) if delay.isdecimal() else 0
        return Reply(response.status, " ".join(text.split())[:500], retry_after)
