"""The inverted transformer: a token is a tag, not a time step. It has two forms.

`incinerator` follows "Acidic Gas Prediction Modeling Based on Shared Features and Inverted Transformer of
Municipal Solid Waste Incineration Processes": tag positions, ReLU, every layer's output concatenated, one
head for all gases. A lookback of 1 is that model. With a longer one a token embeds its tag's whole window.

`original` follows Liu et al., "iTransformer" (arXiv:2310.06625). It reads a target's future off that
target's own token and scale, so it can only forecast, which it does by default.
Departures: no calendar tokens, and dropout only on the embedding and the residual branches.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from softsensor.training.networks.base import Head, Network, Shape
from softsensor.training.networks.layers import (
    EncoderLayer,
    TransformerSizes,
    change_from_last,
    normalise_window,
    sinusoids,
)


class ITransformerSizes(TransformerSizes):
    forecast_form: Literal["incinerator", "original"] = "original"


class ITransformer(Network):
    Sizes = ITransformerSizes

    def __init__(self, shape: Shape, sizes: ITransformerSizes) -> None:
        super().__init__(shape)
        self.original = shape.forecaster and sizes.forecast_form == "original"
        self.form = (_Original if self.original else _Incinerator)(shape, sizes)

    def forward(self, windows: Tensor) -> Tensor:
        return self.form(windows if self.original else self.present(windows))


class _Incinerator(nn.Module):
    def __init__(self, shape: Shape, sizes: ITransformerSizes) -> None:
        super().__init__()
        self.embed = nn.Linear(shape.lookback, sizes.width)
        self.positions = nn.Buffer(sinusoids(shape.tags, sizes.width))
        self.layers = nn.ModuleList(EncoderLayer(sizes, nn.ReLU) for _ in range(sizes.layers))
        self.head = Head(sizes.layers * shape.tags * sizes.width, shape)

    def forward(self, windows: Tensor) -> Tensor:
        tokens = self.embed(windows.transpose(1, 2)) + self.positions  # [batch, tags, width]
        outputs = []
        for layer in self.layers:
            tokens = layer(tokens)
            outputs.append(tokens)
        features = torch.cat(outputs, dim=1).flatten(1)  # [batch, layers * tags * width]
        # Adam moves every weight alike, so unscaled, the head's steps would grow with the number of tags.
        return self.head(features * self.head.in_features**-0.5)


class _Original(nn.Module):
    def __init__(self, shape: Shape, sizes: ITransformerSizes) -> None:
        super().__init__()
        self.targets = shape.targets
        self.embed = nn.Sequential(nn.Linear(shape.lookback, sizes.width), nn.Dropout(sizes.dropout))
        self.layers = nn.Sequential(*(EncoderLayer(sizes) for _ in range(sizes.layers)))
        self.head = nn.Sequential(nn.LayerNorm(sizes.width), nn.Linear(sizes.width, shape.leads))

    def forward(self, windows: Tensor) -> Tensor:
        normalised, scale = normalise_window(windows)
        tokens = self.layers(self.embed(normalised.transpose(1, 2)))  # [batch, tags, width]
        forecast = self.head(tokens[:, -self.targets :]).transpose(1, 2)  # [batch, leads, targets]
        return change_from_last(forecast, normalised, scale)
