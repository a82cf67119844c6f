"""What a lab result tells a model whose network is known."""

import numpy as np
import pytest

from softsensor.config.unit import UnitSettings
from softsensor.domain.marks import Signature
from softsensor.domain.references import Factor, Reference
from softsensor.domain.samples import Samples
from softsensor.engine.unit import Engine
from softsensor.training.data.table import build_table
from tests.engine.rig import INPUTS, T0, feed, model, of, scans

STEP, SIGNED = 30_000, Signature("tester", 0, "")


def spec(*facts, **target):
    unit = UnitSettings(topics="plant/#", step="30s", inputs=INPUTS, targets={"NOx": target})
    return unit.with_marks(facts).spec()


def result(first, stop, value, uncertainty=0.0):
    return Reference("a", "NOx", T0 + first * STEP, T0 + stop * STEP, value, uncertainty, SIGNED)


@pytest.mark.parametrize("batch", [3, 1200])
def test_a_mean_that_agrees_with_the_network_teaches_nothing(batch):
    """The network's single steps lie up to 5 from those means."""
    rows = scans(400, names=INPUTS)
    network = 100 + np.reshape([row[2] for row in rows], (-1, 3)).sum(axis=1)
    results = [result(own, own + 20, network[own : own + 20].mean()) for own in range(10, 370, 30)]
    engine = Engine(spec(*results, analyser=False), model(lookback=1))
    records = [
        own for first in range(0, len(rows), batch) for own in feed(engine, rows[first : first + batch])
    ]
    assert [own.measured for own in of(records, "residual")] == [own.value for own in results]
    assert max(abs(own.value - own.uncorrected) for own in of(records, "estimate")) < 0.3


def test_training_gets_a_mean_at_a_typical_step_and_parallel_samples_by_their_weights():
    rows = [(name, T0 + step * STEP, float(step)) for step in range(40) for name in INPUTS]
    facts = result(10, 21, 100, 1), result(10, 21, 150, 7)
    table = build_table(spec(*facts, analyser=False), INPUTS, [Samples.from_rows(rows)], 2**60, 3, [])
    [row] = np.flatnonzero(~np.isnan(table.targets))
    assert table.inputs[row, 0] == 15
    assert (table.targets[row, 0], table.uncertainty[row, 0]) == pytest.approx((101, (1 + 1 / 49) ** -0.5))


def test_training_is_rid_of_a_bias_that_a_factor_declares():
    rows = scans(200)
    low = [(n, t, v / 1.1 if n == "NOx" and 50 <= (t - T0) // STEP < 120 else v) for n, t, v in rows]
    factors = [Factor("a", "NOx", T0 + step * STEP, value, SIGNED) for step, value in ((120, 1.0), (50, 1.1))]
    tables = [
        build_table(spec(*facts), INPUTS, [Samples.from_rows(own)], 2**60, 3, [])
        for own, facts in ((rows, ()), (low, factors))
    ]
    assert tables[1].targets == pytest.approx(tables[0].targets)


def test_a_factor_is_explained_as_drift():
    engine = Engine(spec(Factor("a", "NOx", T0 + 100 * STEP, 1.1, SIGNED)), model(lookback=1))
    moments = engine.watch_moments()
    feed(engine, scans(200))
    (found,) = engine.explain(moments[90], moments[-1])
    assert (found.drift, found.unexplained) == pytest.approx((0.1 * found.value / 1.1, 0), abs=0.5)
