"""Errors and intervals on real plants, with default settings, beside the last reading and four peers.

python -m benchmarks.accuracy ../shared/data [--seeds 0 1 2] [--only sru air/delay] [--out FOLDER]

Each result is a file in --out, and the tables are made from all that are there. So several processes, each
with other cases or seeds, can share a folder.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.answers import answer, incinerator_outages
from benchmarks.cases import QUESTIONS, read_plants
from benchmarks.peers.scores import PEERS, peer_errors


def measure(
    options: argparse.Namespace, split: str, out: Path, keep: Path
) -> Iterator[tuple[str, str, dict]]:
    """Each case, who answered it, and the result. The peers run only where `out` lacks their result."""

    def wanted(case: str) -> bool:
        return case.startswith(tuple(options.only))

    trainings = {
        f"seed{seed}": {"network": options.network, "budget": options.budget, "seed": seed}
        for seed in options.seeds
    }
    for name, whole in read_plants(options.data).items():
        plant = whole.development() if options.development else whole
        for question in QUESTIONS:
            if not wanted(case := f"{name}/{question}"):
                continue
            if not (options.no_peers or file_of(out, split, case, "peers").exists()):
                yield case, "peers", peer_errors(plant, question)
            for seed, training in trainings.items():
                folder = keep / split / name / seed
                yield case, seed, answer(plant, question, training, folder, outages=question == "forecast")
    if wanted(case := "incinerator/outages") and not options.development:
        for seed, training in trainings.items():
            yield case, seed, incinerator_outages(options.data, training, keep / split / "incinerator" / seed)


def file_of(out: Path, split: str, case: str, who: str) -> Path:
    return out / f"{split}.{case.replace('/', '.')}.{who}.json"


def question_table(results: list[dict]) -> pd.DataFrame:
    """softsensor's columns are means over the seeds."""
    own = ["mae", "coverage", "coverage_high", "width"]
    rows = pd.DataFrame(results, columns=["case", "last_reading", *PEERS, *own]).dropna(subset="last_reading")
    cases = rows.set_index("case").astype(float).groupby("case")
    table = cases.mean()
    table.insert(len(PEERS) + 2, "of_best_peer", table["mae"] / table[list(PEERS)].min(axis=1))
    return table.assign(seeds=cases["mae"].count()).rename(columns={"mae": "softsensor"})


def outage_table(results: list[dict]) -> pd.DataFrame:
    rows = [
        {"plant": result["case"].split("/")[0], "length": length, **scores}
        for result in results
        for length, scores in result.get("outages", {}).items()
    ]
    columns = ["plant", "length", "count", "last_reading", "mae"]
    table = pd.DataFrame(rows, columns=columns).groupby(["plant", "length"]).mean()
    return table.assign(of_last_reading=table["mae"] / table["last_reading"])


def summarise(results: list[dict]) -> None:
    questions = question_table(results)
    for table in filter(len, (questions, outage_table(results))):
        print(table.to_string(float_format="{:.3g}".format, na_rep=""), end="\n\n")
    ratios = questions["of_best_peer"].dropna()
    if len(ratios):
        totals = {
            "geometric_mean": np.exp(np.log(ratios).mean()),
            "worst": ratios.max(),
            **questions[["coverage", "coverage_high"]].mean(),
            "width_in_last_reading_errors": (questions["width"] / questions["last_reading"]).mean(),
        }
        print(json.dumps({"questions": len(ratios)} | {key: round(each, 4) for key, each in totals.items()}))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true", help="split the training rows instead")
    parser.add_argument("--network", default="auto")
    parser.add_argument("--budget", default="3m")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2], help="none runs only the peers")
    parser.add_argument("--only", nargs="*", default=[""], help="such as air or sru/delay; none only prints")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--out", type=Path, help="a folder for the results")
    parser.add_argument("--keep", type=Path, help="a folder for the bundles, which are used again")
    options = parser.parse_args(arguments)
    split = "development" if options.development else "test"
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        for case, who, result in measure(options, split, out, options.keep or Path(scratch)):
            file_of(out, split, case, who).write_text(text := json.dumps({"case": case} | result))
            print(who, text, flush=True)
        summarise([json.loads(file.read_text()) for file in out.glob(f"{split}.*.json")])


if __name__ == "__main__":
    main()
