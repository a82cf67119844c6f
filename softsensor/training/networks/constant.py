"""No network at all, so that the online correction works alone."""

import torch
from torch import Tensor, nn

from softsensor.config.section import Section
from softsensor.training.networks.base import Network, Shape


class Constant(Network):
    def __init__(self, shape: Shape, sizes: Section) -> None:
        super().__init__(shape)
        self.level = nn.Parameter(torch.zeros(shape.leads, shape.targets))

    def forward(self, windows: Tensor) -> Tensor:
        return self.level + 0 * windows[:, :1, :1]  # an exported graph drops an input that it never reads
