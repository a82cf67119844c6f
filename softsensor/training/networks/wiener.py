"""A Wiener model: each tag passes through linear filters of its own, and a perceptron joins their outputs.

A filter's impulse response is piecewise linear, on lags that lie ever further apart, so a long window costs
few weights. Most filters end in a sine, which lets the response to one tag bend sharply (as in Gorishniy et
al., "On Embeddings for Numerical Features in Tabular Deep Learning", arXiv:2203.05556).
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from softsensor.config.section import Section
from softsensor.training.networks.base import Count, Head, Network, Rate, Shape, Width

_STRAIGHT = 2  # filters of a tag that end in no sine
_GROWTH = 1.5  # from one lag to the next


class WienerSizes(Section):
    width: Width = 48
    layers: Count = 3
    filters: Count = 6
    dropout: Rate = 0.1


class Wiener(Network):
    learning_rate, patience = 8e-3, 8
    Sizes = WienerSizes

    def __init__(self, shape: Shape, sizes: WienerSizes) -> None:
        super().__init__(shape)
        self.basis = nn.Buffer(_level_and_changes(shape.lookback))
        knots, filters = self.basis.shape[1], _STRAIGHT + sizes.filters
        self.gain: Tensor = nn.Buffer(torch.ones(shape.tags, 1, knots))
        weights = 0.1 * torch.randn(shape.tags, knots, filters)
        # The straight filters begin as the level and a change. The bent ones begin as waves of the level.
        weights[:, 0, 0] += 1
        weights[:, knots // 2, 1] += 1
        weights[:, 0, _STRAIGHT:] *= 10
        self.filters = nn.Parameter(weights)
        self.phases = nn.Parameter(torch.empty(shape.tags, 1, sizes.filters).uniform_(-np.pi, np.pi))
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Linear(features, sizes.width),
                nn.LayerNorm(sizes.width, elementwise_affine=False),
                nn.GELU(),
                nn.Dropout(sizes.dropout),
            )
            for features in [shape.tags * filters] + [sizes.width] * (sizes.layers - 1)
        )
        self.head = Head(sizes.width, shape)

    def prepare(self, windows: Tensor) -> None:
        """A slow tag's changes are small. They are raised half of the way to the size of its level."""
        spread = self._knots(windows).std(dim=1, correction=0, keepdim=True)
        self.gain[..., 1:] = (spread[..., 1:] + 1e-3) ** -0.5

    def forward(self, windows: Tensor) -> Tensor:
        filtered = self._knots(windows) @ (self.gain.mT * self.filters)  # [tags, batch, filters]
        bent = torch.sin(filtered[..., _STRAIGHT:] + self.phases)
        first, *others = self.layers
        hidden = first(torch.cat([filtered[..., :_STRAIGHT], bent], dim=2).transpose(0, 1).flatten(1))
        for layer in others:
            hidden = hidden + layer(hidden)
        return self.head(hidden)

    def _knots(self, windows: Tensor) -> Tensor:
        """[tags, batch, knots]"""
        return windows.permute(2, 0, 1) @ self.basis


def _level_and_changes(lookback: int) -> Tensor:
    """[lookback, knots]: the newest value, and the changes between the means around one lag and the next."""
    knots = [0]
    while (lag := max(knots[-1] + 1, math.ceil(knots[-1] * _GROWTH))) < lookback:
        knots.append(lag)
    hats = np.array([np.interp(np.arange(lookback)[::-1], knots, row) for row in np.eye(len(knots))]).T
    return torch.tensor(np.diff(hats / hats.sum(axis=0), prepend=0)).float()
