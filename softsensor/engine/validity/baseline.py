"""How an analyser's readings usually lie and move, from the last thousand that were believed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from softsensor.domain.durations import HOUR, MINUTE, SECOND
from softsensor.domain.samples import Floats
from softsensor.engine.state.schema import Baseline

_MEMORY = 1024  # believed readings
_REVIEW = 48  # readings between two looks at that memory, and before the first


class Pace:
    """The detector's durations, in readings that lie `interval` apart."""

    def __init__(self, interval: int) -> None:
        self.settle = 3 * MINUTE // interval
        self.shortest_stuck = max(5 * MINUTE // interval, 4)
        self.longest_calibration = max(HOUR // 2 // interval, 1)
        self.stride = max(30 * SECOND // interval, 1)  # closer readings differ by little but noise
        self.window = max(4 * MINUTE // interval, 3) + 1  # over which movement is measured
        self.decision = max(6 * MINUTE // interval, 3) + 1  # by which a new level has been judged
        self.slow = interval >= 5 * MINUTE  # a change in proportion to a low level is then as large as noise

    def moves(self, readings: Floats | list[float]) -> Floats:
        return np.abs(np.subtract(readings[self.stride :], readings[: -self.stride]))


def remember(usual: Baseline, reading: float, pace: Pace) -> None:
    usual.readings.append(reading)
    usual.unreviewed += 1
    if usual.unreviewed >= _REVIEW:
        usual.unreviewed, usual.readings = 0, usual.readings[-_MEMORY:]
        review(usual, pace)
    elif len(usual.readings) < _REVIEW:
        usual.ceiling = 20 * max(map(abs, usual.readings)) or np.inf


def review(usual: Baseline, pace: Pace) -> None:
    """Until there are readings enough, nothing is usual."""
    readings, count = np.array(usual.readings), len(usual.readings)
    if count < _REVIEW:
        return
    low, median, high = np.sort(readings)[[count // 50, count // 2, -count // 50 - 1]].tolist()
    usual.bottom, usual.median, usual.ceiling = low, median, 10 * max(high, -low) or np.inf
    # For a gas that comes near zero or spikes by itself, such a level raises no question.
    usual.steady = low > 0.6 * median > 0
    usual.floor = low / 4 if usual.steady else min(median / 15, low / 4) if low > median / 15 > 0 else -np.inf
    reach = max(1.5 * (high - low), abs(median) / 2) if high < 3 * median else np.inf
    usual.low, usual.high = low - reach, high + reach
    changes = np.abs(np.diff(readings))
    moved = np.flatnonzero(changes > 1e-9 * np.abs(readings[:-1]))
    rests = np.diff(moved, prepend=-1, append=count - 1)
    usual.longest_rest = float(rests.max()) if len(moved) >= _REVIEW // 4 else np.inf
    usual.resolution = float(changes[moved].min(initial=np.inf))
    moves, width = pace.moves(readings), pace.window - pace.stride
    usual.movement = float(np.median(moves))
    if len(moves) >= 2 * width:
        usual.roughness = float(np.median(pace.moves(readings[pace.stride :] - readings[: -pace.stride])))
        windows = np.median(sliding_window_view(moves, width)[:: max(width // 4, 1)], axis=1)
        usual.quiet = float(np.sort(windows)[len(windows) // 10])
