"""Which tags a model gets as inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softsensor.config.selection import Method, SelectionSettings
from softsensor.domain.errors import UserError, did_you_mean
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.history.roles import totalisers
from softsensor.training.inputs.importance import MEASURES, subsample

# Low, because losing a weak real input costs more than keeping a useless one.
MIN_IMPORTANCE: dict[Method, float] = {"forest": 0.001, "pearson": 0.05, "mutual_information": 0.02}
_FEWEST_READINGS = 24


@dataclass(frozen=True)
class Ranking:
    names: list[str]
    target_names: list[str]
    importance: Floats  # [tags, targets]
    lags: Ints  # [tags, targets], in steps
    unfit: dict[str, str]  # tags that were not ranked, and why


@dataclass(frozen=True)
class Selection:
    chosen: list[str]  # the most important first
    ranking: Ranking


def rank_inputs(
    inputs: Floats,
    targets: Floats,
    names: Sequence[str],
    target_names: Sequence[str],
    settings: SelectionSettings,
    seed: int,
) -> Ranking:
    """Rows are consecutive training steps, with NaN for missing and the readings' delay taken out."""
    for name, count in zip(target_names, (~np.isnan(targets)).sum(axis=0), strict=True):
        if count < _FEWEST_READINGS:
            raise UserError(f"{name!r} has believable readings in only {count} steps. Give more history.")
    read = ~np.isnan(targets).all(axis=1)
    unfit = {
        name: flaw for name, column in zip(names, inputs.T, strict=True) if (flaw := _flaw(column[read]))
    }
    fit = [index for index, name in enumerate(names) if name not in unfit]
    if not fit:
        flaws = "".join(f" {name!r} {flaw}." for name, flaw in list(unfit.items())[:3])
        raise UserError(f"No tag can be an input.{flaws} Give history with process tags beside the targets.")
    sample = [subsample(inputs[:, fit], target, settings.max_lag) for target in targets.T]
    importance = np.stack([MEASURES[settings.method](each, settings, seed) for each in sample], axis=1)
    lags = np.stack([each.lags for each in sample], axis=1)
    return Ranking([names[index] for index in fit], list(target_names), importance, lags, unfit)


def _flaw(column: Floats) -> str | None:
    values = column[~np.isnan(column)]
    if len(values) < len(column) / 2:
        return "is missing in over half of the steps"
    if np.ptp(values) == 0:
        return "never changes"
    # A running total is a clock: it fits any drift in training, and then leaves its range for good.
    if totalisers(values[:, None]):
        return 'only counts up; with role = "totaliser" its rate is used'
    return None


def choose(ranking: Ranking, settings: SelectionSettings) -> list[str]:
    if settings.method == "none":
        return ranking.names
    thresholds = _thresholds(ranking, settings)
    cuts = [_cut(*each, settings.cumulative) for each in zip(ranking.importance.T, thresholds, strict=True)]
    kept = np.any(cuts, axis=0) if settings.shared == "union" else np.all(cuts, axis=0)
    if not kept.any():
        raise UserError(
            'selection.shared = "intersection": no tag was chosen for all targets. '
            'Use "union", or lower selection.threshold.'
        )
    # By each tag's best place with any target, so that the cap leaves every target its strongest tags.
    places = np.where(np.transpose(cuts), (-ranking.importance).argsort(axis=0).argsort(axis=0), len(kept))
    order = np.lexsort((-ranking.importance.max(axis=1), places.min(axis=1)))
    return [ranking.names[index] for index in order if kept[index]][: settings.max_inputs]


def _thresholds(ranking: Ranking, settings: SelectionSettings) -> list[float]:
    names, given = ranking.target_names, settings.threshold
    if isinstance(given, float):
        return [given] * len(names)
    given = given or {}
    for name in given.keys() - set(names):
        hint = did_you_mean(name, names) or f" The targets are {', '.join(names)}."
        raise UserError(f"selection.threshold: {name!r} is not a target.{hint}")
    usual = [
        max(MIN_IMPORTANCE[settings.method], _noise_floor(importance)) for importance in ranking.importance.T
    ]
    return [given.get(name, threshold) for name, threshold in zip(names, usual, strict=True)]


def _noise_floor(importance: Floats) -> float:
    """Useless tags scatter evenly about zero, so many negative ones show what chance can reach."""
    negative = importance[importance < 0]
    return float(-np.quantile(negative, 0.01)) if len(negative) >= 20 else 0.0


def _cut(importance: Floats, threshold: float, cumulative: float | None) -> Bools:
    kept = importance >= threshold
    order = np.argsort(-importance)
    if cumulative is not None:
        descending = np.maximum(importance[order], 0)
        kept[order] &= descending.cumsum() - descending < cumulative * descending.sum()
    kept[order[0]] = True  # a model needs an input
    return kept
