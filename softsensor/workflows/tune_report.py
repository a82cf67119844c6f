"""A search's trials in words."""

import math
from pathlib import Path

from optuna.trial import FrozenTrial, TrialState

from softsensor.evaluation.tables import Cell, Table, apart, cell_text
from softsensor.workflows.tune import Tuned

_SHOWN = 5


def trial_line(trial: FrozenTrial) -> str:
    result = f"RRMSE {cell_text(trial.value)}" if trial.state == TrialState.COMPLETE else "stopped early"
    return f"trial {trial.number}: {result}; {_settings(trial)}"


def best_trials(tuned: Tuned) -> Table:
    finished = [trial for trial in tuned.trials if trial.state == TrialState.COMPLETE]
    ranked = sorted(finished, key=lambda trial: trial.values)
    shown = ranked[:_SHOWN] + [trial for trial in ranked[_SHOWN:] if not trial.params]
    rows: list[list[Cell]] = [
        [f"trial {trial.number}", _settings(trial), trial.user_attrs["inputs"], trial.value]
        for trial in shown
    ]
    return Table(
        f"{len(tuned.trials)} trials, of which {len(finished)} ran to the end",
        ["", "settings", "inputs", "RRMSE"],
        [*rows, ["last reading", "", None, tuned.best.user_attrs["last_reading"]]],
        "Scored on the newest training rows, so the best is flattered. A backtest gives the fair score.",
        words=2,
    )


def outcome(tuned: Tuned, out: Path, start: str) -> str:
    """`start` names the first trial's settings."""
    finished = [trial for trial in tuned.trials if trial.state == TrialState.COMPLETE]
    first = min((trial.values[0] for trial in finished if not trial.params), default=math.inf)
    best, last = tuned.best.values[0], tuned.best.user_attrs["last_reading"]
    if best < first:
        gain = "{} against {}".format(*apart(best, first)) if first < math.inf else cell_text(best)
        text = f"Trial {tuned.best.number} beat {start}: RRMSE {gain}. Its settings are in {out}. "
        text += "Give that to softsensor train, with the same history."
    elif tried := sum(bool(trial.params) for trial in tuned.trials):
        text = (
            f"Nothing beat {start} in {tried} other trial(s), so {out} keeps them. Run it again to search on."
        )
    else:
        text = (
            f"Nothing beat {start}, as no others were tried, so {out} keeps them. Run it again to search on."
        )
    return text + "\nThe last reading is better than every trial." * (last < best)


def _settings(trial: FrozenTrial) -> str:
    if not trial.params:
        return "as configured"
    training = dict(trial.user_attrs["changes"]["training"])
    values = training.pop("sizes") | {
        key: training[key] for key in ("lookback", "batch_size", "learning_rate") if key in training
    }
    return ", ".join(f"{key} {value}" for key, value in values.items())
