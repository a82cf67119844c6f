"""Records boiled down so far that no plant's data can be read back, yet a change of any one shows."""

from collections import defaultdict
from hashlib import sha256

import msgspec
import numpy as np
import pytest

_RECORDS_A_CHUNK = 200


def by_kind(records):
    kinds = defaultdict(list)
    for record in records:
        if record.kind != "explanation":  # small differences of float32; `drivers` pins their order
            kinds[record.kind].append(msgspec.to_builtins(record))
    return kinds


def digest(records, fields):
    """For each chunk: its first time, a hash of all but the floats, and a weighted sum of each of those."""
    chunks = []
    for first in range(0, len(records), _RECORDS_A_CHUNK):
        exact, floats = [], defaultdict(list)
        for record in records[first : first + _RECORDS_A_CHUNK]:
            for field, value in _leaves({field: record[field] for field in fields}):
                (floats[field] if isinstance(value, float) else exact).append(value)
        # Unequal weights, so that neither a swap nor two opposite changes cancel.
        sums = {
            field: float(f"{np.abs(values) @ (2 + np.sin(np.arange(len(values)))):.9g}")
            for field, values in sorted(floats.items())
        }
        time = records[first].get("time") or records[first]["issued"]
        chunks.append({"from": time, "exact": sha256(repr(exact).encode()).hexdigest()[:8]} | sums)
    return chunks


def _leaves(record):
    for field, value in record.items():
        if field == "values":
            yield from (("means", mean) for _, mean in sorted(value.items()))
        elif field == "points":
            yield from (leaf for point in value for leaf in _leaves(point))
        elif field == "drivers" and value:  # its figures are rounded, and could fall either way
            yield field, [driver.rpartition(" ")[0] for driver in value.split("; ")]
        else:
            yield field, value


def about(fields, tolerance):
    """Equal to the same fields, but for float rounding."""
    return {
        name: pytest.approx(value, rel=tolerance, abs=tolerance) if isinstance(value, float) else value
        for name, value in fields.items()
    }
