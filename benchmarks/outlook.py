"""Mid-period outlooks and limit warnings on real plants, beside the mean so far and a simple rule.

python -m benchmarks.outlook ../shared/data [--keep FOLDER] [--only sru]

The rule takes the mean so far for the past, and an exponential mean of the last ten readings for the rest.
Each limit is the level that a tenth of the test's valid periods exceed.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.cases import Plant, pose, read_plants
from softsensor.bundle.folder import Bundle, load_bundle
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_time, to_time
from softsensor.evaluation.backtest import backtest
from softsensor.evaluation.records import latest_revisions
from softsensor.history import History, open_history

PERIODS = ["10m", "30m", "1h"]
_FEWEST_PERIODS = 6


class Case(NamedTuple):
    name: str
    files: list[Path]
    target: str
    step: str
    start: int

    def unit(self, limits: dict[str, float], **keys) -> UnitSettings:
        targets = {self.target: {"limits": limits}}
        return UnitSettings(
            topics="#", step=self.step, averages={"periods": PERIODS}, targets=targets, **keys
        )


def cases(data: Path, development: bool, scratch: Path) -> Iterator[Case]:
    days = sorted(data.glob("incinerator/*.csv"))
    files, start = (days[:1], "2025-09-16T11:00") if development else (days, "2025-09-17")
    yield Case("incinerator", files, "43", "1m", parse_time(start))
    skab = pd.read_csv(data / "skab/anomaly-free.csv", sep=";").drop(columns="datetime")
    plants = read_plants(data) | {"skab": Plant(skab, "1s", len(skab) // 2, 0, 0)}
    for name in ("sru", "capture", "engine", "skab"):
        plant = plants[name].development() if development else plants[name]
        shown = pose(plant, "forecast")[0]
        shown.to_csv(file := scratch / f"{name}.csv")
        yield Case(name, [file], shown.columns[-1], plant.step, to_time(shown.index[plant.first_test_row]))


def exponential_mean(history: History, target: str) -> pd.Series:
    own = [chunk[chunk.rows_of(chunk.names.index(target))] for chunk in history.chunks()]
    return pd.concat(pd.Series(each.value, each.time) for each in own).dropna().ewm(span=10).mean()


def score(case: Case, history: History, bundle: Bundle | None, limits: dict[str, float]) -> Iterator[dict]:
    run = backtest(case.unit(limits), history, bundle, case.start)
    averages = latest_revisions(run.records.frame("average", case.target)).query("valid")
    outlooks = run.records.frame("outlook", case.target).dropna(subset=["projected", "so_far", "allowed"])
    steps = outlooks[outlooks["period_start"] >= case.start].merge(
        averages, left_on=["period", "period_start"], right_on=["period", "time"], suffixes=("", "_final")
    )
    steps["inside"] = steps["value"].between(steps["lower"], steps["upper"])
    steps["brier"] = (steps["probability"] - (steps["value"] > steps["limit"])) ** 2
    rows = steps.query("2 * time >= period_start + period_end").drop_duplicates(["period", "period_start"])
    # The share of the period that is past, as the product counts it, follows from what is still allowed.
    past = (rows["allowed"] - rows["limit"]) / (rows["allowed"] - rows["so_far"])
    past = past.where(past.between(0.5, 0.8), 0.5)
    rest = exponential_mean(history, case.target).asof(rows["time"].to_numpy()).to_numpy()
    rows = rows.assign(rule=past * rows["so_far"] + (1 - past) * rest)
    for period, own in rows.groupby("period", observed=True):
        if len(own) < _FEWEST_PERIODS:
            continue
        error = own[["projected", "so_far", "rule"]].sub(own["value"], axis=0).abs().mean()
        warned = run.metrics.targets[case.target].warnings[period]
        yield {
            "bundle": bool(bundle),
            "plant": case.name,
            "limit": period,
            "periods": len(own),
            "of_so_far": error["projected"] / error["so_far"],
            "of_rule": error["projected"] / error["rule"],
            "coverage": own["inside"].mean(),
            "at_any_step": steps["inside"][steps["period"] == period].mean(),
            "brier": steps["brier"][steps["period"] == period].mean(),
            "exceeded": warned.exceeded,
            **{
                key: "{} / {}".format(*(getattr(rule, key) for rule in (warned.outlook, warned.mean_so_far)))
                for key in ("caught", "caught_by_mid_period", "false_warnings")
            },
        }


def run(case: Case, folder: Path, training: dict) -> Iterator[dict]:
    history = open_history(case.files, case.unit({}))
    if not folder.exists():
        from softsensor.workflows.train import train

        train(case.unit({}, training=training), history, folder, case.start)
    records = backtest(case.unit({}), history, None, case.start).records
    averages = latest_revisions(records.frame("average", case.target)).query("valid")
    limits = averages.groupby("period", observed=True)["value"].quantile(0.9).to_dict()
    for bundle in (load_bundle(folder), None):
        yield from score(case, history, bundle, limits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true", help="split the training rows instead")
    parser.add_argument("--network", default="auto")
    parser.add_argument("--budget", default="3m")
    parser.add_argument("--only", nargs="+", default=[""], help="plants")
    parser.add_argument("--keep", type=Path, help="a folder for the bundles, which are used again")
    options = parser.parse_args()
    training, results = {"network": options.network, "budget": options.budget}, []
    with tempfile.TemporaryDirectory() as scratch:
        keep = (options.keep or Path(scratch)) / f"outlook-{'development' if options.development else 'test'}"
        keep.mkdir(parents=True, exist_ok=True)
        for case in cases(options.data, options.development, Path(scratch)):
            if case.name.startswith(tuple(options.only)):
                results += run(case, keep / case.name, training)
    for bundle, table in pd.DataFrame(results).groupby("bundle"):
        print("\nWith a bundle" if bundle else "Without a bundle", "(pairs are outlook / mean so far)")
        print(table.drop(columns="bundle").to_string(index=False, float_format="{:.3g}".format))
        means = np.exp(np.log(table[["of_so_far", "of_rule"]]).mean())
        print("Geometric means: {:.3f} of the mean so far, {:.3f} of the rule".format(*means))


if __name__ == "__main__":
    main()
