"""The tables of `advise`, for spreadsheets and programs."""

import csv
import re
from collections.abc import Iterable, Sequence
from math import isfinite
from pathlib import Path

from softsensor.advice.modes import Mode
from softsensor.advice.study import Study
from softsensor.domain.responses import Response
from softsensor.evaluation.records import FORMULA

PAGE, MODES, TABLE, STORED = "advice.html", "modes.csv", "responses.csv", "responses.json"
OF_A_RESPONSE = (
    "control",
    "target",
    "gain",
    "lower",
    "upper",
    "verdict",
    "dead_time",
    "settling_time",
    "reason",
)
_OF_A_MODE = "hours", "cleanest_hours", "check", "later_hours", "later_change"


def write_responses(path: Path, responses: Iterable[Response]) -> None:
    _write(path, OF_A_RESPONSE, ([getattr(each, key) for key in OF_A_RESPONSE] for each in responses))


def write_modes(path: Path, study: Study, target: str, modes: Iterable[Mode]) -> None:
    names = [*study.settings, *study.gases]
    pairs = [f"{kind}_{name}" for name in names for kind in ("usual", "cleanest")]
    rows = (
        [target, *(mode.band or (None, None)), *(getattr(mode, key) for key in _OF_A_MODE)]
        + [kind.get(name) for name in names for kind in (mode.usual, mode.cleanest)]
        for mode in modes
    )
    _write(path, ["target", "load_from", "load_to", *_OF_A_MODE, *pairs], rows)


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_cell, row) for row in (columns, *rows))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}" if isfinite(value) else None
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value
