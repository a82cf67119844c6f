"""Limit warnings and mid-period projections on two real plants, beside the mean so far.

Usage: python -m benchmarks.outlook [FOLDER]

It trains with default settings, and keeps the bundles in FOLDER for the next run. Each limit is the level
that a tenth of the test's valid periods exceed.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from softsensor.bundle.folder import load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import MINUTE, parse_time
from softsensor.evaluation.backtest import backtest
from softsensor.evaluation.records import latest_revisions
from softsensor.evaluation.summary import warning_table
from softsensor.evaluation.tables import percent
from softsensor.history import open_history

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PERIODS = ["10m", "30m", "1h"]
SRU = {"inputs": ["u1", "u2", "u3", "u4", "u5"], "history": {"start": "2020-01-01", "interval": "1m"}}
CASES: dict[str, tuple[str, int, dict[str, Any]]] = {
    "incinerator": ("43", parse_time("2025-09-17"), {}),
    "sru": ("y2", parse_time("2020-01-01") + 7000 * MINUTE, SRU),
}


def run(case: str, folder: Path) -> None:
    target, start, keys = CASES[case]

    def unit(limits: dict[str, float]) -> UnitSettings:
        usual = {"topics": "#", "step": "1m", "averages": {"periods": PERIODS}}
        return UnitSettings.model_validate(usual | keys | {"targets": {target: {"limits": limits}}})

    history = open_history(sorted((DATA / case).glob("*.csv")), unit({}))
    if not (folder / case).exists():
        from softsensor.workflows.train import train

        train(unit({}), history, folder / case, start)
    averages = latest_revisions(backtest(unit({}), history, None, start).records.frame("average", target))
    limits = averages[averages["valid"]].groupby("period")["value"].quantile(0.9).to_dict()
    for bundle in (load_bundle(folder / case), None):
        scores = backtest(unit(limits), history, bundle, start).metrics.targets[target]
        warning_table(f"{case}, {bundle.manifest.network if bundle else 'no bundle'}", scores).print()
        for period, one in scores.warnings.items():
            change = (one.outlook.mid_period_mae or 0) / (one.mean_so_far.mid_period_mae or 1) - 1
            inside = percent(one.mid_period_coverage)
            print(f"{period}: {one.periods} periods, error {change:+.0%}, {inside} in the interval")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in CASES:
            run(name, Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
