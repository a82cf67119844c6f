"""The deep sparse transformer of "Forecasting Air Pollutant Emissions Using Deep Sparse Transformer Networks:
A Case Study of the Ekibastuz Coal-Fired Power Plant", as its section 4.2 builds it.

The paper leaves the decoder's input open. Here it is the targets' recent values and then an empty token
for each lead, decoded in one pass. An estimator has no targets to show, so it decodes one empty token.
Departures: one model serves all gases, and the sparse pattern is a mask on dense attention, which gives the
same result and is the faster way at these lengths.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from softsensor.training.networks.base import Network, Shape, Width
from softsensor.training.networks.layers import (
    Attention,
    EncoderLayer,
    TransformerSizes,
    attention_mask,
    sinusoids,
)


class DstnSizes(TransformerSizes):
    window: Width = 20  # keys that a query sees


class Dstn(Network):
    learning_rate = 1e-3
    Sizes = DstnSizes

    def __init__(self, shape: Shape, sizes: DstnSizes) -> None:
        super().__init__(shape)
        self.shown = min(shape.lookback, sizes.window) if shape.forecaster else 0
        decoded = self.shown + shape.leads
        self.embed = nn.Linear(shape.tags, sizes.width)
        self.embed_targets = nn.Linear(shape.targets, sizes.width)
        positions = sinusoids(shape.lookback + shape.leads, sizes.width)
        self.encoder_positions = nn.Buffer(positions[: shape.lookback].clone())
        self.decoder_positions = nn.Buffer(positions[-decoded:].clone())
        self.around = nn.Buffer(band(shape.lookback, before=sizes.window // 2, keys=sizes.window))
        self.causal = nn.Buffer(band(decoded, before=sizes.window - 1, keys=sizes.window))
        self.encoder = nn.ModuleList(EncoderLayer(sizes) for _ in range(sizes.layers))
        self.decoder = nn.ModuleList(DecoderLayer(sizes) for _ in range(sizes.layers))
        self.head = nn.Linear(sizes.width, shape.targets)

    def forward(self, windows: Tensor) -> Tensor:
        memory = self.embed(windows) + self.encoder_positions  # [batch, lookback, width]
        for layer in self.encoder:
            memory = layer(memory, self.around)
        tokens = self.embed_targets(self._prompt(windows)) + self.decoder_positions
        for layer in self.decoder:
            tokens = layer(tokens, self.causal, memory)  # [batch, shown + leads, width]
        return self.head(tokens[:, self.shown :])

    def _prompt(self, windows: Tensor) -> Tensor:
        """[batch, shown + leads, targets], as distances from the last value, so that zero is "no change"."""
        if not self.shape.forecaster:
            return torch.zeros_like(windows[:, :1, :1]).expand(-1, self.shape.leads, self.shape.targets)
        recent = windows[:, -self.shown :, -self.shape.targets :]
        return pad(recent - recent[:, -1:], (0, 0, 0, self.shape.leads))


def band(length: int, before: int, keys: int) -> Tensor:
    """A mask under which a query sees `keys` consecutive steps, `before` of them earlier than itself."""
    ahead = torch.arange(length) - torch.arange(length)[:, None]
    return attention_mask((ahead >= -before) & (ahead < keys - before))


class DecoderLayer(nn.Module):
    """Adds causal self-attention and cross-attention side by side, as the paper does, not in turn."""

    def __init__(self, sizes: DstnSizes) -> None:
        super().__init__()
        self.layer = EncoderLayer(sizes)
        self.cross = Attention(sizes)

    def forward(self, tokens: Tensor, mask: Tensor, memory: Tensor) -> Tensor:
        return self.layer.absorb(
            tokens, self.layer.attention(tokens, tokens, mask) + self.cross(tokens, memory)
        )
