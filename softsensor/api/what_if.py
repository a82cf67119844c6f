"""A what-if as DataFrames."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import pandas as pd
from msgspec.structs import asdict

from softsensor.domain.records import Forecast
from softsensor.engine.advice.what_if import Effect, Period

_INTERVAL = ["lower", "upper"]


class WhatIf(NamedTuple):
    """Only a gas whose `verdict` is "measured" has figures. Intervals hold 90 %."""

    effects: pd.DataFrame
    """By gas: the verdict, the `direction` (1 up, -1 down, 0 not known), and the settled `change`."""
    forecasts: pd.DataFrame
    """By gas and lead: the forecast `before`, and its `value` after the move."""
    outlooks: pd.DataFrame
    """By gas and period: the projected mean `before`, and after the move."""

    @classmethod
    def of(cls, effects: Mapping[str, Effect], forecasts: Iterable[Forecast]) -> Self:
        before = {(each.target, point.lead): point.value for each in forecasts for point in each.points}
        settled, points, periods = [], [], []
        for gas, effect in effects.items():
            own = {"target": gas}
            last = asdict(effect.course[-1]) if effect.course else {}
            settled.append(own | asdict(effect) | last | {"change": last.get("value", float("nan"))})
            points += [own | asdict(each) | {"before": before[gas, each.lead]} for each in effect.forecast]
            periods += [own | asdict(each) for each in effect.outlooks]
        return cls(
            pd.DataFrame(settled, columns=["target", "verdict", "direction", "change", *_INTERVAL, "reason"]),
            pd.DataFrame(points, columns=["target", "time", "lead", "before", "value", *_INTERVAL]),
            pd.DataFrame(periods, columns=["target", *Period.__struct_fields__]),
        )
