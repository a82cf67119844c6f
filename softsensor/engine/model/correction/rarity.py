"""Readings that come much more rarely than those which the correction has learned from.

Counted one by one, a year of weekly lab results would not outweigh the analyser's last two days. So each
counts for the readings that it stands for, up to a limit.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from softsensor.domain.samples import Floats, Ints

RARE = 8  # times the usual spacing
_GAPS = 5  # whose median decides, so that an outage or two change nothing
_MOST = 12


def gaps(earlier: Ints, new: Ints, spacing: int) -> Ints:
    """The steps between readings of late, after each number of the `new` ones. 0 unless they are rare."""
    steps = np.concatenate([earlier[:1].repeat(_GAPS), earlier[-_GAPS - 1 :], new])
    between = np.diff(steps[-len(new) - _GAPS - 1 :])
    if between.max() < RARE * spacing:
        return np.zeros(len(new) + 1, np.int64)
    lately = np.sort(sliding_window_view(between, _GAPS))[:, _GAPS // 2]
    return lately * (lately >= RARE * spacing)


def worth(gaps: Ints, spacing: int) -> Floats:
    """How many ordinary readings one counts for."""
    return np.minimum(np.maximum(gaps / spacing, 1), _MOST)
