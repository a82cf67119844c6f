"""The contract that every network keeps."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from softsensor.config.section import Section

Width = Annotated[int, Field(ge=1, le=4096)]
Count = Annotated[int, Field(ge=1, le=64)]
Rate = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class Shape:
    lookback: int
    tags: int
    leads: int
    targets: int
    forecaster: bool  # if so, the targets are the last of the tags


class Network(nn.Module):
    """Standardised [batch, lookback, tags] to [batch, leads, targets].

    An estimator gives the level. A forecaster gives the change from the window's last target value.
    """

    learning_rate: ClassVar[float] = 2e-3
    patience: ClassVar[int] = 5  # epochs without a gain before its fitting stops
    Sizes: ClassVar[type[Section]] = Section  # what `training.sizes` may set

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape

    def prepare(self, windows: Tensor) -> None:
        """Is shown some of the training windows before it is fitted."""

    def present(self, windows: Tensor) -> Tensor:
        """A forecaster learns sooner from the last step and the others' distances to it than from levels."""
        if not self.shape.forecaster:
            return windows
        last = windows[:, -1:]
        return torch.cat([windows[:, :-1] - last, last], dim=1)


class Head(nn.Linear):
    """[batch, features] to [batch, leads, targets]. It starts at zero: the mean level, or no change."""

    def __init__(self, features: int, shape: Shape) -> None:
        super().__init__(features, shape.leads * shape.targets)
        self.shape = shape
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features).reshape(-1, self.shape.leads, self.shape.targets)
