"""Decoding one message in each payload format, of a usual scan and of one ten times as wide."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.rig.decoding import decoding
from benchmarks.rig.payloads import FORMATS
from benchmarks.rig.plant import FIRST, WIDE
from benchmarks.scaling.row import TIMES, row
from softsensor.domain.durations import SECOND


def formats(_: Path, quick: bool) -> Iterator[tuple[str, ...]]:
    times = FIRST + SECOND * np.arange(5 if quick else 100)
    values = np.random.default_rng(0).uniform(0, 500, (len(times), TIMES * WIDE)).round(2)
    table = pd.DataFrame(values, times).add_prefix("tag")
    for name in FORMATS:
        small, large = decoding(name, table.iloc[:, :WIDE]), decoding(name, table)
        yield row(f"a `{name}` message, {WIDE} → {TIMES * WIDE:,} tags", small, large)
