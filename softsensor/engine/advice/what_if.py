"""What would happen if controls were set to other values now, and held there."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from math import hypot, isfinite

import numpy as np
from msgspec import Struct

from softsensor.domain.durations import SECOND, to_time
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.records import Forecast, Outlook, Point
from softsensor.domain.responses import Response, Responses, Verdict
from softsensor.domain.samples import Floats
from softsensor.engine.permit import Confidence

_NINETY = 1.645 / 1.96  # a gain's interval holds 95 %, and a record's 90 %
_POINTS = 40


class Change(Struct, frozen=True):
    """Of a gas, with its 90 % interval."""

    seconds: float  # after the move
    value: float
    lower: float
    upper: float


class Period(Struct, frozen=True):
    """An outlook after the move."""

    period: str
    period_end: datetime
    limit: float
    before: float
    projected: float
    lower: float | None
    upper: float | None


class Effect(Struct, frozen=True):
    """On one gas. Only a `measured` one has figures."""

    verdict: Verdict
    direction: int  # 1 up, -1 down, 0 not known
    reason: str = ""
    course: tuple[Change, ...] = ()  # until it has settled
    forecast: tuple[Point, ...] = ()
    outlooks: tuple[Period, ...] = ()


class Move:
    """Changes of controls whose effects on one gas are all measured."""

    def __init__(self, sizes: Iterable[tuple[Response, float]], load: float | None) -> None:
        self._parts = [(response, size * np.array(response.gains(load))) for response, size in sizes]
        self.settling_time = max((response.settling_time or 0 for response, _ in self._parts), default=0)

    def after(self, seconds: Floats) -> tuple[Floats, Floats]:
        """The change by then, and the half-width of its interval."""
        change, variance = np.zeros((2, len(seconds)))
        for response, (gain, lower, upper) in self._parts:
            reached = response.reached(seconds)
            change, variance = change + gain * reached, variance + (reached * (upper - lower) / 2) ** 2
        return change, _NINETY * np.sqrt(variance)

    def in_period(self, outlook: Outlook, lost: float) -> tuple[float, float]:
        """The same for the period's mean, if `lost` seconds pass before the move reaches the readings."""
        left = max((outlook.period_end - outlook.time).total_seconds() - lost, 0)
        share = left / (outlook.period_end - outlook.period_start).total_seconds()
        change, width = self.after((np.arange(200) + 0.5) / 200 * left)
        return share * float(change.mean()), share * float(width.mean())


def what_if(
    responses: Responses,
    settings: Mapping[str, float],
    now: Mapping[str, float],
    forecasts: Iterable[Forecast] = (),
    outlooks: Iterable[Outlook] = (),
    confidences: Mapping[str, Confidence] | None = None,
) -> dict[str, Effect]:
    """By gas. `now` has the present values of the controls and of the load, and the records are the newest.

    Raises UserError for a setting, or a present state, outside what the history covered.
    """
    if not settings:  # or every gas would be measured to stay as it is
        raise UserError(f"No control is set. Give a value for one of {', '.join(responses.covered)}.")
    sizes = {name: _size(responses, name, value, now) for name, value in settings.items()}
    for name, (low, high) in responses.unfamiliar(settings, now).items():
        raise UserError(
            f"{name} is at {now[name]:.4g} now, and the history had it only from {low:g} to {high:g}."
        )
    load, forecasts, outlooks = now.get(responses.load or ""), list(forecasts), list(outlooks)
    effects = {}
    for gas, delay in responses.delays.items():
        parts = [(responses.of(name, gas), size) for name, size in sizes.items() if size]
        if unsized := [response for response, _ in parts if response.verdict != "measured"]:
            ways = {int(response.sign * np.sign(size)) for response, size in parts}
            way = ways.pop() if len(ways) == 1 else 0
            reason = " ".join(f"{each.control}: {each.reason}" for each in unsized)
            effects[gas] = Effect("direction" if way else "unknown", way, reason)
            continue
        move, confidence = Move(parts, load), (confidences or {}).get(gas)
        seconds = np.linspace(0, 1.5 * move.settling_time, _POINTS + 1)
        change, width = move.after(seconds)
        course = np.transpose([seconds, change, change - width, change + width]).tolist()
        effects[gas] = Effect(
            "measured",
            int(np.sign(change[-1])),
            course=tuple(Change(*row) for row in course),
            forecast=tuple(
                point for each in forecasts if each.target == gas for point in _points(each, move)
            ),
            outlooks=tuple(
                period_after(each, *move.in_period(each, delay), confidence)
                for each in outlooks
                if each.target == gas and each.projected is not None and is_of_concentration(each)
            ),
        )
    return effects


def is_of_concentration(outlook: Outlook) -> bool:
    """And so in the unit of a gain, unlike one of a mass or a rate."""
    return outlook.period.partition("_")[2] in ("", "rolling")


def period_after(outlook: Outlook, change: float, width: float, confidence: Confidence | None) -> Period:
    """`change` is of the readings' mean, which the permit's `confidence` is subtracted from."""
    assert outlook.projected is not None
    raw, validated = (confidence.raw, confidence.validated) if confidence else (float, float)
    before = (None if each is None else raw(each) for each in (outlook.lower, outlook.upper))
    projected, *bounds = _shifted(raw(outlook.projected), *before, change=change, width=width)
    lower, upper = (None if each is None else validated(each) for each in bounds)
    return Period(
        outlook.period,
        outlook.period_end,
        outlook.limit,
        outlook.projected,
        validated(projected),
        lower,
        upper,
    )


def _size(responses: Responses, name: str, value: float, now: Mapping[str, float]) -> float:
    if name not in responses.covered:
        hint = did_you_mean(name, responses.covered) or f" Those are {', '.join(responses.covered)}."
        raise UserError(f"{name!r} is not one of the controls that advise has studied.{hint}")
    low, high = responses.covered[name]
    if not low <= value <= high:
        raise UserError(
            f"The history had {name} only from {low:g} to {high:g}, so nothing is known of {value:g}."
        )
    if not isfinite(now.get(name, np.nan)):
        raise UserError(f"The present value of {name} is not known, so neither is the move.")
    return value - now[name]


def _points(forecast: Forecast, move: Move) -> Iterable[Point]:
    ahead = np.array([to_time(point.time) - to_time(forecast.issued) for point in forecast.points]) / SECOND
    for point, change, width in zip(forecast.points, *move.after(ahead), strict=True):
        if point.value is not None:
            moved = _shifted(point.value, point.lower, point.upper, change=float(change), width=float(width))
            yield Point(point.time, point.lead, *moved)


def _shifted(
    value: float, *bounds: float | None, change: float, width: float
) -> tuple[float, float | None, float | None]:
    """The two errors are independent. What was not negative stays so."""
    (lower, upper), least = bounds, 0.0 if value >= 0 else -np.inf
    return (
        max(value + change, least),
        None if lower is None else max(value + change - hypot(value - lower, width), min(least, lower)),
        None if upper is None else max(value + change + hypot(upper - value, width), least),
    )
