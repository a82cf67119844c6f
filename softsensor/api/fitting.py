"""`softsensor init` and `softsensor train` in one call."""

import tomllib
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from softsensor.api.arguments import Duration, Time, names_of, plain, time_of, unit_table
from softsensor.api.messages import python_errors
from softsensor.api.model import Model
from softsensor.api.reading import Source, as_repeatable, noted, open_source
from softsensor.bundle.folder import load_bundle
from softsensor.config.history import reading_settings
from softsensor.config.settings import unit_settings
from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError
from softsensor.history.first_config import first_config, target_names
from softsensor.history.proposal import propose
from softsensor.history.reader import with_tags


def fit(
    history: Source,
    target: Hashable | Iterable[Hashable],
    *,
    step: Duration | None = None,
    delay: Duration | None = None,
    until: Time | None = None,
    timezone: str | None = None,
    **settings: Any,
) -> Model:
    """Trains a model of one analyser tag, or of several. It needs the `train` extra.

    Training stops before `until`, or else leaves the last fifth for a backtest. `delay` is the analyser's
    dead time. `timezone` is that of times that name none and of the averages' clock; by default the
    index's, or UTC. `settings` are the keys of a unit, of a target or of training, such as
    `inputs=["load", "O2"]`, `limits={"1h": 200}` or `budget="30s"`.

    What is not given is suggested by the history, as in `softsensor init`. Check it in `Model.settings`.
    """
    if isinstance(target, pd.Series | pd.DataFrame):  # as in scikit-learn's fit(X, y)
        raise UserError('target is a name, as in target="NOx". Keep its column in the history.')
    with python_errors():
        history, given = as_repeatable(history), {"step": step, "delay": delay, **settings}
        unit = _unit(history, names_of(target), plain(timezone) or _zone_of(history), given)
        end = time_of("until", until, unit.timezone)
        rows = noted(open_source(history, unit.history, unit.timezone, unit.declared, unit.spec()))
        with_tags(rows, unit.expected)
        with _torch(), TemporaryDirectory(prefix="softsensor-fit-") as folder:
            from softsensor.workflows.train import train

            train(unit, rows, Path(folder, "bundle"), end)
            return Model(load_bundle(Path(folder, "bundle")), unit)


def _unit(source: Source, targets: list[str], timezone: str, given: dict[str, Any]) -> UnitSettings:
    if not targets:
        raise UserError("target is empty. Name the analyser's column.")
    reading, timezone = reading_settings({"timezone": timezone})
    history = open_source(source, reading, timezone, {})
    names = target_names(history, targets)
    changes = unit_table(given, names.values())
    text = first_config("unit", history, names, propose(history, [*names]), reading, timezone)
    suggested = tomllib.loads(text)["units"]["unit"]
    for name in changes.get("inputs", ()):  # the caller vouches for them
        if suggested.get("tags", {}).get(name, {}).get("role") == "analyser":
            del suggested["tags"][name]["role"]
    return unit_settings(suggested, changes)


def _zone_of(source: Source) -> str:
    zone = getattr(source.index, "tz", None) if isinstance(source, pd.DataFrame) else None
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"  # zoneinfo's, or pytz's


@contextmanager
def _torch() -> Iterator[None]:
    """Training changes the number of torch's threads, which the caller's own work may depend on."""
    try:
        import torch

        threads = torch.get_num_threads()
        try:
            yield
        finally:
            torch.set_num_threads(threads)
    except ModuleNotFoundError as error:
        error.add_note("softsensor.fit needs the 'train' extra. In the softsensor folder, run:")
        error.add_note('pip install ".[train]"')
        raise
