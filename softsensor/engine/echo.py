"""What is left of the last few errors in the next one.

An analyser answers smoothly, so the corrected estimate's errors come in runs. While readings are fresh,
a small least-squares fit carries those runs forward.
"""

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.lessons import fading_sums
from softsensor.engine.state import Stateful

DEPTH = 3
_MEMORY = 0.999
_CAUTION = 10 * np.eye(DEPTH)  # readings' worth of evidence that there is no echo


class Echo(Stateful):
    SAVED = ("recent", "usual", "moments")

    def __init__(self) -> None:
        self.recent = np.zeros(DEPTH)  # the newest first
        self.usual = 0.3
        self.moments = np.zeros((DEPTH, DEPTH + 1))

    def follow(self, heard: Floats, before: Ints, rows: Ints, errors: Floats, fresh: Bools) -> Floats:
        """Each step's echo, after the lessons `before` it. The recent errors that it rests on go into the
        last steps of `heard`, where a lesson finds them by its row."""
        runs, usuals = [self.recent.tolist()], []
        for error, counts in zip(errors.tolist(), fresh.tolist(), strict=True):
            self.usual += (min(abs(error), 5 * self.usual) + 1e-6 - self.usual) / 100
            runs.append(
                [min(max(error, -5 * self.usual), 5 * self.usual), *runs[-1][:-1]]
                if counts
                else [0.0] * DEPTH
            )
            usuals.append(self.usual)
        recent = np.array(runs)
        heard[len(heard) - len(before) :] = recent[before]
        scaled = np.concatenate([heard[rows], recent[1:, :1]], axis=1) / np.array(usuals)[:, None]
        moments = fading_sums(
            self.moments, scaled[:, :-1, None] * scaled[:, None], fresh[:, None, None], _MEMORY
        )
        self.recent, self.moments, moments = recent[-1].copy(), moments[-1].copy(), moments[before]
        weights = np.linalg.solve(moments[..., :-1] + _CAUTION, moments[..., -1:])
        return (recent[before] * weights[..., 0]).sum(axis=1)
