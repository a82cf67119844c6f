import numpy as np
import pytest

from softsensor.engine.model.correction.kalman import Design, Filters
from softsensor.engine.model.estimator import Estimator
from softsensor.engine.model.input_health import assess
from softsensor.engine.state.encoding import encode
from softsensor.engine.steps.readings import Readings
from tests.engine.rig import engine, model


@pytest.mark.parametrize("cut", [0, 1, 13])
def test_the_bank_follows_the_equations_of_one_filter(cut):
    random, noise = np.random.default_rng(0), np.array([1e-2, 1e-3, 1e-3])
    features = np.column_stack([np.ones(50), random.normal(size=(50, 2))])
    errors, elapsed = features @ [1, 2, -1] + random.standard_t(2, 50), random.integers(1, 4, 50)
    stated = random.random(50) * (np.arange(50) % 3 == 0)
    slopes, covariance, usual, expected = np.zeros(3), 0.1 * np.eye(3), 0.3, []
    for row, error, time, uncertainty in zip(features, errors, elapsed, stated, strict=True):
        expected.append(slopes @ row)
        covariance = covariance + np.diag(noise * time)
        innovation = error - slopes @ row
        usual += 0.01 * (abs(innovation) - usual)
        spread = 1 + (uncertainty / usual) ** 2 + row @ covariance @ row
        gain = min(1, 1.5 * usual / abs(innovation)) * covariance @ row / spread
        slopes, covariance = slopes + gain * innovation, covariance - np.outer(gain, row @ covariance)

    design = Design([(1e-3, 1e-2, 0.1)], ages=(0,))
    filters, found = Filters(design, design.fresh(1, 3)), []
    for part in np.split(np.arange(50), [cut]):
        rows, known, before = features[part, None], np.ones((len(part), 1), bool), np.arange(len(part))
        slopes = filters.learn(
            before, rows, errors[part, None], known, elapsed[part], stated[part], 0 * before
        )
        found += np.vecdot(slopes[:, 0, 0, 0], features[part]).tolist()
    assert found == pytest.approx(expected, abs=1e-6)


def test_predict_answers_a_what_if_and_changes_nothing():
    """The network misses that NOx rises by 2 for each unit of the first input."""
    trained, state, steps = model(), {}, np.arange(600)
    inputs = np.random.default_rng(0).normal(size=(600, 3))
    estimator, network = (
        Estimator(engine(trained).spec, trained.inputs, trained.targets, state),
        np.full((600, 1), 100.0),
    )
    everywhere = np.ones(600, bool)
    measured = 100 + 2 * inputs[:, 0]
    readings = {"NOx": Readings(steps, steps, measured, 0 * measured, everywhere, (), *[~everywhere] * 2)}
    bases = estimator.bases(network, assess(trained.inputs, inputs), steps, steps)
    parameters, learned = estimator.learn(bases, readings), encode(state)
    issued = estimator.predict(network, bases, parameters).value
    moved = estimator.bases(network, assess(trained.inputs, inputs + np.array([1, 0, 0])), steps, steps)
    assert (estimator.predict(network, moved, parameters).value - issued)[-100:].mean() == pytest.approx(
        2, abs=0.2
    )
    assert encode(state) == learned
    np.testing.assert_array_equal(estimator.predict(network, bases, parameters).value, issued)
    with pytest.raises(ValueError, match="read-only"):
        issued[0] = 0
