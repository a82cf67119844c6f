"""One affine map of the whole window: what every other network has to beat."""

from torch import Tensor

from softsensor.config.section import Section
from softsensor.training.networks.base import Head, Network, Shape


class Linear(Network):
    learning_rate = 5e-3

    def __init__(self, shape: Shape, sizes: Section) -> None:
        super().__init__(shape)
        self.head = Head(shape.lookback * shape.tags, shape)

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.present(windows).flatten(1))
