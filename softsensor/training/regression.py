"""The linear estimator for few readings far apart, which gradient steps would learn by heart."""

import numpy as np
import torch
from sklearn.linear_model import ARDRegression, BayesianRidge

from softsensor.domain.samples import Ints
from softsensor.training.ensemble import Ensemble
from softsensor.training.fitting import Examples


def regress(model: Ensemble, examples: Examples, rows: Ints) -> None:
    """Sets a linear network to the mean of two Bayesian regressions: one expects that few inputs matter, and
    one that many do. Older steps of the window share a slope, in spans that grow fourfold."""
    network = model.networks[0]
    parts = np.split(rows, np.arange(512, len(rows), 512))
    windows = (torch.from_numpy(examples.windows(part, model.lookback)).float() for part in parts)
    spans = np.ceil(np.log2(np.arange(network.shape.lookback, 0, -1)) / 2)
    pools = spans[:, None] == np.unique(spans)
    pools = pools / pools.sum(axis=0)
    pooled = np.concatenate([pools.T @ model.seen(part).numpy() for part in windows])
    features, weights, biases = pooled.reshape(len(rows), -1), [], []
    for labels in examples.labels(rows)[:, 0].T:
        known, slopes, level = ~np.isnan(labels), np.zeros(features.shape[1]), 0.0
        if known.sum() > 2:  # one target may have no readings in a part of the history
            fits = [kind().fit(features[known], labels[known]) for kind in (ARDRegression, BayesianRidge)]
            slopes, level = np.mean([f.coef_ for f in fits], axis=0), np.mean([f.intercept_ for f in fits])
        weights.append((pools @ slopes.reshape(pooled.shape[1:])).ravel())
        biases.append(level)
    network.load_state_dict(
        {"head.weight": torch.tensor(np.array(weights)), "head.bias": torch.tensor(biases)}
    )
    model.eval()
