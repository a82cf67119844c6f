"""Which tag follows which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softsensor.advice.lags import held, past, pasts, spans, unexplained
from softsensor.domain.samples import Floats

_BLOCKS = 30
_NEAR = 5  # steps


def follows(tag: Floats, cause: Floats, given: Sequence[Floats], reach: int, at_once: bool = False) -> float:
    """How much better the tag is predicted with the past of `cause`: an F statistic, about 1 if no better."""
    rows = ~np.isnan(tag + cause)
    known = np.vstack([pasts(given, spans(reach), len(tag)), past(tag, spans(reach, first=1))])[:, rows]
    added = past(cause, spans(reach, first=0 if at_once else 1))[:, rows]
    if rows.sum() < 2 * (len(known) + len(added)):
        return 0.0
    rest = unexplained(known, np.vstack([added, tag[rows]]))
    # A score test, whose errors may differ from row to row.
    scores = rest[:-1] * rest[-1]
    if rest[-1].std() <= 1e-9 * np.abs(tag[rows]).max():
        return 0.0
    ones = np.ones(scores.shape[1])
    return float(len(ones) - (unexplained(scores, ones) ** 2).sum()) / len(added)


def closeness(gas: Floats, tag: Floats, reach: int) -> float:
    """The strongest correlation of their changes, over a few lengths of time."""
    pair, found = np.array([held(gas), held(tag)]), [0.0]
    for length in spans(reach // 4, 4, first=1):
        count = len(gas) // length
        means = pair[:, : count * length].reshape(2, count, length).mean(axis=2)
        found.append(together(*means) - 3 / np.sqrt(count))  # less what chance gives
    return max(found)


def together(one: Floats, other: Floats) -> float:
    """The size of the correlation of their changes within a step."""
    changes = np.diff([held(one), held(other)])
    return abs(changes[0] @ changes[1]) / max(float(np.prod(np.linalg.norm(changes, axis=1))), 1e-150)


def in_step(moves: Floats, tag: Floats) -> float:
    """The share of the moves that the tag's changes account for, a few steps before or after them."""
    # Between means, or a meter's noise would hide it.
    own, other = (np.diff(past(each, _NEAR * np.arange(3)), axis=0)[0] for each in (moves, tag))
    rest = unexplained(np.array([np.roll(other, shift) for shift in range(-_NEAR, _NEAR + 1)]), own)
    return 1 - float(rest @ rest / (own @ own)) if own.any() else 0.0


def leads(tag: Floats, moves: Floats) -> bool:
    """Whether its changes come before the moves, so that it is no effect of them."""
    at_once = together(tag, moves)
    return any(together(tag[:-lag], moves[lag:]) > at_once for lag in range(1, _NEAR + 1))


@dataclass(frozen=True)
class Aftermath:
    """Each by ever longer times after the change."""

    slopes: Floats
    t_values: Floats  # [the whole history and then its thirds, times]
    shares: Floats  # how much of what is unforeseen in the outcome by then such changes account for


def aftermath(tag: Floats, outcome: Floats, given: Sequence[Floats], reach: int) -> Aftermath:
    """What the outcome does after a change in the tag that nothing predicted: a local projection."""
    edges, rows = spans(reach, first=1), ~np.isnan(tag + outcome)
    known = np.vstack([pasts([outcome, *given], spans(reach), len(tag)), past(tag, edges)])[:, rows]
    later = past(held(outcome)[::-1], edges)[:, ::-1]
    rest = unexplained(known, np.vstack([later, tag])[:, rows])
    t_values = []
    for part in (rest, *np.array_split(rest, 3, axis=1)):
        scores = part[:-1] * part[-1]
        blocks = np.add.reduceat(scores, np.linspace(0, part.shape[1], _BLOCKS, False, dtype=int), axis=1)
        spread = np.maximum((scores**2).sum(axis=1), _BLOCKS * blocks.var(axis=1))
        t_values.append(scores.sum(axis=1) / np.sqrt(spread).clip(1e-150))
    sizes = (rest**2).sum(axis=1).clip(1e-150)
    slopes = rest[:-1] @ rest[-1] / sizes[-1]
    return Aftermath(
        slopes, np.array(t_values), np.cumsum(np.diff(edges) * slopes**2) * sizes[-1] / sizes[:-1]
    )
