"""History from the step means that the daemon has written to InfluxDB."""

import json
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import numpy as np

from softsensor.config.service import InfluxSettings
from softsensor.domain.durations import SECOND
from softsensor.domain.errors import UserError
from softsensor.history.blocks import STEP_MEANS, Block

_UNITS = 'SHOW TAG VALUES FROM step_mean WITH KEY = "unit"'
_MEANS = 'SELECT "value" FROM step_mean WHERE "unit" = $unit GROUP BY "tag"'


class StepMeans:
    """Asks in InfluxQL and reads the reply as it comes."""

    def __init__(self, settings: InfluxSettings | None, unit: str) -> None:
        if settings is None:
            raise UserError(
                "The configuration has no [influxdb] to read history from. Add it, or give files."
            )
        self._settings, self._unit = settings, unit

    def __iter__(self) -> Iterator[Block]:
        units = [row[1] for series in self._ask(_UNITS) for row in series["values"]]
        unit = next((unit for unit in units if self._unit in (unit, unquote(unit))), None)
        if unit is None:
            raise UserError(
                f"InfluxDB has no step means of the unit {self._unit!r} in {self._settings.bucket!r}. "
                "They gather while the daemon runs; until then, give history files."
            )
        for series in self._ask(_MEANS, unit=unit):
            time, value = np.array(series["values"], float).T
            yield Block(STEP_MEANS, [unquote(series["tags"]["tag"])], time.astype(np.int64), value[None])

    def _ask(self, query: str, **parameters: str) -> Iterator[dict[str, Any]]:
        settings = self._settings
        form = {
            "db": settings.bucket,
            "q": query,
            "params": json.dumps(parameters),
            "epoch": "ms",
            "chunked": "true",
        }
        request = Request(f"{settings.url}/query?{urlencode(form)}")
        if credentials := settings.authorization():
            request.add_unredirected_header("Authorization", credentials)
        direct = ProxyHandler({})  # as the daemon is
        opener = build_opener(direct, HTTPSHandler(context=settings.tls()))
        try:
            with opener.open(request, timeout=settings.timeout / SECOND) as reply:
                for part in map(json.loads, filter(bytes.strip, reply)):
                    for result in part.get("results", [part]):
                        if "error" in result:
                            raise ValueError(result["error"])
                        yield from result.get("series", ())
        except (OSError, HTTPException, ValueError) as error:
            why = error if isinstance(error, HTTPError) else getattr(error, "reason", error)
            raise UserError(
                f"InfluxDB at {settings.url} gave no history ({why}). "
                "Check the server, and url, bucket and the credentials under [influxdb]."
            ) from None
