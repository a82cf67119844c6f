"""From a torch module to an ONNX graph that is known to give the same numbers."""

import io
import warnings

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

_TOLERANCE = 1e-3  # of the outputs' size; float32 rounding stays a hundred times below it


def export_onnx(module: nn.Module, example: Tensor) -> bytes:
    """Leaves the module on the CPU, in evaluation mode. `example` is [batch, lookback, tags]."""
    module, example = module.cpu().eval(), example.cpu()
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a fraction of a second, and writes no source paths into the graph.
        torch.onnx.export(
            module,
            (example[:1],),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=20,
            input_names=["windows"],
            output_names=["values"],
            dynamic_axes={"windows": {0: "batch"}, "values": {0: "batch"}},
        )
    _check(module, file.getvalue(), example)
    return file.getvalue()


def _check(module: nn.Module, graph: bytes, example: Tensor) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    for windows in (example[:1], torch.cat([example[-7:], example[-2:].flip(1)])):
        with torch.no_grad():
            expected = module(windows).numpy()
        served = session.run(None, {"windows": windows.numpy()})[0]
        allowed = _TOLERANCE * (np.abs(expected).max(axis=(0, 1)) + 0.01)  # each target has its own size
        if served.shape != expected.shape or not (np.abs(served - expected) <= allowed).all():
            raise RuntimeError("The exported network does not give the numbers that it gave in torch.")
