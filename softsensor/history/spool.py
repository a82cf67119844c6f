"""Parsed samples, kept in a temporary file and handed back in time order.

So a file is parsed once, in whatever order its rows come, and may be larger than memory.
"""

import os
import weakref
from collections.abc import Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from softsensor.domain.errors import UserError
from softsensor.domain.samples import MAX_TAGS, Floats, Ints, Samples

CHUNK = 1 << 18  # values handed out at once, roughly
_PAGE_ROWS = 4096  # a page of each tag or file may be held while merging
_IN_MEMORY = 1 << 23  # bytes


class _Page(NamedTuple):
    first: int
    offset: int
    rows: int
    tags: Ints


class _Rows(NamedTuple):
    tags: Ints
    time: Ints
    table: Floats  # [time, tags]

    def part(self, rows: slice) -> "_Rows":
        return _Rows(self.tags, self.time[rows], self.table[rows])


class Spool:
    def __init__(self) -> None:
        # Many systems keep /tmp in memory.
        self._folder = "/var/tmp" if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK) else None
        self._file = SpooledTemporaryFile(_IN_MEMORY, dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._pages: list[_Page] = []

    def add(self, tags: Ints, time: Ints, table: Floats) -> None:
        """`time` ascends and `table` is [tags, time]."""
        size = min(_PAGE_ROWS, max(1, CHUNK // len(tags)))
        try:
            for start in range(0, len(time), size):
                times = np.ascontiguousarray(time[start : start + size])
                self._pages.append(_Page(int(times[0]), self._file.tell(), len(times), tags))
                self._file.write(times.data)
                self._file.write(np.ascontiguousarray(table[:, start : start + size].T).data)
            self._file.flush()
        except OSError as error:
            raise UserError(
                f"{self._folder or 'The temporary folder'}: {error.strerror}. History takes 8 bytes a "
                "value there. Free some space, or name another folder in TMPDIR."
            ) from None

    def chunks(self, names: Sequence[str]) -> Iterator[Samples]:
        """Pages are loaded by their first time, so all before the next page's first is complete."""
        pages = sorted(self._pages, key=lambda page: page.first)
        held: list[_Rows] = []
        loaded = 0
        for page, following in zip(pages, [*pages[1:], None], strict=True):
            held.append(self._load(page))
            loaded += held[-1].table.size
            if following and 2 * loaded < CHUNK:
                continue
            cuts = [
                np.searchsorted(rows.time, following.first) if following else len(rows.time) for rows in held
            ]
            ready = [rows.part(slice(cut)) for rows, cut in zip(held, cuts, strict=True) if cut]
            held = [
                rows.part(slice(cut, None))
                for rows, cut in zip(held, cuts, strict=True)
                if cut < len(rows.time)
            ]
            loaded = 0
            if ready and len(samples := _merged(names, ready)):
                yield samples

    def _load(self, page: _Page) -> _Rows:
        rows = _Rows(page.tags, np.empty(page.rows, np.int64), np.empty((page.rows, len(page.tags))))
        self._file.seek(page.offset)
        self._file.readinto(rows.time.data)
        self._file.readinto(rows.table.data)
        return rows


def _merged(names: Sequence[str], parts: list[_Rows]) -> Samples:
    """By time and then by tag. Of samples with the same tag and time, the first stays."""
    tag, time, value = (
        np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        for arrays in zip(*map(_flat, parts), strict=True)
    )
    samples = Samples(names, tag, time, value)
    if (blank := np.isnan(value)).any():
        samples = samples[~blank]
    if _ascends(np.concatenate([part.time for part in parts])) and all(_ascends(part.tags) for part in parts):
        return samples
    _, firsts = np.unique(samples.time * MAX_TAGS + samples.tag, return_index=True)
    return samples[firsts]


def _flat(rows: _Rows) -> tuple[Ints, Ints, Floats]:
    return np.tile(rows.tags, len(rows.time)), np.repeat(rows.time, len(rows.tags)), rows.table.ravel()


def _ascends(numbers: Ints) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all())
