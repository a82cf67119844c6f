"""Readings in the order in which a learner may use them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from softsensor.domain.samples import Bools, Floats, Ints


@dataclass(frozen=True)
class Lessons:
    due: Ints  # the first step whose prediction may know it
    step: Ints  # the step that it describes
    value: Floats

    def __len__(self) -> int:
        return len(self.due)

    def __getitem__(self, rows: slice | Bools) -> "Lessons":
        return Lessons(self.due[rows], self.step[rows], self.value[rows])

    def before(self, steps: Ints) -> Ints:
        """How many of them each step's prediction may know."""
        return self.due.searchsorted(steps, side="right")


def in_turn(before: Ints, lessons: int) -> Iterator[tuple[range, int | None]]:
    """The lessons to learn, and then the row to predict. Last come those that are left, with no row."""
    edges = [0, *before.tolist(), lessons]
    return zip(map(range, edges, edges[1:]), [*range(len(before)), None], strict=True)


def fading_sums(start: Floats, terms: Floats, counts: Bools, memory: float) -> Floats:
    """`start`, and then the sum after each term. What is in it fades with every term that counts."""
    fade = memory ** counts.cumsum(axis=0)
    return np.concatenate([start[None], fade * (start + (terms * counts / fade).cumsum(axis=0))])
