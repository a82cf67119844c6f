"""Averages that have lost a number in a revision. InfluxDB cannot unset a field, so their point must go."""

import asyncio
from collections.abc import Iterable

from softsensor.domain.durations import to_time
from softsensor.domain.records import Average, Record, Rolling
from softsensor.service.influx.client import InfluxClient
from softsensor.service.influx.lines import record_lines
from softsensor.service.logs import log
from softsensor.service.names import stored_tag
from softsensor.service.units.hub import Hub

_WAITS = 0, 1, 5  # seconds before each try. Where deleting is not allowed, the records must still go on


async def delete_emptied(client: InfluxClient, records: Iterable[tuple[str, Record]], hub: Hub) -> list[str]:
    """Gives the lines to write again."""
    lines: list[str] = []
    for unit, record in records:
        if isinstance(record, Average | Rolling) and record.revision and _lacks_a_number(unit, record, hub):
            lines += record_lines(unit, record)  # a delete that gets no answer may still be done
            if not await _delete(client, unit, record):
                break
    return lines


def _lacks_a_number(unit: str, record: Average | Rolling, hub: Hub) -> bool:
    numbers = [record.value]
    targets = hub.units[unit].engine.spec.targets if unit in hub.units else {}
    if isinstance(record, Average) and (target := targets.get(record.tag)):
        numbers += [record.filled, *([record.mass_rate] if target.mass else ())]
        numbers += [record.lb_per_mmbtu] if target.f_factor else ()
    return None in numbers


async def _delete(client: InfluxClient, unit: str, average: Average | Rolling) -> bool:
    key, name = ("tag", average.tag) if isinstance(average, Average) else ("target", average.target)
    tags = {"unit": stored_tag(unit), "period": average.period, key: stored_tag(name)}
    for wait in _WAITS:
        await asyncio.sleep(wait)
        reply = await client.delete(average.kind, tags, to_time(average.time))
        if reply.status == 200 and '"error"' not in reply.text:
            return True
        if 0 < reply.status < 500 and reply.status != 429:
            break
    hint = f"Its old numbers stay in `{average.kind}`. Query `{average.kind}_revision` instead."
    log.warning("InfluxDB did not delete a revised average", unit=unit, error=str(reply), hint=hint)
    return False
