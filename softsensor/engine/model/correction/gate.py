"""A small perceptron that learns in service which member of the blend to trust when, and how far.

It sees signs that mean the same in any plant: how the members differ, how restless the readings are, and how
old the last one is. It adds to the members' log weights, and scales each side of the interval. Every few
labels it takes one Adam step on remembered examples, so its cost is fixed. With no signs, or untaught, it
changes nothing.
"""

import numpy as np

from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.correction.intervals import MISS_RATE
from softsensor.engine.state.learned import Gate
from softsensor.engine.tables.arrays import run_starts

_HIDDEN = 32
_REMEMBERED = 1024  # examples; the newer ones are drawn more often
_EVERY, _BATCH = 8, 96
_RATE, _SMOOTHING = 2e-3, 0.05
_DECAY, _NOISE = 1.3, 0.2  # of the weights, and on the signs: a plant gives few independent examples
_SIDES = 0.7  # their weight in the loss
_FEWEST = 64  # examples before the first step
_WIDEST = 2.5  # logarithm of a side's factor
_SHRINKAGE = 0.85  # of that: the sides vary more on remembered examples than new ones bear out


def untaught(signs: int, members: int, spacing: int) -> Gate:
    first = np.sin(np.arange(1, signs * _HIDDEN + 1) ** 2) * np.sqrt(2 / signs)
    weights = np.concatenate([first, np.zeros((signs + _HIDDEN) * (members + 2))])
    examples = np.zeros((0, signs + 2 * members + 1), np.float32)
    return Gate(weights, weights.copy(), np.zeros((2, len(weights))), examples, spacing)


def run(state: Gate, signs: Floats, logits: Floats, before: Ints, examples: Floats) -> tuple[Floats, Floats]:
    """The members' weights and the two sides' factors, each step's after the `examples` before it.

    An example is a row of signs, log weights, the members, and the reading. The last two are counted from the
    plain blend, in usual errors.
    """
    seen, outputs = state.labels, np.empty((*logits.shape[:-1], logits.shape[-1] + 2))
    state.examples = np.concatenate([state.examples, examples], dtype=np.float32)
    updates = (seen + before) // _EVERY
    starts, done = run_starts(updates).tolist(), seen // _EVERY
    state.labels += len(examples)
    ends = [*updates[starts].tolist(), state.labels // _EVERY]
    for start, stop, due in zip([*starts, 0], [*starts[1:], len(before), 0][-len(ends) :], ends, strict=True):
        for update in range(done + 1, due + 1):
            known = len(state.examples) - (state.labels - update * _EVERY)
            _step(state, state.examples[max(known - _REMEMBERED, 0) : known], signs.shape[-1], update)
        done = due
        if stop:
            outputs[start:stop] = _forward(state.smoothed, signs[start:stop])[0]
    state.examples = state.examples[-_REMEMBERED:]
    return softmax(logits + outputs[..., :-2]), _sides(_SHRINKAGE * outputs)


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _sides(outputs: Floats) -> Floats:
    return 2 * np.exp(np.minimum(np.maximum(outputs[..., -2:], -_WIDEST), _WIDEST))


def _layers(weights: Floats, signs: int) -> tuple[Floats, Floats]:
    return weights[: signs * _HIDDEN].reshape(signs, _HIDDEN), weights[signs * _HIDDEN :].reshape(
        signs + _HIDDEN, -1
    )


def _forward(weights: Floats, signs: Floats) -> tuple[Floats, Floats]:
    first, second = _layers(weights, signs.shape[-1])
    sums = signs @ first
    both = np.concatenate([signs, sums * (1 + np.tanh(sums)) / 2], axis=-1)
    return both @ second, both


def _step(state: Gate, examples: Floats, count: int, update: int) -> None:
    """Down the blend's absolute error, and towards the sides' quantiles."""
    if len(examples) < _FEWEST:
        return
    random = np.random.default_rng(update)
    batch = examples[::-1][(len(examples) * random.random(_BATCH) ** 1.5).astype(int)].astype(float)
    signs = batch[:, :count] + _NOISE * batch[:, :1] * random.standard_normal((_BATCH, count))
    logits, members = batch[:, count:-1].reshape(_BATCH, 2, -1).swapaxes(0, 1)
    outputs, both = _forward(state.weights, signs)
    weights, sides = softmax(logits + outputs[:, :-2]), _sides(outputs)
    value = np.vecdot(weights, members)[:, None]
    miss = value - batch[:, -1:]
    pull = np.tanh(10 * miss) / (1 + np.abs(members).mean(axis=1, keepdims=True) / 2)
    beyond = (1 + np.tanh(8 * (miss * [1, -1] / sides - 1))) / 2
    slope = np.concatenate([pull * weights * (members - value), _SIDES * (MISS_RATE / 2 - beyond)], axis=1)
    first, second = _layers(state.weights, count)
    sums = signs @ first
    bend = np.tanh(sums)
    inner = slope @ second[count:].T * (1 + bend + sums * (1 - bend * bend)) / 2
    gradient = np.concatenate([(signs.T @ inner).ravel(), (both.T @ slope).ravel()]) / _BATCH
    state.steps += 1
    state.moments[0] += 0.1 * (gradient - state.moments[0])
    state.moments[1] += max(0.01, 1 / state.steps) * (gradient * gradient - state.moments[1])
    state.weights -= _RATE * (_DECAY * state.weights + state.moments[0] / (np.sqrt(state.moments[1]) + 1e-4))
    state.smoothed += _SMOOTHING * (state.weights - state.smoothed)
