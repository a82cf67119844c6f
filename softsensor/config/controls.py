"""A tag that people can change."""

from typing import Self

from pydantic import Field, model_validator

from softsensor.config.section import Section


class ControlSettings(Section):
    range: tuple[float, float]
    """The lowest and the highest value that advice may name."""
    max_move: float = Field(gt=0)
    """The largest change that advice may ask for at once."""
    moved_by: str | None = Field(None, min_length=1)
    """The logged set-point, bias or test signal behind its deliberate moves, or its own name where it is set
    by hand. Without it, no gain is measured."""

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError(f"range {list(self.range)} is empty. Write the lower bound first")
        return self
