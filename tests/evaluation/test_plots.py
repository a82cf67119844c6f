"""What is left of long synthetic series in a plot."""

import json

import numpy as np
import pandas as pd

from softsensor.evaluation import plots
from softsensor.evaluation.misses import worst_stretches


def test_a_long_history_stays_small_and_keeps_its_peak_its_dip_and_its_worst_miss():
    time, reading = np.arange(1_000_000) * 1000, np.sin(np.arange(1_000_000) / 10)
    estimate = reading + np.random.default_rng(0).normal(0, 0.01, len(time))
    reading[[123_456, 654_321]] = estimate[[123_456, 654_321]] = 7, -7
    reading[500_000], estimate[500_000] = 0.5, -0.5  # neither is an extreme
    plot = plots.over_time("", time, {"a": reading, "b": estimate}, band=("", estimate - 1, estimate + 1))
    assert len(json.dumps(plot.data)) < 700_000
    a, b = (pd.Series(line["y"], line["x"]).dropna() for line in plot.data[1:])
    assert (a.idxmax(), a.max(), a.idxmin(), a.min()) == ("1970-01-02 10:17:36", 7, "1970-01-08 13:45:21", -7)
    assert (a - b).abs().max() == 1


def test_a_thinned_line_breaks_at_an_outage_but_not_between_slow_readings():
    values = np.where(np.arange(50_000) % 5, np.nan, 1.0)
    values[20_000:30_000] = np.nan
    (line,) = plots.over_time("", np.arange(50_000) * 1000, {"a": values}).data
    blank = line["y"].index(None)
    assert line["y"][:-1].count(None) == 1
    assert (line["x"][blank - 1][11:], line["x"][blank + 1][11:]) == ("05:33:15", "08:20:00")


def test_nothing_to_draw_is_no_error():
    for count in (0, 1, 5000):
        nothing = np.full(count, np.nan)
        plot = plots.over_time(
            "", np.arange(count), {"a": nothing}, band=("", nothing, nothing), levels={"l": 1}
        )
        assert plot.data[1]["y"] == []


def test_the_scatter_keeps_the_largest_errors():
    x, error = np.random.default_rng(0).standard_t(5, (2, 20_000)).round(2)
    drawn = plots.parity("", {"a": (10 * x, 10 * x + error)}, x_title="", y_title="").data[0]
    largest = np.sort(np.abs(np.subtract(drawn["y"], drawn["x"])))[-100:]
    np.testing.assert_allclose(largest, np.sort(np.abs(error))[-100:], atol=0.01)
    assert len(drawn["x"]) <= 1500


def test_the_worst_stretches_are_the_highest_peaks_and_the_longest_run():
    error = np.zeros(1000)
    error[100:700:100], error[601], error[800:820] = [4, -9, 5, 6, 7, 8], 3, 2
    rows = pd.DataFrame({"time": range(1000), "measured": 50.0, "value": 50 + error})
    found = worst_stretches(rows)[["time", "first", "last"]].values.tolist()
    assert found == [[200] * 3, [600, 600, 601], [500] * 3, [400] * 3, [300] * 3, [800, 800, 819]]
    assert worst_stretches(rows.assign(value=50.0)).empty and worst_stretches(rows.assign(value=np.nan)).empty
