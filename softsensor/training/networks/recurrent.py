"""The papers' recurrent baselines: LSTM, bidirectional LSTM and GRU, each read out from its final state."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from softsensor.config.section import Section
from softsensor.training.networks.base import Count, Head, Network, Rate, Shape, Width


class RecurrentSizes(Section):
    width: Width = 32
    layers: Count = 1
    dropout: Rate = 0.0


class Lstm(Network):
    learning_rate = 5e-3
    Sizes = RecurrentSizes
    cell: ClassVar[type[nn.LSTM | nn.GRU]] = nn.LSTM
    directions: ClassVar[int] = 1

    def __init__(self, shape: Shape, sizes: RecurrentSizes) -> None:
        super().__init__(shape)
        self.width = sizes.width
        self.cells = self.cell(
            shape.tags, sizes.width, sizes.layers, batch_first=True, bidirectional=self.directions == 2
        )
        self.dropout = nn.Dropout(sizes.dropout)
        self.head = Head(self.directions * sizes.width, shape)

    def forward(self, windows: Tensor) -> Tensor:
        self.cells.flatten_parameters()  # on a GPU, a copy of the network has them scattered
        states, _ = self.cells(windows)  # [batch, lookback, directions * width]
        final = states[:, -1, : self.width]
        if self.directions == 2:  # the backward pass ends at the first step
            final = torch.cat([final, states[:, 0, self.width :]], dim=1)
        return self.head(self.dropout(final))


class BiLstm(Lstm):
    directions = 2


class Gru(Lstm):
    cell = nn.GRU
