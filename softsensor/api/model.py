"""A bundle with the settings that it runs under."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from msgspec.structs import asdict

from softsensor.api.arguments import Time, name_of, time_of, unit_table
from softsensor.api.frames import FrameReader
from softsensor.api.messages import python_errors, warn
from softsensor.api.reading import File, Source, noted, open_source
from softsensor.api.results import Backtest, Records
from softsensor.api.stream import Stream, caught_up
from softsensor.api.what_if import WhatIf
from softsensor.bundle.folder import GRAPHS, Bundle, load_bundle, write_bundle
from softsensor.bundle.packing import pack_bundle
from softsensor.bundle.responses import with_responses
from softsensor.bundle.serving import engine_maker
from softsensor.config.history import HistorySettings
from softsensor.config.settings import load_settings, unit_settings
from softsensor.config.unit import TagSettings, UnitSettings
from softsensor.domain.durations import format_duration, format_time, to_datetime
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.evaluation.backtest import backtest
from softsensor.history import History
from softsensor.history.reader import with_tags
from softsensor.history.tag_names import folded


class Model:
    """Comes from `fit` or `load`. Every call starts afresh from what training has learned."""

    def __init__(self, bundle: Bundle, unit: UnitSettings) -> None:
        files = pack_bundle(bundle)
        self._graphs = [files[name] for name in GRAPHS]
        self._bundle = replace(bundle, path=Path(f"model {bundle.manifest.id}"))
        self._unit = with_responses(unit)
        engine_maker(unit, bundle)  # refuses settings that contradict the bundle

    def __repr__(self) -> str:
        manifest = self._bundle.manifest
        return (
            f"<Model {manifest.id} of {', '.join(self.targets)}: {manifest.network}, {len(self.inputs)} "
            f"inputs, steps of {format_duration(manifest.step)}, until {format_time(manifest.trained_until)}>"
        )

    @property
    def targets(self) -> list[str]:
        return list(self._unit.targets)

    @property
    def inputs(self) -> list[str]:
        return self._bundle.manifest.inputs

    @property
    def trained_until(self) -> pd.Timestamp:
        return pd.Timestamp(to_datetime(self._bundle.manifest.trained_until))

    @property
    def notes(self) -> list[str]:
        """What training chose and found."""
        return list(self._bundle.manifest.notes)

    @property
    def settings(self) -> dict[str, Any]:
        """The unit's table for a daemon that is to serve it, less `topics` and `bundle`."""
        return deepcopy(self._unit.portable)

    def save(self, path: File) -> None:
        """As a bundle, which the daemon and the commands read. One that is there becomes NAME.previous."""
        manifest = msgspec.structs.replace(self._bundle.manifest, settings=self._unit.portable)
        estimator, forecaster = self._graphs
        write_bundle(Path(path).expanduser().resolve(), manifest, estimator, forecaster, self._bundle.learned)

    def predict(self, history: Source, *, start: Time | None = None) -> pd.DataFrame:
        """The estimates, with the columns of estimates.csv: a row for each step and target.

        They begin at `start`, or else where training ended. Earlier rows only fill the windows. The
        analyser's readings correct the estimates as they arrive, and a row rests on nothing later.
        """
        return self._records(history, start).estimates

    def forecast(self, history: Source, *, start: Time | None = None) -> pd.DataFrame:
        """The forecasts, with the columns of forecasts.csv: a row for each step, target and lead."""
        return self._records(history, start).forecasts

    def backtest(self, history: Source, *, start: Time | None = None) -> Backtest:
        """Every record and score of `softsensor backtest`."""
        with python_errors():
            rows, first = self._open(history), time_of("start", start, self._unit.timezone)
            return Backtest(backtest(self._unit, rows, self._bundle, first, outages=True), self._unit)

    def stream(self, *, start: Time | None = None) -> Stream:
        """Takes one row at a time. Rows before `start`, or else the end of training, fill the windows."""
        unit, first = self._unit, time_of("start", start, self._unit.timezone)
        engine = engine_maker(unit, self._bundle, step_means=False)()
        engine.predict_from(self._bundle.manifest.trained_until if first is None else first)
        return Stream(engine, FrameReader(self._of_frames, unit.timezone), self.inputs)

    def advise(self, history: Source) -> pd.DataFrame:
        """Finds what each of its `controls` does to each gas, and gives the columns of responses.csv.

        From then on, what-ifs and advice rest on these responses. `save` does not keep them.
        """
        from softsensor.advice.files import OF_A_RESPONSE  # slow to import
        from softsensor.advice.reading import read_study
        from softsensor.advice.responses import as_stored, find_responses

        if not (unit := self._unit).controls:
            example = 'controls={"urea": {"range": [0, 600], "max_move": 50}}'
            raise UserError(f"The model has no controls. Give them to fit or load, as in {example}.")
        with python_errors():
            study = read_study(unit, with_tags(self._open(history), unit.expected), None, None)
            found = as_stored("", study, find_responses(study))
        for doubt in study.doubts:
            warn(doubt)
        self._unit = unit.with_responses(found)
        return pd.DataFrame(map(asdict, found.responses), columns=list(OF_A_RESPONSE))

    def what_if(self, history: Source, settings: Mapping[Any, float]) -> WhatIf:
        """What would follow if the controls were set to these values at the history's end, and held."""
        with python_errors():
            rows = self._open(history)
            stream = caught_up(self.stream(start=to_datetime(self._usual_start(rows))), rows)
        return stream.what_if(settings)

    def _records(self, history: Source, start: Time | None) -> Records:
        with python_errors():
            rows, first = self._open(history), time_of("start", start, self._unit.timezone)
            first = self._usual_start(rows) if first is None else first
            return Records(backtest(self._unit, rows, self._bundle, first).records)

    def _usual_start(self, history: History) -> int:
        if history.last >= (until := self._bundle.manifest.trained_until):
            return until
        warn("The history ends before the training did, so its results may flatter the model.")
        return history.first

    @property
    def _of_frames(self) -> HistorySettings:
        """Where the unit's files keep their times says nothing of a DataFrame."""
        return self._unit.history.model_copy(update=dict.fromkeys(("time_column", "start", "interval")))

    def _open(self, source: Source) -> History:
        unit, is_frame = self._unit, isinstance(source, pd.DataFrame)
        tags = dict.fromkeys(self.inputs, TagSettings()) | unit.declared
        settings = self._of_frames if is_frame else unit.history
        history = noted(open_source(source, settings, unit.timezone, tags, unit.spec()))
        columns = [*map(name_of, source.columns)] if isinstance(source, pd.DataFrame) else []
        _check_tags(unit, self.inputs, history, [*history.names, *history.rejected, *columns])
        return history


def _check_tags(unit: UnitSettings, inputs: list[str], history: History, columns: list[str]) -> None:
    """A column without a number is a failed instrument, which the engine bridges. No column is a mistake."""
    spec, present = unit.spec(), set(map(folded, columns))
    needed = [*inputs, *([unit.running_when.tag] if unit.running_when else ())]
    for name, target in spec.targets.items():
        if name in history.names:
            needed += target.companions
        elif target.analyser:
            warn(f"The history has no reading of {name!r}, so nothing corrects its estimates.")
    lacking = [
        name
        for name in dict.fromkeys(needed)
        if present.isdisjoint(map(folded, (name, *spec.tag(name).sources)))
    ]
    if lacking:
        hint = did_you_mean(lacking[0], set(columns) - {*needed, *unit.targets})
        raise UserError(
            f"The model needs {', '.join(map(repr, lacking))}, which the history lacks.{hint} "
            "To run as if an instrument had failed, give it a column of NaN."
        )


def load(path: File, *, config: File | None = None, unit: str | None = None, **settings: Any) -> Model:
    """A bundle that `Model.save` or `softsensor train` has written. It needs no torch.

    It runs under the settings of its training, or under those of a `unit` in the file `config`. `settings`
    change them, as in `limits={"1h": 200}` or `correction="frozen"`.
    """
    with python_errors():
        bundle = load_bundle(Path(path).expanduser())
        if config is not None:
            configured = load_settings(Path(config).expanduser()).pick_one(unit)[1]
            table: dict[str, Any] = configured.portable | {"responses": configured.responses}
        elif unit is not None:
            raise UserError("unit names one in a configuration. Give that file as config.")
        else:
            table = _trained_under(bundle)
        return Model(bundle, unit_settings(table, unit_table(settings, table["targets"])))


def _trained_under(bundle: Bundle) -> dict[str, Any]:
    manifest = bundle.manifest
    if manifest.settings is not msgspec.UNSET:
        return manifest.settings
    lacks = f"{bundle.path} is from an earlier version, and does not hold its unit's settings"
    if any(target.conversion for target in manifest.targets):
        raise UserError(f"{lacks}. Give its configuration as config.")
    warn(f"{lacks}, such as flags and limits. To apply them, give its configuration as config.")
    return {
        "step": format_duration(manifest.step),
        "horizon": manifest.horizon,
        "targets": {target.name: {"delay": format_duration(target.delay)} for target in manifest.targets},
        "tags": {each.name: {"role": "totaliser"} for each in manifest.input_profiles if each.totaliser},
    }
