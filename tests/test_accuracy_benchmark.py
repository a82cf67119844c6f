"""The peers may use only what is known, and the summary must add up."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import summarise
from benchmarks.cases import Plant
from benchmarks.peers import trees
from benchmarks.peers.problem import frame
from benchmarks.peers.ridge import ridge


@pytest.mark.parametrize(("question", "known_until"), [("delay", 297), ("outage", 299), ("forecast", 294)])
def test_no_peer_sees_a_reading_before_it_is_known(monkeypatch, question, known_until):
    monkeypatch.setattr(trees, "TREES", 3)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)).cumsum(axis=0), columns=["x", "y"])
    plant = Plant(table, "1h", 200, 3, 10)
    changed = replace(plant, table=table.assign(y=table["y"] + 50 * (table.index > known_until)))
    before, after = (
        np.array([*trees.bias(problem), trees.refitted(problem), *ridge(problem)])
        for problem in (frame(plant, question), frame(changed, question))
    )
    np.testing.assert_array_equal(before[:, 200:301], after[:, 200:301])
    assert (before[1:, 301:] != after[1:, 301:]).any(axis=1).all()


def test_the_summary_sets_the_mean_of_the_seeds_against_the_best_peer(capsys):
    peers = {"last_reading": 9, "bias": 8, "refitted": 4, "ridge": 5, "blend": 6}
    errors = [("a/delay", 1), ("a/delay", 3), ("b/delay", 8)]
    summarise(
        [{"case": case, **peers} for case in ("a/delay", "b/delay", "c/delay")]
        + [{"case": case, "last_reading": 9, "mae": mae} for case, mae in errors]
        + [{"case": "d/outages", "outages": {"8h": {"mae": 3, "last_reading": 4, "count": 2}}}]
    )
    printed = capsys.readouterr().out
    totals = json.loads(printed.splitlines()[-1])
    assert (totals["questions"], totals["geometric_mean"], totals["worst"]) == (2, 1, 2)
    assert "0.75" in printed
