"""Readings, in the order in which a learner may use them."""

from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.values import Value


class Labels(Value, frozen=True):
    due: Ints  # the first step whose prediction may know it
    step: Ints  # the step that it describes
    value: Floats
    uncertainty: Floats  # as stated with a lab's result, else 0

    def __len__(self) -> int:
        return len(self.due)

    def __getitem__(self, rows: slice | Bools) -> "Labels":
        return Labels(self.due[rows], self.step[rows], self.value[rows], self.uncertainty[rows])

    def before(self, steps: Ints) -> Ints:
        """How many of them each step's prediction may know."""
        return self.due.searchsorted(steps, side="right")
