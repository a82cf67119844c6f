"""The networks against their descriptions, written out here the plain, slow way."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

from softsensor.training.networks import Shape, build_network

ETT = Shape(96, 7, 96, 7, forecaster=True)


def stock_layer(layer, heads, activation):
    """torch's own post-norm encoder layer, with our weights."""
    first, _, second = layer.feedforward
    stock = torch.nn.TransformerEncoderLayer(
        first.in_features, heads, first.out_features, 0.0, activation, batch_first=True
    )
    maps = layer.attention.query, layer.attention.key, layer.attention.value
    stock.self_attn.in_proj_weight.data = torch.cat([each.weight for each in maps])
    stock.self_attn.in_proj_bias.data = torch.cat([each.bias for each in maps])
    stock.self_attn.out_proj, stock.linear1, stock.linear2 = layer.attention.output, first, second
    stock.norm1, stock.norm2 = layer.first_norm, layer.second_norm
    return stock


def test_a_lookback_of_one_is_the_incinerator_papers_model():
    sizes = {"width": 128, "heads": 32, "feedforward": 512}
    network = build_network("itransformer", Shape(1, 13, 1, 3, False), sizes)
    form, rows = network.form, torch.randn(4, 13)
    torch.nn.init.normal_(form.head.weight)
    angles = torch.arange(13)[:, None] / 10000 ** (torch.arange(0, 128, 2) / 128)
    tokens = form.embed(rows[..., None]) + torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
    first = stock_layer(form.layers[0], 32, "relu")(tokens)
    second = stock_layer(form.layers[1], 32, "relu")(first)
    assert form.head.weight.shape == (3, 3328)
    expected = torch.cat([first, second], dim=1).flatten(1) @ form.head.weight.T / 3328**0.5
    torch.testing.assert_close(network(rows[:, None])[:, 0], expected, rtol=1e-4, atol=1e-4)


def test_the_original_itransformer_permutes_and_scales_with_its_inputs():
    network = build_network("itransformer", ETT, {"forecast_form": "original"})
    windows, order = torch.randn(2, 96, 7), torch.randperm(7)
    expected = 3 * network(windows)[..., order]
    torch.testing.assert_close(network(3 * windows[..., order] + 5), expected, rtol=1e-3, atol=1e-3)


def convolved(graph, steps):
    """The graph block as convolutions and hops."""
    nodes, channels, length = graph.nodes, graph.channels, steps.shape[1]
    adjacency = torch.softmax(torch.relu(graph.receivers @ graph.senders), dim=1) + torch.eye(nodes)
    adjacency = adjacency / adjacency.sum(dim=1, keepdim=True)
    hops = [functional.conv2d(steps.mT[:, None], graph.start.weight[:, None, :, None], graph.start.bias)]
    for _ in range(2):
        hops.append(0.3 * hops[0] + 0.7 * torch.einsum("vw,bcwl->bcvl", adjacency, hops[-1]))
    mixed = functional.conv2d(torch.cat(hops, dim=1), graph.mix.weight[..., None, None], graph.mix.bias)
    kernel = graph.across_time.weight.reshape(length, length, channels).mT[:, :, None]
    by_time = functional.conv2d(functional.gelu(mixed), kernel, graph.across_time.bias)
    return graph.norm(steps + graph.to_width(by_time[..., 0]))


@pytest.mark.parametrize("length", [24, 50])
def test_msgnets_static_block_equals_fft_folding_and_convolutions(length):
    block = build_network("msgnet", Shape(length, 5, 1, 1, False), {"heads": 4}).blocks[0]
    batch = torch.randn(8, length, 32)
    for steps, output in zip(batch[:, None], block(batch), strict=True):
        amplitudes, bins = torch.fft.rfft(steps, dim=1).abs().mean(dim=2)[0, 1:].topk(3)
        expected = 0
        for weight, frequency, graph in zip(amplitudes.softmax(0), bins + 1, block.graphs, strict=True):
            steps, period = convolved(graph, steps), length // int(frequency)
            folded = functional.pad(steps, (0, 0, 0, -length % period)).reshape(-1, period, 32)
            causal = torch.nn.Transformer.generate_square_subsequent_mask(period)
            attended = functional.gelu(block.norm(stock_layer(block.attend, 4, "gelu")(folded, causal)))
            expected += weight * attended.reshape(-1, 32)[:length]
        torch.testing.assert_close(output, expected + steps[0], rtol=1e-4, atol=1e-4)


def seen_by(layer, length, query):
    """The steps on which one step's output depends."""
    tokens = torch.randn(1, length, 32, requires_grad=True)
    layer(tokens)[0, query, 0].backward()
    return (tokens.grad[0].abs().sum(dim=1) > 1e-15).nonzero().flatten().tolist()


def test_dstn_attends_to_20_steps_and_its_decoder_never_ahead():
    dstn = build_network("dstn", Shape(96, 14, 24, 3, True))
    memory = torch.randn(1, 96, 32)
    assert len(dstn.encoder) == len(dstn.decoder) == 2
    assert seen_by(lambda tokens: dstn.encoder[0](tokens, dstn.around), 96, 50) == list(range(40, 60))
    assert seen_by(lambda tokens: dstn.decoder[0](tokens, dstn.causal, memory), 44, 30) == list(range(11, 31))


def test_the_ett_benchmark_has_the_published_size_and_protocol(shared):
    file = shared / "data/ett/ETTh1.csv"
    script = Path(__file__).parents[2] / "benchmarks/ett.py"
    options = ["--network", "itransformer", "--settings", "etth2", "--epochs", "1"]
    output = subprocess.run([sys.executable, script, file, *options], capture_output=True, check=True).stdout
    result = json.loads(output.splitlines()[-1])
    rows = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(1, 8))
    rows /= rows[:8640].std(axis=0)
    repeated = np.mean([np.abs(rows[t : t + 96] - rows[t - 1]) for t in range(11520, 14400 - 95)])
    assert result["last_reading"]["mae"] == pytest.approx(repeated, abs=1e-4)
    assert result["parameters"] == 224_224
    assert result["mse"] < 0.5 and result["mae"] < 0.5


@pytest.mark.parametrize(("lookback", "lags"), [(1, [0]), (4, [0, 1, 2, 3]), (16, [0, 1, 2, 3, 5, 8, 12])])
def test_a_wiener_filter_sees_the_level_and_the_changes_over_ever_longer_lags(lookback, lags):
    basis = build_network("wiener", Shape(lookback, 1, 1, 1, False)).basis
    assert (torch.ones(lookback) @ basis).tolist() == pytest.approx([1] + [0] * (len(lags) - 1), abs=1e-6)
    means = basis.cumsum(dim=1).flip(0)  # by lag
    assert means.min() > -1e-6 and means.argmax(dim=0).tolist()[:-1] == lags[:-1]
    assert means[-1, -1] > 0


def test_a_wiener_network_that_was_shown_flat_windows_gives_numbers():
    network = build_network("wiener", Shape(16, 2, 1, 1, False))
    network.prepare(torch.ones(1, 16, 2))
    assert network(torch.randn(3, 16, 2)).isfinite().all()
