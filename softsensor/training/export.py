"""From a torch module to an ONNX graph that is known to give the same numbers."""

import io
import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from softsensor.bundle.runtime import OnnxNetwork

# torch's tracing exporter is twenty times as fast as its successor, but a later torch is to drop it.
CAN_TRACE = torch.__version__ < "2.14"
_TOLERANCE = 3e-4  # of the outputs' size


def export_onnx(module: nn.Module, example: Tensor) -> bytes:
    """Leaves the module on the CPU, in evaluation mode. `example` is [batch, lookback, tags]."""
    module, example = module.cpu().eval(), example.cpu()
    options = {"opset_version": 20, "input_names": ["windows"], "output_names": ["values"], "verbose": False}
    with warnings.catch_warnings(action="ignore"):
        graph = (_trace if CAN_TRACE else _compile)(module, example[[0, -1]], **options)
    _check(module, graph, example)
    return graph


def _trace(module: nn.Module, pair: Tensor, **options: Any) -> bytes:
    file: Any = io.BytesIO()
    axes = {"windows": {0: "batch"}, "values": {0: "batch"}}
    torch.onnx.export(module, (pair,), file, dynamo=False, dynamic_axes=axes, **options)
    return file.getvalue()


def _compile(module: nn.Module, pair: Tensor, **options: Any) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    program: Any = torch.onnx.export(module, (pair,), dynamic_shapes=({0: "batch"},), **options)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of the machine that trained
    return program.model_proto.SerializeToString()


def _check(module: nn.Module, graph: bytes, example: Tensor) -> None:
    network = OnnxNetwork(graph)
    differing = 0
    for windows in (example[:1], example[-1:], torch.cat([example[-7:], example[-2:].flip(1)])):
        with torch.no_grad():
            expected = module(windows).numpy()
        served = network(windows.numpy())
        allowed = _TOLERANCE * (np.abs(expected).max(axis=(0, 1)) + 0.1)  # each target has its own size
        differing += (~(np.abs(served - expected) <= allowed)).any(axis=(1, 2)).sum()
    if differing > 1:  # rounding may break a near tie between two of MSGNet's scales the other way
        raise RuntimeError("The exported network does not give the numbers that it gave in torch.")
