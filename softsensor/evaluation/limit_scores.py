"""How well a limit's warnings did, beside the plain rule "the mean so far is over the limit"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from softsensor.domain.durations import MINUTE
from softsensor.engine.compliance.limits import most_within
from softsensor.evaluation.scores import coverage, ratio, score_together


@dataclass(frozen=True)
class RuleScores:
    caught: int  # exceedances with a warning before their period was decided
    caught_share: float | None
    caught_by_mid_period: int
    false_warnings: int  # periods with a warning and no exceedance
    notice_minutes: float | None  # the median from the warning until then, over those caught
    mid_period_mae: float | None


@dataclass(frozen=True)
class LimitScores:
    limit: float
    periods: int  # with a valid average
    exceeded: int
    outlook: RuleScores
    mean_so_far: RuleScores
    mid_period_coverage: float | None  # of the outlook's 90 % interval


def limit_scores(
    limit: float, averages: pd.DataFrame, outlooks: pd.DataFrame, warnings: pd.DataFrame
) -> LimitScores:
    """From the final averages, the outlooks and the warning's changes, all of one target and period."""
    began = outlooks["time"].min()
    truth = averages[averages["valid"]].set_index("time")["value"]
    outlooks = outlooks[outlooks["period_start"].isin(truth.index)]
    exceeded = truth.index[truth > most_within(limit)]
    # A period is decided with its last reading, which may come long before its end. That is no warning.
    following = outlooks.groupby("period_start")["time"].shift(-1).fillna(outlooks["period_end"])
    undecided = outlooks["allowed"].notna()
    decided = following[undecided].groupby(outlooks["period_start"]).max()
    outlooks = outlooks[undecided]
    past_middle = outlooks[2 * outlooks["time"] >= outlooks["period_start"] + outlooks["period_end"]]
    middle = past_middle.drop_duplicates("period_start")
    middle = middle[middle["period_start"] + middle["period_end"] >= 2 * began]  # else it has no outlook then
    final = truth[middle["period_start"]].to_numpy()
    errors = score_together(final, **{name: middle[name].to_numpy(float) for name in ("projected", "so_far")})

    def rule(warning: np.ndarray, mae: float | None) -> RuleScores:
        first = outlooks[warning].drop_duplicates("period_start")
        right = first[first["period_start"].isin(exceeded)]
        notice = right["period_start"].map(decided) - right["time"]
        return RuleScores(
            caught=len(right),
            caught_share=ratio(len(right), len(exceeded)),
            caught_by_mid_period=int(
                (2 * right["time"] <= right["period_start"] + right["period_end"]).sum()
            ),
            false_warnings=len(first) - len(right),
            notice_minutes=float(notice.median() / MINUTE) if len(right) else None,
            mid_period_mae=mae,
        )

    return LimitScores(
        limit=limit,
        periods=len(truth),
        exceeded=len(exceeded),
        outlook=rule(_warned(outlooks, warnings), errors["projected"].mae),
        mean_so_far=rule((outlooks["so_far"] > most_within(limit)).to_numpy(), errors["so_far"].mae),
        mid_period_coverage=coverage(final, middle["lower"].to_numpy(float), middle["upper"].to_numpy(float)),
    )


def first_warnings(outlooks: pd.DataFrame, warnings: pd.DataFrame) -> dict[int, int]:
    """By the end of each period that was warned of before it was decided, when that first was."""
    undecided = outlooks[outlooks["allowed"].notna()]
    return undecided[_warned(undecided, warnings)].groupby("period_end")["time"].min().to_dict()


def _warned(outlooks: pd.DataFrame, warnings: pd.DataFrame) -> np.ndarray:
    changes = np.searchsorted(warnings["time"], outlooks["time"], side="right")
    return np.append(False, warnings["active"])[changes]
