"""History as a gateway sees it: one scan of tags after another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from softsensor.domain.samples import Samples


@dataclass(slots=True)
class Scan:
    due: int  # when it is sent, on the history's clock
    stamp: int | str | None  # the time that it claims
    values: dict[str, Any]  # NaN is bad quality
    retain: bool = False
    raw: bytes | None = None  # sent as it is, in place of the values


def to_scans(
    chunks: Iterable[Samples], start: int | None = None, until: int | None = None, shift: int = 0
) -> Iterator[Scan]:
    """The samples from `start` to before `until`, in their order, with `shift` added to each time."""
    for chunk in chunks:
        first = 0 if start is None else np.searchsorted(chunk.time, start)
        last = len(chunk) if until is None else np.searchsorted(chunk.time, until)
        if first < last:
            yield from _split(chunk[first:last], shift)
        if last < len(chunk):
            return


def _split(samples: Samples, shift: int) -> Iterator[Scan]:
    names = np.array(samples.names, object)[samples.tag]
    edges = [0, *(np.flatnonzero(np.diff(samples.time)) + 1).tolist(), len(samples)]
    for first, last in pairwise(edges):
        time = int(samples.time[first]) + shift
        tags, values = names[first:last].tolist(), samples.value[first:last].tolist()
        # Of a tag that occurs twice at one time, the first sample counts.
        scan = dict(zip(tags, values, strict=True))
        if len(scan) < len(tags):
            scan |= zip(reversed(tags), reversed(values), strict=True)
        yield Scan(time, time, scan)
