"""Explanations on the real incinerator, trained on its first day: their shares, and what they cost."""

import time
from datetime import timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from softsensor.bundle.folder import Bundle, load_bundle
from softsensor.bundle.serving import engine_maker
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import parse_time
from softsensor.history import History, open_history
from softsensor.workflows.train import train

_UREA, _NOX, _ANALYSER = "15", "43", ("40", "41", "42", "44", "45", "46", "47")
_TRAINED_UNTIL = parse_time("2025-09-16T19:00", "Asia/Seoul")
_RAISED, _TIMED = 30, 400  # l/h of urea in an hour; steps
_UNIT = UnitSettings.model_validate(
    {
        "topics": "#",
        "step": "1m",
        "timezone": "Asia/Seoul",
        "explain": True,
        "training": {"network": "mlp", "epochs": 8},
        "targets": {_NOX: {}},
        "tags": {name: {"role": "analyser"} for name in _ANALYSER},
        "controls": {_UREA: {"range": [0, 1200], "max_move": 100}},
    }
)


def explain_incinerator(data: Path) -> None:
    history = open_history(sorted(data.glob("incinerator/*.csv")), _UNIT)
    with TemporaryDirectory() as folder:
        train(_UNIT, history, Path(folder, "bundle"), _TRAINED_UNTIL)
        bundle = load_bundle(Path(folder, "bundle"))
    _shares(history, bundle)
    _cost(history, bundle)


def _shares(history: History, bundle: Bundle) -> None:
    engine = engine_maker(_UNIT, bundle)()
    engine.predict_from(_TRAINED_UNTIL)
    records = [record for samples in history.chunks() for record in engine.feed(samples)]
    values = {each.time: each.value for each in records if each.kind == "estimate"}
    found = [e for e in records if e.kind == "explanation" and e.time - e.since >= timedelta(hours=1)]
    change, inputs, drift, rest = np.transpose(
        [
            (values[e.time] - values[e.since], sum(c.amount for c in e.contributions), e.drift, e.unexplained)
            for e in found
        ]
    )
    print(
        f"{len(found)} changes, which the shares miss by {np.abs(inputs + drift + rest - change).max():.0e}"
    )
    sizes = {"change": change, "inputs": inputs, "drift": drift, "unexplained": rest}
    print("mean sizes:", ", ".join(f"{name} {np.abs(each).mean():.1f}" for name, each in sizes.items()))
    print("copies:", "; ".join(f"{c.tag}, {c.copies}" for c in found[0].contributions if c.copies))
    raised = [
        place < 3 and c.amount < 0
        for e in found
        for place, c in enumerate(e.contributions)
        if c.tag == _UREA and c.after - c.before > _RAISED
    ]
    print(f"after a rise in urea, drivers names it as lowering NOx in {sum(raised)} of {len(raised)} steps")


def _cost(history: History, bundle: Bundle) -> None:
    engines = {
        own: engine_maker(_UNIT.model_copy(update={"explain": own}), bundle)() for own in (False, True)
    }
    seconds: dict[bool, list[float]] = {own: [] for own in engines}
    samples = next(iter(history.chunks()))
    steps = samples.time // _UNIT.step
    for step in islice(np.unique(steps), _TIMED):
        for own, engine in engines.items():
            batch, started = samples[steps == step], time.process_time()
            engine.feed(batch)
            seconds[own].append(time.process_time() - started)
    for own, each in seconds.items():
        print(f"a step with explain = {own}: {1000 * np.median(each[len(each) // 3 :]):.1f} ms of CPU")
