"""A perceptron over the whole window: the "BP" baseline of the incinerator and boiler papers."""

from torch import Tensor, nn

from softsensor.config.section import Section
from softsensor.training.networks.base import Count, Head, Network, Rate, Shape, Width


class MlpSizes(Section):
    width: Width = 64
    layers: Count = 2
    dropout: Rate = 0.15


class Mlp(Network):
    Sizes = MlpSizes

    def __init__(self, shape: Shape, sizes: MlpSizes) -> None:
        super().__init__(shape)
        self.hidden = nn.Sequential()
        for features in [shape.lookback * shape.tags] + [sizes.width] * (sizes.layers - 1):
            self.hidden.extend([nn.Linear(features, sizes.width), nn.GELU(), nn.Dropout(sizes.dropout)])
        self.head = Head(sizes.width, shape)

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.hidden(self.present(windows).flatten(1)))
