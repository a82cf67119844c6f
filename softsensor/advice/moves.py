"""The moves of a tag, told from its meter's noise."""

from dataclasses import dataclass

import numpy as np

from softsensor.advice.lags import held
from softsensor.domain.samples import Floats

_SLACK, _ALARM = 0.75, 8.0  # of the CUSUM, in standard deviations of the noise


@dataclass(frozen=True)
class Moves:
    levels: Floats  # the tag without its noise, where that can be told
    count: int
    rests: bool  # it jumps and then stays, as under a person's hand


def find_moves(values: Floats) -> Moves:
    values = held(values)
    changes = np.abs(np.diff(values))
    noise = float(np.median(changes)) / 0.954  # for white noise, its standard deviation
    starts = _cusum(values, noise) if noise else np.r_[0, np.flatnonzero(changes) + 1]
    lengths = np.diff(starts, append=len(values))
    means = np.add.reduceat(values, starts) / lengths
    levels = np.repeat(means, lengths)
    if levels.var() <= values.var() / 3:  # a new value at every step, or nothing but noise
        return Moves(values, int(np.count_nonzero(changes)), False)
    jumps = np.abs(np.diff(means[lengths > 1]))  # a move within a step leaves one mean between the levels
    rests = 0 < len(jumps) <= len(values) / 20 and np.median(jumps) > 4 * noise
    return Moves(levels, len(jumps) if rests else len(starts) - 1, bool(rests))


def _cusum(values: Floats, noise: float) -> np.ndarray:
    """The rows at which a new level begins."""
    scaled = values / noise
    sums, series = np.r_[0, scaled.cumsum()].tolist(), scaled.tolist()
    starts, up, down, rose, fell = [0], 0.0, 0.0, 1, 1
    for row in range(1, len(series)):
        off = series[row] - (sums[row] - sums[starts[-1]]) / (row - starts[-1])
        rose, fell = rose if up else row, fell if down else row
        up, down = max(up + off - _SLACK, 0), max(down - off - _SLACK, 0)
        if max(up, down) > _ALARM:
            starts.append(row if abs(off) > _ALARM else rose if up > down else fell)
            up = down = 0
    return np.array(starts)
