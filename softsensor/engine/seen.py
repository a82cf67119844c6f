"""Remembers which samples have been counted, so that a repeat changes nothing."""

import zlib

import numpy as np

from softsensor.domain.samples import MAX_TAGS, Ints, Samples
from softsensor.engine.state import Stateful

_BLOCK = 8192  # samples


class Seen(Stateful):
    """A sample's key is its time and tag in one number. Keys are kept as compressed differences."""

    SAVED = ("blocks", "recent", "highest")

    def __init__(self) -> None:
        self.blocks: list[tuple[int, int, bytes]] = []  # lowest key, highest key, differences
        self.recent: Ints = np.zeros(0, np.int64)
        self.highest = -(2**62)

    def admit(self, samples: Samples) -> Samples:
        """Those that are new, in the order of time. Of repeats, the first counts."""
        keys = samples.time * MAX_TAGS + samples.tag
        ordered = np.sort(keys, kind="stable")
        new = np.append(True, ordered[1:] != ordered[:-1])
        if ordered[0] <= self.highest:
            behind = ordered[: np.searchsorted(ordered, self.highest, side="right")]
            new[: len(behind)] &= ~self._contains(behind)
        if new.all() and (samples.time[1:] >= samples.time[:-1]).all():
            self._remember(ordered)
            return samples
        self._remember(ordered[new])
        return samples[np.argsort(keys, kind="stable")[new]]

    def forget(self, before: int) -> None:
        if self.blocks and self.blocks[0][1] < before * MAX_TAGS:
            self.blocks = [block for block in self.blocks if block[1] >= before * MAX_TAGS]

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
        self.highest = int(keys.max(initial=self.highest))
        self.recent = np.append(self.recent, keys)
        if len(self.recent) >= _BLOCK:
            self.blocks.append((int(self.recent.min()), int(self.recent.max()), _pack(self.recent)))
            self.recent = np.zeros(0, np.int64)


def _pack(keys: Ints) -> bytes:
    """A scan's keys are consecutive, so only the first key and the length of each run are kept."""
    starts = np.append(0, np.flatnonzero(keys[1:] != keys[:-1] + 1) + 1)
    runs = np.stack([np.diff(keys[starts], prepend=0), np.diff(starts, append=len(keys))])
    return zlib.compress(runs.astype("<i8").tobytes(), 1)


def _unpack(packed: bytes) -> Ints:
    jumps, lengths = np.frombuffer(zlib.decompress(packed), "<i8").reshape(2, -1)
    return np.repeat(np.cumsum(jumps) - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
