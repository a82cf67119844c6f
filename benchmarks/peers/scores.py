"""The peers' mean absolute errors. Each gets its best setting on the scored rows, which flatters it."""

import numpy as np

from benchmarks.cases import Plant, last_reading, pose
from benchmarks.peers.problem import frame
from benchmarks.peers.ridge import ridge
from benchmarks.peers.trees import bias, refitted

PEERS = ("bias", "refitted", "ridge", "blend")


def peer_errors(plant: Plant, question: str) -> dict[str, float]:
    shown, truth = pose(plant, question)
    rows, last = shown.index.get_indexer(truth.index), last_reading(shown, question).to_numpy()

    def error(predicted: np.ndarray) -> float:
        return float(np.abs(np.where(np.isnan(predicted), last, predicted)[rows] - truth.to_numpy()).mean())

    problem = frame(plant, question)
    trees, line = refitted(problem), min(ridge(problem), key=error)
    return {
        "last_reading": error(last),
        "bias": min(map(error, bias(problem))),
        "refitted": error(trees),
        "ridge": error(line),
        "blend": error((trees + line) / 2),
    }
