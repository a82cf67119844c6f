"""The product's networks under the ETT 96 to 96 protocol, beside their published scores.

python benchmarks/ett.py ETTh1.csv --network itransformer
"""

import argparse
import copy
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from softsensor.training.networks import Shape, build_network

LOOKBACK = LEADS = 96
COLUMNS = 7
SHAPE = Shape(LOOKBACK, COLUMNS, LEADS, COLUMNS, forecaster=True)
TRAIN_END, VALIDATION_END, TEST_END = 8640, 11520, 14400
BATCH, PATIENCE, LEARNING_RATE = 32, 3, 1e-4

_ITRANSFORMER = {"forecast_form": "original", "heads": 8, "layers": 2, "dropout": 0.1}
_MSGNET = {"heads": 8, "channels": 32}
SIZES = {
    ("itransformer", "etth1"): _ITRANSFORMER | {"width": 256, "feedforward": 256},
    ("itransformer", "etth2"): _ITRANSFORMER | {"width": 128, "feedforward": 128},
    ("msgnet", "etth1"): _MSGNET | {"layers": 1, "width": 32, "feedforward": 64, "scales": 3, "dropout": 0.1},
    ("msgnet", "etth2"): _MSGNET
    | {"layers": 2, "width": 16, "feedforward": 32, "scales": 5, "dropout": 0.05},
}
SEEDS = {"itransformer": 2023, "msgnet": 2021}
PUBLISHED = {
    ("itransformer", "etth1"): (0.386, 0.405),
    ("itransformer", "etth2"): (0.297, 0.349),
    ("msgnet", "etth1"): (0.390, 0.411),
    ("msgnet", "etth2"): (0.328, 0.371),
}


def split(rows: np.ndarray, device: str) -> list[Tensor]:
    """Training, validation and test windows [count, lookback + leads, columns], scaled by the first."""
    scaled = (rows - rows[:TRAIN_END].mean(axis=0)) / rows[:TRAIN_END].std(axis=0)
    series = torch.tensor(scaled, dtype=torch.float32, device=device)
    spans = (0, TRAIN_END), (TRAIN_END - LOOKBACK, VALIDATION_END), (VALIDATION_END - LOOKBACK, TEST_END)
    return [series[start:end].unfold(0, LOOKBACK + LEADS, 1).transpose(1, 2) for start, end in spans]


def changes(windows: Tensor) -> Tensor:
    """What a forecaster predicts, which is also the error of the last reading."""
    return windows[:, LOOKBACK:] - windows[:, LOOKBACK - 1 : LOOKBACK]


def errors(network: nn.Module, windows: Tensor) -> Tensor:
    return network(windows[:, :LOOKBACK]) - changes(windows)


def train_step(network: nn.Module, optimiser: torch.optim.Optimizer, windows: Tensor) -> None:
    optimiser.zero_grad()
    errors(network.train(), windows).square().mean().backward()
    optimiser.step()


@torch.no_grad()
def all_errors(network: nn.Module, windows: Tensor) -> Tensor:
    return torch.cat([errors(network.eval(), batch) for batch in windows.split(BATCH)])


def fit(network: nn.Module, training: Tensor, validation: Tensor, epochs: int) -> None:
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    best = (float("inf"), 0, network.state_dict())
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE / 2 ** max(0, epoch - 1)
        for rows in torch.randperm(len(training)).split(BATCH):
            train_step(network, optimiser, training[rows])
        loss = all_errors(network, validation).square().mean().item()
        print(f"epoch {epoch + 1}: validation MSE {loss:.4f}", file=sys.stderr)
        if loss < best[0]:
            best = (loss, epoch, copy.deepcopy(network.state_dict()))
        elif epoch - best[1] >= PATIENCE:
            break
    network.load_state_dict(best[2])


def scores(misses: Tensor) -> dict[str, float]:
    return {"mse": round(misses.square().mean().item(), 4), "mae": round(misses.abs().mean().item(), 4)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="ETTh1.csv or ETTh2.csv")
    parser.add_argument("--network", choices=list(SEEDS), required=True)
    parser.add_argument("--settings", choices=["etth1", "etth2"], default="etth1")
    parser.add_argument("--seed", type=int, help="default: the one in the authors' scripts")
    parser.add_argument("--epochs", type=int, default=10)
    given = parser.parse_args()
    try:
        rows = np.loadtxt(given.file, delimiter=",", skiprows=1, usecols=range(1, COLUMNS + 1), ndmin=2)
    except (OSError, ValueError) as error:
        parser.error(f"{given.file} is not an hourly ETT file: {error}")
    if len(rows) < TEST_END:
        parser.error(f"{given.file} has {len(rows)} rows, and the protocol needs {TEST_END}")

    device = "cuda" if torch.cuda.is_available() else "cpu"
    training, validation, test = split(rows, device)
    seed = SEEDS[given.network] if given.seed is None else given.seed
    torch.manual_seed(seed)
    network = build_network(given.network, SHAPE, SIZES[given.network, given.settings]).to(device)
    started = time.perf_counter()
    fit(network, training, validation, given.epochs)
    result = {
        "network": given.network,
        "settings": given.settings,
        "seed": seed,
        **scores(all_errors(network, test)),
        "published": dict(zip(("mse", "mae"), PUBLISHED[given.network, given.settings], strict=True)),
        "last_reading": scores(changes(test)),
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "device": device,
        "seconds": round(time.perf_counter() - started),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
