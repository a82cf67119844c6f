"""What a tracker has issued, by step, kept until the reading comes that it is scored against."""

from typing import Any

import numpy as np

from softsensor.domain.samples import Bools, Ints
from softsensor.engine.clock import NEVER
from softsensor.engine.state import Stateful


class Issued(Stateful):
    """Columns with a row for each step. Row 0 holds zeros, and stands for all steps that are unknown."""

    SAVED = ("columns",)

    def __init__(self) -> None:
        self.columns: dict[str, Any] = {"step": np.array([NEVER])}

    def add(self, name: str, new: Any) -> Any:
        """Appends the new steps' rows to one column, and returns all of it."""
        earlier = self.columns[name] if name in self.columns else np.zeros((1, *new.shape[1:]), new.dtype)
        self.columns[name] = np.concatenate([earlier, new])
        return self.columns[name]

    def find(self, steps: Ints) -> tuple[Ints, Bools]:
        """Their rows, which mean something only where they are known."""
        issued = self.columns["step"]
        rows = np.minimum(issued.searchsorted(steps), len(issued) - 1)
        return rows, issued[rows] == steps

    def forget(self, older_than: int, rows: Ints) -> None:
        """These rows, and all that are more steps behind the newest."""
        keep = self.columns["step"] >= self.columns["step"][-1] - older_than
        keep[rows], keep[0] = False, True
        kept = keep.nonzero()[0]
        self.columns = {name: column.take(kept, axis=0) for name, column in self.columns.items()}
