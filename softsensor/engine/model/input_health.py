"""Finds failed inputs, replaces them from the others, and cuts the result into windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.tables.arrays import last_where
from softsensor.engine.values import Value

MAX_FLAT = 360  # steps; an input that rests longer in training is never called stuck
_BEFORE_SPIKE = 3  # steps
_COPY = 0.98  # a correlation


class Flaw:
    """Plain numbers, as numpy is slow with an enum's members."""

    NONE = 0
    OUTSIDE = 1  # used, but no further out than the networks have seen
    WILD = 2  # this and the rest are replaced
    SPIKING = 3
    STUCK = 4
    MISSING = 5


_WIDENING = np.array([0, 1, 2, 2, 2, 2])  # by flaw


@dataclass(frozen=True)
class InputProfile:
    """How the inputs behaved in training. Each array has one value for each input."""

    names: list[str]
    mean: Floats
    scale: Floats
    low: Floats
    high: Floats
    jump_limit: Floats
    flat_limit: Floats
    correlation: Floats  # [inputs, inputs]

    @property
    def depth(self) -> int:
        """The steps before a row that are needed to judge it."""
        return int(self.flat_limit[self.flat_limit <= MAX_FLAT].max(initial=0)) + _BEFORE_SPIKE + 1

    @cached_property
    def span(self) -> Floats:
        return self.high - self.low

    @cached_property
    def reach(self) -> tuple[Floats, Floats]:
        """The lowest and highest values that a network is given."""
        return self.low - self.span / 10, self.high + self.span / 10

    @cached_property
    def copies(self) -> tuple[tuple[int, ...], ...]:
        """The inputs in groups that moved as one, so that no model can tell their effects apart."""
        groups: list[list[int]] = []
        for place, alike in enumerate(np.abs(self.correlation) >= _COPY):
            if own := next((group for group in groups if alike[group[0]]), None):
                own.append(place)
            else:
                groups.append([place])
        return tuple(map(tuple, groups))

    def standardise(self, values: Floats) -> Floats:
        return (values - self.mean) / self.scale


class Health(Value, frozen=True):
    """Rows are consecutive steps."""

    values: Floats  # [rows, inputs], none missing
    flaws: Ints  # [rows, inputs]
    jumping: Bools  # [rows, inputs]: alone, which a worse flaw may hide
    resting: Bools  # [rows, inputs]: as before, and so perhaps soon stuck
    usable: Bools  # enough of the inputs work
    since: Ints  # the first row of the present run of usable ones

    def window_rows(self, rows: Ints, lookback: int) -> Ints:
        """[rows, lookback]. A window never reaches across a gap: it repeats the first row after it."""
        return np.maximum(
            rows[:, None] + np.arange(1 - lookback, 1), np.minimum(self.since[rows], rows)[:, None]
        )

    def widening(self, rows: Ints) -> Floats:
        """The factor by which flawed inputs widen each row's intervals."""
        return 1 + _WIDENING[self.flaws[rows]].sum(axis=1) / self.flaws.shape[1]

    def windows(self, rows: Ints, lookback: int) -> Floats:
        return self.values[self.window_rows(rows, lookback)]


def assess(profile: InputProfile, table: Floats) -> Health:
    """Each row is judged by itself and the rows before it."""
    beyond = np.maximum(profile.low - table, table - profile.high)
    flaws = (beyond > 0).view(np.int8)
    jumping, flat = _spiking(profile, table), flat_runs(table)
    flaws[jumping] = Flaw.SPIKING
    flaws[beyond > profile.span] = Flaw.WILD
    flaws[flat >= profile.flat_limit] = Flaw.STUCK
    flaws[np.isnan(table)] = Flaw.MISSING
    failed = flaws >= Flaw.WILD
    values = np.minimum(np.maximum(table, profile.reach[0]), profile.reach[1])
    usable = (count := failed.sum(axis=1)) <= table.shape[1] // 3
    values = np.where(failed, profile.mean, values)
    rows = ((count > 0) & usable).nonzero()[0]
    if len(rows):
        values[rows] = _replace(profile, values[rows], failed[rows])
    resting = (flat > 0) & (profile.flat_limit <= MAX_FLAT)
    return Health(values, flaws, jumping, resting, usable, last_where(~usable) + 1)


def flat_runs(table: Floats) -> Ints:
    """For how many rows each value has been the same."""
    same = np.zeros(table.shape, bool)
    np.less_equal(np.abs(table[1:] - table[:-1]), 1e-12 * np.abs(table[1:]), out=same[1:])
    return np.arange(len(table))[:, None] - last_where(~same) if same.any() else same.view(np.int8)


def _spiking(profile: InputProfile, table: Floats) -> Bools:
    """A jump away from most of the last few values, in an input that jumps alone. A real step of the
    process takes other inputs with it, or is believed once it has lasted."""
    far = np.zeros(table.shape, np.int8)
    for back in range(1, _BEFORE_SPIKE + 1):
        far[back:] += np.abs(table[back:] - table[:-back]) > profile.jump_limit
    jumped = far > _BEFORE_SPIKE // 2
    return jumped & (jumped.sum(axis=1, keepdims=True) <= max(table.shape[1] // 8, 1))


def _replace(profile: InputProfile, values: Floats, failed: Bools) -> Floats:
    """The failed inputs' expected values, given the others and their correlation in training."""
    scores = profile.standardise(values)
    patterns, members = np.unique(np.packbits(failed, axis=1), axis=0, return_inverse=True)
    for pattern in range(len(patterns)):
        rows = np.flatnonzero(members == pattern)
        bad, good = failed[rows[0]], ~failed[rows[0]]
        among = profile.correlation[good][:, good] + 1e-4 * np.eye(int(good.sum()))
        slopes = np.linalg.solve(among, profile.correlation[good][:, bad])
        scores[np.ix_(rows, bad)] = scores[rows][:, good] @ slopes
    replaced = (scores * profile.scale + profile.mean).clip(profile.low, profile.high)
    return np.where(failed, replaced, values)
