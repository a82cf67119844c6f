"""Records as they are stored: a few of one unit, compressed together, all of one retention class."""

import zlib
from collections.abc import Container, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import compress
from typing import NamedTuple, get_args

import msgspec

from softsensor.domain.durations import to_time
from softsensor.domain.records import Acknowledgement, Alarm, Average, Record, Rolling, StepMeans, moment_of
from softsensor.service.storage.sealing import Damaged, unpack


class Retention(IntEnum):
    LONG = 0  # averages and alarms: kept longest, dropped last
    SHORT = 1
    NONE = 2  # step means: for InfluxDB alone, and not kept once they are there
    ESTIMATES = 3  # what stays of SHORT batches that have expired; for no destination


_CLASSES: dict[type, Retention] = dict.fromkeys((Average, Rolling, Alarm, Acknowledgement), Retention.LONG)
_CLASSES |= {StepMeans: Retention.NONE}
_MOST_RECORDS = {Retention.LONG: 500, Retention.SHORT: 200, Retention.NONE: 20, Retention.ESTIMATES: 500}
_KINDS = {kind.kind: kind for kind in get_args(Record)}


class RecordBatch(NamedTuple):
    retention: Retention
    first: int  # the earliest and the latest time of its records
    last: int
    records: int
    body: bytes


def pack(records: Iterable[Record]) -> Iterator[RecordBatch]:
    classes: dict[Retention, list[Record]] = {}
    for record in records:
        classes.setdefault(_CLASSES.get(type(record), Retention.SHORT), []).append(record)
    for retention, alike in classes.items():
        yield from batches_of(retention, alike)


def batches_of(retention: Retention, records: Sequence[Record]) -> Iterator[RecordBatch]:
    for start in range(0, len(records), _MOST_RECORDS[retention]):
        some = records[start : start + _MOST_RECORDS[retention]]
        times = [moment_of(record) for record in some]
        body = zlib.compress(msgspec.msgpack.encode([(record.kind, record) for record in some]), 1)
        yield RecordBatch(retention, to_time(min(times)), to_time(max(times)), len(some), body)


class _Tagged(msgspec.Struct, gc=False):
    tag: str | None = None  # only averages have one


def open_batch(body: bytes, tags: Container[str] | None = None) -> list[Record]:
    """With `tags`, the averages of all others are passed over, at a fraction of the cost."""
    try:
        items = unpack(packed := zlib.decompress(body), list[tuple[str, msgspec.Raw]])
        if tags is not None:
            heads = unpack(packed, list[tuple[str, _Tagged]])
            items = [*compress(items, (head.tag is None or head.tag in tags for _, head in heads))]
        return [unpack(item, _KINDS[kind]) for kind, item in items]
    except (zlib.error, KeyError, TypeError) as error:
        raise Damaged(f"stored records cannot be read: {error}") from None
