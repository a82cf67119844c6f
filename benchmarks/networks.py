"""One window through each network, served and in eager torch, and an MSGNet training step.

python -m benchmarks.networks [NETWORK ...]
"""

import json
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch

from benchmarks import ett
from softsensor.bundle.runtime import OnnxNetwork
from softsensor.engine.model.trained import TargetProfile
from softsensor.training.ensemble import Ensemble
from softsensor.training.export import export_onnx
from softsensor.training.networks import NETWORKS, Network, Shape, build_network

FORECASTER = Shape(lookback=48, tags=19, leads=6, targets=1, forecaster=True)


def milliseconds(work: Callable[[], object], calls: int) -> float:
    work()
    return 1000 * statistics.median(timeit.repeat(work, number=1, repeat=calls))


def as_served(network: Network) -> Ensemble:
    """With the scaling that a bundle has around it."""
    count = network.shape.tags - network.shape.targets
    inputs = SimpleNamespace(mean=np.full(count, 0.5), scale=np.full(count, 2.0))
    return Ensemble([network], inputs, [TargetProfile("gas", 0.5, 2.0, False)] * network.shape.targets)


def one_window(name: str, network: Network) -> dict[str, object]:
    """ONNX Runtime on one thread, as the daemon runs it; torch on whichever count suits it best."""
    for weights in network.parameters():  # untrained heads are zero
        weights.data += 0.01 * torch.randn_like(weights)
    window = torch.randn(1, network.shape.lookback, network.shape.tags)
    model = as_served(network)
    rows = window.double().numpy()  # both start from an array of step means, and give an array
    served = milliseconds(partial(OnnxNetwork(export_onnx(model, window)), rows), 500)
    eager = []
    for threads in (1, torch.get_num_threads()):
        torch.set_num_threads(threads)
        with torch.inference_mode():
            eager.append(milliseconds(lambda: model(torch.from_numpy(rows).float()).numpy(), 200))
    return {
        "work": f"one window, {name}",
        "ms": round(served, 4),
        "eager_ms": round(min(eager), 4),
        "speed_up": round(min(eager) / served, 1),
    }


def training_step(network: Network) -> dict[str, object]:
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    windows = torch.randn(ett.BATCH, ett.LOOKBACK + ett.LEADS, ett.COLUMNS)
    taken = milliseconds(partial(ett.train_step, network, optimiser, windows), 20)
    return {"work": "training step, msgnet at the ETTh1 size", "ms": round(taken)}


def main() -> None:
    torch.manual_seed(0)
    for name in sys.argv[1:] or NETWORKS:
        print(json.dumps(one_window(name, build_network(name, FORECASTER))))
    if sys.argv[1:]:
        return
    msgnet = build_network("msgnet", ett.SHAPE, ett.SIZES["msgnet", "etth1"])
    print(json.dumps(one_window("msgnet at the ETTh1 size", msgnet)))
    print(json.dumps(training_step(msgnet)))


if __name__ == "__main__":
    main()
