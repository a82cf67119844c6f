"""The usual script's backtest: python -m benchmarks.peers.usual_backtest BUNDLE HISTORY.csv OUT.csv STEPS

Step by step, as it runs live. It stops after STEPS, and prints the CPU seconds that they took.
"""

import sys
import time
from pathlib import Path

import pandas as pd

from benchmarks.peers.usual_model import ESTIMATOR_WINDOW, Model


def backtest(model: Model, history: Path, out: Path, steps: int) -> float:
    table = pd.read_csv(history, index_col="time", parse_dates=True)
    table = table.resample("30s", closed="right", label="right").mean()
    started, rows = time.process_time(), {}
    for end in range(ESTIMATOR_WINDOW, ESTIMATOR_WINDOW + steps):
        scores = model.standardise(table.iloc[end - ESTIMATOR_WINDOW : end])
        rows[table.index[end - 1]] = model.estimate(scores) + model.forecast(scores)[0]
    pd.DataFrame.from_dict(rows, orient="index").to_csv(out)
    return time.process_time() - started


if __name__ == "__main__":
    bundle, history, out = map(Path, sys.argv[1:4])
    print(backtest(Model(bundle), history, out, int(sys.argv[4])))
