"""The figures of docs/advice.md. Seeds below 1,000 were used in development, and these were not.

python -m benchmarks.advice [gains] [ordinary] [real] [operators] [speed] [why] [--plants N]
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.advice.operators import KINDS, advised, operate
from benchmarks.advice.plants import responses_of, settings_of, study_of, true_gains, untested
from benchmarks.advice.real import CASES, real_study
from benchmarks.advice.why import explain_incinerator
from simulator.demo.script import BUNDLES, PARTS
from simulator.plants import SCR
from simulator.plants.files import CONFIG, HISTORY, write_plant
from simulator.plants.reactor import TICK, Design
from simulator.plants.scr import Scr
from simulator.plants.signals import Signals
from softsensor.advice import load_responses
from softsensor.bundle.folder import load_bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.controls import ControlSettings
from softsensor.domain.durations import DAY, HOUR

FIRST_SEED, DAYS = 1000, 7
DATA = Path(__file__).parents[3] / "shared/data"


def gains(plants: int) -> None:
    counts = {pair: Counter() for pair in true_gains(Design())}
    for seed in range(FIRST_SEED, FIRST_SEED + plants):
        design = Design.drawn(seed)
        for pair, response in responses_of(study_of(design, DAYS, seed)).items():
            truth, count = true_gains(design)[pair], counts[pair]
            count.update([response.verdict] + ["wrong sign"] * (response.sign not in (0, np.sign(truth))))
            if response.verdict == "measured":
                close, inside = (
                    abs(response.gain - truth) <= abs(truth) / 4,
                    response.lower <= truth <= response.upper,
                )
                count["within 25 % and inside its interval"] += close and inside
    for pair, count in counts.items():
        print(*pair, dict(count))


def ordinary(plants: int) -> None:
    for kind in ("feedback alone", "unlogged feed-forward and feedback", "unlogged feed-forward alone"):
        count = Counter()
        for seed in range(FIRST_SEED, FIRST_SEED + plants):
            design = untested(seed, kind)
            for pair, response in responses_of(study_of(design, DAYS, seed)).items():
                truth = np.sign(true_gains(design)[pair])
                right = "" if not response.sign else " (right)" if response.sign == truth else " (WRONG)"
                count[("no effect: " if not truth else "") + response.verdict + right] += 1
        print(kind, dict(count))
    count = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + plants):  # stepped by hand, with no effect
        study = study_of(untested(seed, "feedback alone"), DAYS, seed)
        moves = Signals(seed + 10**6, TICK, DAYS * DAY).setpoint(2 * HOUR)[: len(study.time)]
        controls = {"idle": ControlSettings(range=(-1, 1), max_move=1, moved_by="idle")}
        study = replace(
            study,
            unit=study.unit.model_copy(update={"controls": controls}),
            tags=study.tags | {"idle": moves},
        )
        count.update(response.verdict for response in responses_of(study).values())
    print("deliberate moves with no effect", dict(count))


def real(_: int) -> None:
    for case in CASES:
        for (control, _), response in responses_of(real_study(DATA, case)).items():
            if control in case.signs:
                right = response.sign and ("right" if response.sign == case.signs[control] else "WRONG")
                print(f"{case.name}, {control}: {response.verdict}, {right or response.reason}")


def operators(plants: int) -> None:
    """The demo's plant with its model, and plants of other gains and lags without one."""
    demo = settings_of(Design()).with_responses(load_responses(PARTS[-1].responses))
    runs = {"with a model": [(Design(), demo, load_bundle(BUNDLES / "scr"), 14, FIRST_SEED)], "without": []}
    for seed in range(FIRST_SEED, FIRST_SEED + max(plants // 6, 1)):
        drawn = Design.drawn(3 * seed)  # its urea is moved by a bias
        design = replace(drawn, surges=130, feed_forward=0.5, authority=25 / -drawn.gain)
        runs["without"].append((design, advised(design, seed), None, 4, seed + 10**6))
    for name, cases in runs.items():
        for kind in KINDS:
            outcomes = [operate(kind, *case) for case in cases]
            hours, slip, urea = np.sum([(each.over, each.slip_over, each.urea) for each in outcomes], axis=0)
            print(
                f"{name}, {kind}: {hours:.0f} hours over ({slip:.0f} by NH3), {urea:,.0f} l of urea",
                flush=True,
            )


def speed(_: int) -> None:
    with TemporaryDirectory() as folder:
        write_plant(SCR, SCR.run(30, FIRST_SEED), Path(folder))
        command = [sys.executable, "-m", "softsensor", "advise", CONFIG, HISTORY, "--out", "advice"]
        before = psutil.Process().cpu_times()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        after = psutil.Process().cpu_times()
        print(f"advise, 30 days at 30 s: {sum(after[2:4]) - sum(before[2:4]):.1f} s of CPU")
        unit = settings_of(Design()).with_responses(load_responses(Path(folder, "advice/responses.json")))
    engine = engine_maker(unit, load_bundle(BUNDLES / "scr"))()
    records = engine.feed(Scr(Design(), Signals(FIRST_SEED, TICK, DAY)).samples(300))
    forecasts, outlooks = (
        [each for each in records if each.kind == kind][-2:] for kind in ("forecast", "outlook")
    )
    started = time.process_time()
    for _ in range(100):
        engine.adviser.what_if({"urea": 220, "overfire_air": 52}, engine.newest_step, forecasts, outlooks)
    print(f"a what-if: {10 * (time.process_time() - started):.1f} ms of CPU")


def why(_: int) -> None:
    explain_incinerator(DATA)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gains, ordinary, real, operators, speed, why)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--plants", type=int, default=30)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.plants)
