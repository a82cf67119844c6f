"""A replay as a Sparkplug B edge node: births first, then data by alias."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

from simulator.publisher import Message
from simulator.scans import Scan
from softsensor.payloads.sparkplug import split_filter
from softsensor.payloads.sparkplug_schema import BIRTH_NUMBER, DOUBLE, INT64, Payload


class SparkplugNode:
    """It sends no death, so that the end of a replay is as silent as in the other formats."""

    def __init__(self, topic_filter: str, names: Sequence[str], per_tag: bool) -> None:
        root, *levels = split_filter(topic_filter)
        group, node, device = ("replay" if level in ("+", "#") else level for level in levels)
        self._node_birth = f"{root}/{group}/NBIRTH/{node}"
        self._device_birth = f"{root}/{group}/DBIRTH/{node}/{device}" if device else None
        self._data = f"{root}/{group}/DDATA/{node}/{device}" if device else f"{root}/{group}/NDATA/{node}"
        self._aliases = {name: alias for alias, name in enumerate(names)}
        self._per_tag = per_tag
        self._seq = cycle(range(256))
        self._born = False

    def messages(self, scan: Scan) -> Iterator[Message]:
        if scan.raw is not None:
            yield Message(self._data, scan.raw)
            return
        assert isinstance(scan.stamp, int)
        if not self._born:
            self._born = True
            yield from self._births(scan)
            scan = replace(scan, values={n: v for n, v in scan.values.items() if n not in self._aliases})
        items = list(scan.values.items())
        for part in ([item] for item in items) if self._per_tag else filter(None, [items]):
            payload = Payload(timestamp=scan.stamp, seq=next(self._seq))
            for name, value in part:
                known = {"alias": self._aliases[name]} if name in self._aliases else {"name": name.encode()}
                payload.metrics.add(timestamp=scan.stamp, **known, **_state(value))
            yield Message(self._data, payload.SerializeToString(), scan.retain)

    def _births(self, scan: Scan) -> Iterator[Message]:
        """They carry the first scan, and null for the tags that it lacks."""
        node = Payload(timestamp=scan.stamp, seq=next(self._seq))
        node.metrics.add(name=BIRTH_NUMBER.encode(), datatype=INT64, long_value=0)
        owner = Payload(timestamp=scan.stamp, seq=next(self._seq)) if self._device_birth else node
        for name, alias in self._aliases.items():
            owner.metrics.add(
                name=name.encode(), alias=alias, datatype=DOUBLE, **_state(scan.values.get(name))
            )
        yield Message(self._node_birth, node.SerializeToString())
        if self._device_birth:
            yield Message(self._device_birth, owner.SerializeToString())


def _state(value: float | None) -> dict[str, Any]:
    return {"is_null": True} if value is None or value != value else {"double_value": value}
