"""The real gas turbine, served for four years from a model of its first, with and without retraining.

    python -m benchmarks.retraining ../shared/data [--network mlp] [--budget 20s] [--seed 1]

The daemon's own code takes a message an hour, without a broker. Every half year, `softsensor model retrain`
runs with `promote = true`. The analyser is hidden for a week in every thousand hours.
"""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from softsensor.domain.durations import HOUR, parse_time, to_time
from softsensor.domain.errors import UserError
from tests.service.models.served import Served
from tests.service.site import in_process

START, HALF_YEAR, OUTAGE, AFTER_SWAP = parse_time("2011-01-01"), 4380, 168, 12
Swap = tuple[str, float, float]  # its kind, and the next steps' error without it and with it
CONFIG = """
[units.a]
topics = "plant/#"
step = "1h"
bundle = "bundle"
inputs = ["AT", "AP", "AH", "AFDP", "GTEP", "TIT", "TAT", "TEY", "CDP"]
targets.NOX = {{}}
history = {{ start = "2011-01-01T00:00:00Z", interval = "1h" }}
training = {{ network = "{network}", budget = "{budget}", seed = {seed} }}
retraining.promote = true
"""


class Turbine:
    def __init__(self, data: Path) -> None:
        self.files = sorted(data.glob("gas-turbine/gt_*.csv"))
        years = [pd.read_csv(file).drop(columns="CO") for file in self.files]
        self.table, self.first = pd.concat(years, ignore_index=True), len(years[0])
        since = np.arange(len(self.table)) - self.first
        self.hidden = (since > 0) & (since % 1000 >= 1000 - OUTAGE)
        self.shown = self.table.assign(NOX=self.table["NOX"].mask(self.hidden))

    def scans(self, first: int, stop: int, table: pd.DataFrame | None = None) -> list[tuple[int, dict]]:
        rows = (self.shown if table is None else table).iloc[first:stop].to_dict("index")
        return [(START + row * HOUR, {k: v for k, v in own.items() if v == v}) for row, own in rows.items()]

    def errors(self, site: Served) -> pd.DataFrame:
        """By row."""
        made = {(to_time(own.time) - START) // HOUR: own for own in site.of_kind("estimate")}
        table = pd.DataFrame(
            [(own.value, own.lower, own.upper) for own in made.values()], [*made], dtype=float
        )
        truth = self.table["NOX"].reindex(table.index)
        return pd.DataFrame({"error": (table[0] - truth).abs(), "inside": truth.between(table[1], table[2])})


@contextmanager
def copy_of(site: Served) -> Iterator[Served]:
    with TemporaryDirectory() as folder:
        copy = Served(Path(shutil.copytree(site.folder, Path(folder) / "copy")))
        yield copy
        copy.kill()


def next_error(turbine: Turbine, site: Served, row: int) -> float:
    """In the steps from `row` on. It is found on a copy."""
    with copy_of(site) as copy:
        copy.feed(turbine.scans(row, row + AFTER_SWAP + 1))
        return turbine.errors(copy)["error"].iloc[:AFTER_SWAP].mean()


def there_and_back(turbine: Turbine, site: Served, row: int) -> Iterator[Swap]:
    """On a copy: a rollback, and 100 steps later the same promotion again."""
    with copy_of(site) as copy:
        newer, before = copy.unit.recipe.bundle_id, next_error(turbine, copy, row)
        copy.command("model", "rollback")
        yield "rollback", before, next_error(turbine, copy, row)
        copy.feed(turbine.scans(row, row + 100))
        before = next_error(turbine, copy, row + 100)
        copy.swap(newer)
        yield "promotion, repeated", before, next_error(turbine, copy, row + 100)


def serve(turbine: Turbine, site: Served, swaps: list[Swap] | None) -> pd.DataFrame:
    """Without a list for the swaps, it never retrains."""
    row = turbine.first
    for stop in range(row + HALF_YEAR // 4, len(turbine.table) - 200, HALF_YEAR // 4):
        site.feed(turbine.scans(row, row := stop), batch=168)
        if swaps is not None and (row - turbine.first) % HALF_YEAR == 0:
            before, printed = next_error(turbine, site, row), site.command("model", "retrain")
            promoted = not site.unit.models.register.candidate
            verdict = next(line for line in printed.splitlines() if line.startswith("It "))
            print(f"Row {row}: {verdict}", "Promoted." if promoted else "Kept back.", flush=True)
            swaps += [("promotion", before, next_error(turbine, site, row))] * promoted
            site.command("model", "discard")
        elif swaps:
            swaps += there_and_back(turbine, site, row)
    site.feed(turbine.scans(row, len(turbine.table)), batch=168)
    return turbine.errors(site).loc[turbine.first :]


def spoiled(turbine: Turbine, site: Served, how: str) -> str:
    """Half a year in which the analyser's readings were wrong, but for the last five weeks."""
    first, stop, table = turbine.first, turbine.first + HALF_YEAR, turbine.shown.copy()
    readings = table["NOX"].to_numpy()[first : stop - 840]
    wrong = np.random.default_rng(0).permutation(readings) if how == "shuffled" else np.roll(readings, 12)
    table.loc[first : stop - 841, "NOX"] = wrong
    site.feed(turbine.scans(first, stop, table), batch=168)
    incumbent = site.unit.recipe.bundle_id
    site.command("model", "retrain")
    try:
        site.command("model", "promote")
    except UserError:
        assert site.unit.recipe.bundle_id == incumbent
        return f"refused. Alarm: {site.unit.alarms.active['retraining'].message}"
    return "PROMOTED"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--network", default="auto")
    parser.add_argument("--budget", default="3m")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    turbine, results, swaps = Turbine(options.data), {}, list[Swap]()
    with TemporaryDirectory() as folder:
        (config := Path(folder) / "plant.toml").write_text(CONFIG.format(**vars(options)))
        in_process("train", config, turbine.files[0], "--until", "2012-01-01")
        start = Served(Path(folder))
        start.feed(turbine.scans(turbine.first - 200, turbine.first))
        for name, noted in (("retrained", swaps), ("never", None)):
            with copy_of(start) as site:
                errors = serve(turbine, site, noted)
            hidden = turbine.hidden[errors.index]
            results[name] = {
                "all": errors["error"].mean(),
                "analyser working": errors["error"][~hidden].mean(),
                "week-long outages": errors["error"][hidden].mean(),
                "in the interval": errors["inside"].mean(),
            }
        print(pd.DataFrame(results).T.to_string(float_format="{:.3f}".format))
        table = pd.DataFrame(swaps, columns=["swap", "stayed", "swapped"]).eval("ratio = swapped / stayed")
        summary = table.groupby("swap")[["stayed", "swapped"]].mean().eval("ratio = swapped / stayed")
        summary = summary.join(
            table.groupby("swap")["ratio"].agg(["count", "mean", "max"]).add_prefix("ratios ")
        )
        print(f"The error in the {AFTER_SWAP} steps after a swap:", summary.round(3).to_string(), sep="\n")
        for how in ("shuffled", "half a day late"):
            with copy_of(start) as site:
                print(f"Trained on readings that were {how}: {spoiled(turbine, site, how)}")


if __name__ == "__main__":
    main()
