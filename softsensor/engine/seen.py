"""Remembers which samples have been counted, so that a repeat changes nothing."""

import numpy as np

from softsensor.domain.samples import MAX_TAGS, Ints, Samples
from softsensor.engine.buckets import run_lengths
from softsensor.engine.state import Stateful, squeeze, unsqueeze

_BLOCK_SIZE = 8192  # samples
_Block = tuple[int, int, bytes]  # lowest key, highest key, differences


class Seen(Stateful):
    """A sample's key is its time and tag in one number. Keys are kept as compressed differences."""

    SAVED = ("blocks", "recent", "highest")

    def __init__(self) -> None:
        self.blocks: list[_Block] = []
        self.recent: Ints = np.zeros(0, np.int64)
        self.highest = -(2**62)

    def admit(self, samples: Samples) -> Samples:
        """Those that are new, in the order of time. Of repeats, the first counts."""
        keys = samples.time * MAX_TAGS
        keys += samples.tag
        ordered = np.sort(keys, kind="stable")
        new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        if ordered[0] <= self.highest:
            behind = ordered[: np.searchsorted(ordered, self.highest, side="right")]
            new[: len(behind)] &= ~self._contains(behind)
        if new.all() and (samples.time[1:] >= samples.time[:-1]).all():
            self._remember(ordered)
            return samples
        self._remember(ordered[new])
        return samples[np.argsort(keys, kind="stable")[new]]

    def compact(self) -> None:
        if len(self.recent) >= _BLOCK_SIZE:
            self.blocks.append(_pack(self.recent))
            self.recent = np.zeros(0, np.int64)

    def forget(self, before: int) -> None:
        while self.blocks and self.blocks[0][1] < before * MAX_TAGS:
            del self.blocks[0]

    def _contains(self, keys: Ints) -> np.ndarray:
        found = np.isin(keys, self.recent)
        lowest, highest = int(keys[0]), int(keys[-1])
        for low, high, packed in self.blocks:
            if low <= highest and high >= lowest:
                start, stop = np.searchsorted(keys, [low, high + 1])
                if start < stop:
                    found[start:stop] |= np.isin(keys[start:stop], _unpack(packed))
        return found

    def _remember(self, keys: Ints) -> None:
        """`keys` are in order."""
        if not len(keys):
            return
        self.highest = max(self.highest, int(keys[-1]))
        self.recent = np.concatenate([self.recent, keys]) if len(self.recent) else keys


def _pack(keys: Ints) -> _Block:
    """A scan's keys are consecutive, so only the first key and the length of each run are kept."""
    starts = np.concatenate([[0], (keys[1:] - keys[:-1] != 1).nonzero()[0] + 1])
    firsts, lengths = keys[starts], run_lengths(starts, len(keys))
    return int(firsts.min()), int((firsts + lengths).max()) - 1, squeeze(np.diff(firsts, prepend=0), lengths)


def _unpack(packed: bytes) -> Ints:
    jumps, lengths = unsqueeze(packed)
    return np.repeat(np.cumsum(jumps) - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
