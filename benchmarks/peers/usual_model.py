"""The usual script's model: a pandas window, and the bundle's two networks in eager torch."""

import json
from pathlib import Path

import pandas as pd
import torch

from softsensor.training.networks import Shape, build_network

ESTIMATOR_WINDOW, FORECASTER_WINDOW = 16, 6  # steps, as in the demo's boiler
SIZES = {"width": 32, "layers": 1}


class Model:
    """A bundle holds no torch weights, so these are untrained. That changes no timing."""

    def __init__(self, bundle: Path) -> None:
        torch.set_num_threads(1)  # the fastest for networks this small
        manifest = json.loads((bundle / "manifest.json").read_text())
        profiles = pd.DataFrame([*manifest["input_profiles"], *manifest["targets"]])
        self.tags = list(profiles["name"])  # the target last
        self.mean, self.scale = profiles["mean"].to_numpy(), profiles["scale"].to_numpy()
        shapes = (
            Shape(ESTIMATOR_WINDOW, len(self.tags) - 1, 1, 1, forecaster=False),
            Shape(FORECASTER_WINDOW, len(self.tags), manifest["horizon"], 1, forecaster=True),
        )
        self.estimator, self.forecaster = (
            build_network(manifest["network"], s, SIZES).eval() for s in shapes
        )

    def standardise(self, window: pd.DataFrame) -> torch.Tensor:
        return torch.tensor((window[self.tags].ffill().to_numpy() - self.mean) / self.scale).float()[None]

    @torch.inference_mode()
    def estimate(self, scores: torch.Tensor) -> list[float]:
        return (self.estimator(scores[..., :-1]).flatten() * self.scale[-1] + self.mean[-1]).tolist()

    @torch.inference_mode()
    def forecast(self, scores: torch.Tensor) -> list[list[float]]:
        levels = self.forecaster(scores[:, -FORECASTER_WINDOW:])[..., 0] + scores[:, -1:, -1]
        return (levels * self.scale[-1] + self.mean[-1]).tolist()
