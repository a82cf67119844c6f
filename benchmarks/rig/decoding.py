"""What decoding alone costs, within this process."""

import time
import tracemalloc

import pandas as pd

from benchmarks.rig import payloads
from benchmarks.rig.usage import Usage
from softsensor.config.unit import UnitSettings
from softsensor.payloads.router import Router


def decoding(format: str, table: pd.DataFrame) -> Usage:
    """Of one scan that comes by itself. The CPU is the least over the table's rows, which are all new."""
    unit = UnitSettings(topics=[payloads.topic(format)], step="30s", targets={"NOx": {}})
    router, arrival, times = Router({"unit": unit}, "softsensor", lambda *_: None), int(table.index[-1]), []
    first, traced, *timed = (
        [(message.topic.encode(), message.payload, True) for message in scan]
        for scan in payloads.messages(format, table)
    )
    router.decode(first, arrival)
    tracemalloc.start()
    router.decode(traced, arrival)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    for scan in timed:
        began = time.thread_time()
        samples = router.decode(scan, arrival)["unit"]
        times.append(time.thread_time() - began)
    if (decoded := samples.value.tolist()) != table.iloc[-1].tolist():
        raise RuntimeError(
            f"{format} gave {len(decoded)} values, and not the {table.shape[1]} that were sent"
        )
    return Usage(min(times), 0, peak / 1e6)
