"""MSGNet (Cai et al.), as used in "A Deep Learning Model for NOx Emissions Prediction of a 660 MW Coal-Fired
Boiler Considering Multiscale Dynamic Characteristics".

Where that paper and MSGNet's reference code differ, this follows the code: the graph
blocks are chained, and attention within a period is causal. Departures:

- Each window picks its own scales. The original averages spectra over the batch, which lets a window's
  batch mates, and so its future, change its forecast.
- Folding by period is a mask and the FFT a constant matrix, so that the graph has static shapes.
- An estimator keeps the global scaling: normalising each window would hide the levels that it needs.
- No calendar features, and dropout only on the embedding, the residual branches and the forecast.
- `nodes` caps the graph's size. A node is a slice of embedding channels and not a sensor.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, linear, pad

from softsensor.training.networks.base import Count, Network, Shape, Width
from softsensor.training.networks.layers import (
    EncoderLayer,
    TransformerSizes,
    attention_mask,
    change_from_last,
    normalise_window,
    sinusoids,
)

_HOPS = 2
_RETAINED = 0.3  # of a node's own features, at each hop
_NODE_EMBEDDING = 10


class MsgNetSizes(TransformerSizes):
    layers: Count = 1
    scales: Count = 3
    nodes: Width = 8
    channels: Width = 8


class MsgNet(Network):
    Sizes = MsgNetSizes

    def __init__(self, shape: Shape, sizes: MsgNetSizes) -> None:
        super().__init__(shape)
        self.embed = nn.Linear(3 * shape.tags, sizes.width, bias=False)
        nn.init.kaiming_normal_(self.embed.weight)
        self.positions = nn.Buffer(sinusoids(shape.lookback, sizes.width))
        self.dropout = nn.Dropout(sizes.dropout)
        self.blocks = nn.ModuleList(ScaleBlock(shape, sizes) for _ in range(sizes.layers))
        self.norm = nn.LayerNorm(sizes.width)
        self.to_targets = nn.Linear(sizes.width, shape.targets)
        self.to_leads = nn.Linear(shape.lookback, shape.leads)

    def forward(self, windows: Tensor) -> Tensor:
        if not self.shape.forecaster:
            return self._predict(windows)
        normalised, scale = normalise_window(windows)
        return change_from_last(self.dropout(self._predict(normalised)), normalised, scale)

    def _predict(self, windows: Tensor) -> Tensor:
        # A circular convolution of kernel 3, as a linear map of each step beside its two neighbours.
        ring = torch.cat([windows[:, -1:], windows, windows[:, :1]], dim=1)
        neighbours = torch.cat([ring[:, :-2], windows, ring[:, 2:]], dim=2)
        steps = self.dropout(self.embed(neighbours) + self.positions)  # [batch, lookback, width]
        for block in self.blocks:
            steps = self.norm(block(steps))
        return self.to_leads(self.to_targets(steps).transpose(1, 2)).transpose(1, 2)


class ScaleBlock(nn.Module):
    """Attends within each of the strongest periods, and weights the results by amplitude."""

    def __init__(self, shape: Shape, sizes: MsgNetSizes) -> None:
        super().__init__()
        self.lookback = shape.lookback
        self.bins = max(1, shape.lookback // 2)
        step, frequency = torch.arange(shape.lookback), torch.arange(1, self.bins + 1)[:, None]
        angles = 2 * torch.pi * (frequency * step % shape.lookback) / shape.lookback
        self.fourier = nn.Buffer(torch.cat([angles.cos(), angles.sin()]))  # [2 * bins, lookback]
        self.segments = nn.Buffer(step // (shape.lookback // frequency))  # [bins, lookback]
        self.causal = nn.Buffer(step[:, None] >= step)
        self.graphs = nn.ModuleList(GraphBlock(shape, sizes) for _ in range(min(sizes.scales, self.bins)))
        self.attend = EncoderLayer(sizes)
        self.norm = nn.LayerNorm(sizes.width)

    def forward(self, steps: Tensor) -> Tensor:
        amplitudes, bins = self.spectrum(steps).topk(len(self.graphs), dim=1)  # [batch, scales]
        weights = amplitudes.softmax(dim=1)[:, :, None, None]
        attended = []
        for rank, graph in enumerate(self.graphs):
            steps = graph(steps)
            attended.append(weights[:, rank] * self.within_periods(steps, bins[:, rank]))
        return sum(attended, start=steps)

    def spectrum(self, steps: Tensor) -> Tensor:
        """[batch, bins]: the amplitude of each frequency from 1 up, averaged over the channels."""
        parts = self.fourier @ steps
        power = parts * parts
        return (power[:, : self.bins] + power[:, self.bins :] + 1e-12).sqrt().mean(dim=2)

    def within_periods(self, steps: Tensor, bins: Tensor) -> Tensor:
        segment = embedding(bins, self.segments)[:, None, None]  # [batch, 1, 1, lookback]
        mask = attention_mask((segment == segment.transpose(2, 3)) & self.causal)
        return gelu(self.norm(self.attend(steps, mask)))


class GraphBlock(nn.Module):
    """Mix-hop graph convolution over a learned adjacency; [batch, lookback, width] in and out."""

    def __init__(self, shape: Shape, sizes: MsgNetSizes) -> None:
        super().__init__()
        self.lookback, self.width, self.channels = shape.lookback, sizes.width, sizes.channels
        self.nodes = min(sizes.nodes, shape.tags, sizes.width)
        self.senders = nn.Parameter(torch.randn(_NODE_EMBEDDING, self.nodes))
        self.receivers = nn.Parameter(torch.randn(self.nodes, _NODE_EMBEDDING))
        self.self_loops = nn.Buffer(torch.eye(self.nodes))
        self.start = nn.Linear(self.width - self.nodes + 1, self.channels)  # slides along the width
        self.mix = nn.Linear((_HOPS + 1) * self.channels, self.channels)
        self.across_time = nn.Linear(self.lookback * self.channels, self.lookback)
        self.to_width = nn.Linear(self.nodes, self.width)
        self.norm = nn.LayerNorm(self.width)

    def forward(self, steps: Tensor) -> Tensor:
        mixed = gelu(linear(steps, *self.propagation())).reshape(-1, self.lookback, self.nodes, self.channels)
        by_node = mixed.transpose(1, 2).reshape(-1, self.nodes, self.lookback * self.channels)
        return self.norm(steps + self.to_width(self.across_time(by_node).transpose(1, 2)))

    def propagation(self) -> tuple[Tensor, Tensor]:
        """The start convolution, the hops and their mixing are one affine map: width to nodes * channels.

        Building it costs the same for any batch, and an exported graph keeps only the result.
        """
        adjacency = ((self.receivers @ self.senders).relu().softmax(dim=1) + self.self_loops) / 2
        slid = [pad(self.start.weight, (node, self.nodes - 1 - node)) for node in range(self.nodes)]
        hops = [torch.stack(slid)]  # [nodes, channels, width]
        for _ in range(_HOPS):
            spread = (adjacency @ hops[-1].flatten(1)).reshape(self.nodes, self.channels, self.width)
            hops.append(_RETAINED * hops[0] + (1 - _RETAINED) * spread)
        weight = self.mix.weight @ torch.cat(hops, dim=1)
        # The adjacency's rows sum to 1, so hops leave the bias as it is.
        bias = self.mix(torch.cat([self.start.bias] * (_HOPS + 1)))
        return weight.reshape(-1, self.width), torch.cat([bias] * self.nodes)
