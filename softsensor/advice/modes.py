"""The mode map: for each band of load, the usual settings beside those of the cleanest steady hours."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from softsensor.advice.lags import unexplained
from softsensor.advice.study import Study
from softsensor.domain.durations import HOUR
from softsensor.domain.responses import Response
from softsensor.domain.samples import Floats
from softsensor.engine.tables.arrays import mean_of, step_of

MADE_FROM, CLEANEST = 2 / 3, 0.25  # shares of the steady hours, and of those of a band
FEWEST_HOURS, _FEWEST_LATER, _MOST_BANDS = 12, 4, 6
_STEADY = 0.1  # of the load's span: its spread within an hour, and its change from the hour before
_USUAL_SPREAD = 1.5  # times the median one: the steam of a waste plant swings even in steady running
_NARROWEST = 0.05  # of a band, as a share of the highest load
_DIFFERS = 0.25  # standard deviations of a setting
_SURE = 2.0  # t value

Check = Literal[
    "holds", "does not hold", "against a response", "same settings", "too few later hours", "too few hours"
]
Hours = Mapping[str, Floats]  # each tag's and gas's means


@dataclass(frozen=True)
class Mode:
    band: tuple[float, float] | None  # of the load; None without one
    hours: int
    check: Check
    cleanest_hours: int = 0
    usual: dict[str, float] = field(default_factory=dict)  # by setting and gas
    cleanest: dict[str, float] = field(default_factory=dict)
    later_hours: int = 0  # with settings like those of the cleanest
    later_change: float | None = None  # of the gas in those, from the other later hours
    against: tuple[str, ...] = ()  # controls whose cleanest setting is known to raise the gas


def map_modes(study: Study, target: str, responses: Sequence[Response]) -> list[Mode]:
    """The cleanest hours are those with the least of `target`."""
    hours, load = _steady_hours(study, target), study.unit.load
    early = np.arange(len(hours[target])) < MADE_FROM * len(hours[target])
    signs = {each.control: each.sign for each in responses if each.target == target}
    modes = []
    for band in _bands(hours[load]) if load else [None]:
        inside = (hours[load] >= band[0]) & (hours[load] < band[1]) if load and band else np.ones_like(early)
        made, later = (
            {name: means[rows] for name, means in hours.items()} for rows in (inside & early, inside & ~early)
        )
        if inside.any():
            modes.append(_mode(study, target, band, made, later, signs))
    return modes


def _steady_hours(study: Study, target: str) -> Hours:
    unit, names = study.unit, [*study.settings, *filter(None, [study.unit.load])]
    numbers, hour = np.unique(step_of(study.time, HOUR), return_inverse=True)

    def total(values: Floats) -> Floats:
        return np.bincount(hour, np.nan_to_num(values), len(numbers)).astype(float)

    def means(values: Floats) -> Floats:
        return mean_of(total(values), total(np.isfinite(values) * 1.0))

    hours = {
        name: means(values) for name, values in {**{n: study.tags[n] for n in names}, **study.gases}.items()
    }
    ran, read = (
        total(study.running * 1.0) >= 0.95 * (HOUR // unit.step),
        total(np.isfinite(study.gases[target]) * 1.0),
    )
    steady = ran & (read > 0) & np.isfinite([hours[name] for name in names]).all(axis=0)
    if steady.any():
        steady &= read >= 0.75 * np.median(read[steady])
        steady &= np.r_[False, ran[:-1] & (np.diff(numbers) == 1)]
    if unit.load and steady.any():
        load = hours[unit.load]
        spread, level = (
            np.sqrt(means((study.tags[unit.load] - load[hour]) ** 2)),
            abs(np.median(load[steady])),
        )
        usual = np.clip(_USUAL_SPREAD * np.median(spread[steady]), 0.02 * level, _STEADY * level)
        most = max(_STEADY * np.ptp(np.quantile(load[steady], [0.01, 0.99])), usual)
        steady &= (spread <= most) & (np.abs(np.diff(load, prepend=np.nan)) <= 2 * most)
    return {name: values[steady] for name, values in hours.items()}


def _bands(load: Floats) -> Iterator[tuple[float, float]]:
    """Of a round width."""
    if not len(load):
        return iter(())
    low, high = np.quantile(load, [0.01, 0.99])
    rough = max((high - low) / (_MOST_BANDS - 1), _NARROWEST * abs(high)) or 1.0
    power = 10 ** np.floor(np.log10(rough))
    width = next(factor * power for factor in (1, 2, 2.5, 5, 10) if factor * power >= rough)
    return pairwise(
        float(f"{edge * width:.10g}") for edge in range(int(low // width), int(high // width) + 2)
    )


def _mode(
    study: Study,
    target: str,
    band: tuple[float, float] | None,
    made: Hours,
    later: Hours,
    signs: Mapping[str, int],
) -> Mode:
    unit, count = study.unit, len(made[target])
    if count < FEWEST_HOURS:
        return Mode(band, count, "too few hours")

    def at_one_load(hours: Hours, name: str) -> Floats:
        """Or the cleanest hours would just be those at one end of the band."""
        values, known = hours[name].copy(), np.isfinite(hours[name])
        if unit.load and unit.load != name and known.sum() > 2:
            base = np.array([np.ones(len(values)), hours[unit.load] - hours[unit.load].mean()])[:, known]
            values[known] = unexplained(base, values[known]) + values[known].mean()
        return values

    def mean(values: Floats) -> float:
        return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan

    levels = {name: at_one_load(made, name) for name in (*unit.targets, *study.settings)}
    best = np.argsort(levels[target])[: round(CLEANEST * count)]
    usual = {name: mean(values) for name, values in levels.items()}
    cleanest = {name: mean(values[best]) for name, values in levels.items()}
    chosen = [name for name in study.settings if name not in (unit.load, *study.in_loops)]
    spreads = {name: levels[name].std() for name in chosen if np.ptp(made[name])}
    way = {name: (cleanest[name] - usual[name]) / spread for name, spread in spreads.items() if spread}
    against = tuple(name for name in way if way[name] * signs.get(name, 0) > _DIFFERS)

    # A later hour is like the cleanest if its settings are nearer to theirs than to the usual ones.
    along = sum(way[name] * (at_one_load(later, name) - usual[name]) / spreads[name] for name in way)
    like = np.zeros(len(later[target])) + along > sum(each**2 for each in way.values()) / 2
    check: Check = "too few later hours" if way else "same settings"
    change = None
    if min(like.sum(), (~like).sum()) >= _FEWEST_LATER:
        change, t_value = _difference(at_one_load(later, target), like)
        check = "holds" if t_value < -_SURE else "does not hold"
    check = "against a response" if against else check
    return Mode(band, count, check, len(best), usual, cleanest, int(like.sum()), change, against)


def _difference(values: Floats, chosen: np.ndarray) -> tuple[float, float]:
    """Of the chosen from the others, with its t value. Hours in a row are alike, and count for less."""
    change = float(values[chosen].mean() - values[~chosen].mean())
    rest, marks = values - values[~chosen].mean() - change * chosen, chosen - chosen.mean()
    alike = max(np.prod([each[1:] @ each[:-1] / max(each @ each, 1e-150) for each in (rest, marks)]), 0)
    variance = rest @ rest / (len(rest) - 2) / (marks @ marks) * (1 + alike) / (1 - alike)
    return change, change / max(float(np.sqrt(variance)), 1e-150)
