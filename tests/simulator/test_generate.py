import numpy as np
import pandas as pd
import pytest

from simulator.plants import PLANTS
from simulator.plants.signals import Signals
from softsensor.bundle.folder import load_bundle
from softsensor.config.settings import load_settings
from softsensor.domain.durations import DAY, HOUR, MINUTE
from tests.commands import call, refusal


def frame(name, days, cadence=None, seed=0):
    run = PLANTS[name].run(days, seed, cadence)
    times, tables = zip(*run.tables(), strict=True)
    return pd.DataFrame(np.vstack(tables), pd.to_datetime(np.concatenate(times), unit="ms"), run.names)


def believable(table):
    return table[table.CAL.rolling("10min").max() == 0].dropna()


@pytest.mark.parametrize(
    ("name", "days", "tags", "seconds", "targets"),
    [
        ("incinerator", 0.0625, 239, 1, ["NOx", "SO2", "HCl"]),
        ("boiler", 1, 31, 30, ["NOx"]),
        ("coal-plant", 3, 14, 600, ["SO2", "NOx", "dust"]),
        ("scr", 1, 10, 30, ["NOx", "NH3"]),
    ],
)
def test_generate_writes_a_history_and_its_configuration(tmp_path, name, days, tags, seconds, targets):
    assert "synthetic" in call("softsensor-sim", "generate", name, "--days", days, "--out", tmp_path).stdout
    table = pd.read_csv(tmp_path / "history.csv", index_col="time", parse_dates=True)
    assert table.shape == (days * 86400 / seconds, tags + len(targets))
    assert set(table.index.diff()[1:].total_seconds()) == {seconds}
    np.testing.assert_array_equal(table, frame(name, days))
    unit = load_settings(tmp_path / "plant.toml").units[name]
    assert list(unit.targets) == targets
    assert all(target.limits for target in unit.targets.values())
    assert set(unit.declared) <= set(table)
    assert (tmp_path / "plant.toml").read_text().startswith("# Synthetic")


def test_generate_refuses_mistakes_and_overwrites_nothing(tmp_path):
    (tmp_path / "plant.toml").write_text("mine")
    assert "exists already" in refusal("softsensor-sim", "generate", "boiler", "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert "'coal-plant'" in refusal("softsensor-sim", "generate", "coal_plant", "--out", tmp_path)
    assert "--days" in refusal("softsensor-sim", "generate", "boiler", "--days", 0, "--out", tmp_path)
    assert "--cadence" in refusal(
        "softsensor-sim", "generate", "boiler", "--cadence", "1ms", "--out", tmp_path
    )


@pytest.mark.parametrize("name", PLANTS)
def test_a_longer_history_extends_a_shorter_one_and_a_seed_changes_it(name):
    short = frame(name, 2, 10 * MINUTE)
    pd.testing.assert_frame_equal(short, frame(name, 5, 10 * MINUTE)[: len(short)])
    assert not short.equals(frame(name, 2, 10 * MINUTE, seed=1))


@pytest.mark.parametrize("name", ["incinerator", "boiler", "coal-plant"])  # the SCR's loop hides its drivers
def test_drivers_explain_a_target_and_irrelevant_tags_do_not(name):
    plant = PLANTS[name]
    table = believable(frame(name, 30, 10 * MINUTE)).resample("1h").mean().dropna()
    early, late = table[: len(table) // 2], table[len(table) // 2 :]

    def explained(target, tags):
        weights = np.linalg.lstsq(early[list(tags)].assign(one=1), early[target])[0]
        return 1 - np.var(late[target] - late[list(tags)].assign(one=1) @ weights) / np.var(late[target])

    for target, drivers in plant.drivers.items():
        assert explained(target, drivers) > 0.7
        assert explained(target, plant.irrelevant) < 0.1


def test_the_boilers_analyser_is_late_and_reads_calibration_gas():
    table = frame("boiler", 3)
    assert table.NOx[table.CAL == 1].agg(["min", "max"]).tolist() == pytest.approx([0, 800], abs=8)
    assert table.NOx.isna().sum() == 95 * 2
    changes = believable(table).diff(2)
    closeness = [changes.NOx.corr(changes.O2.shift(steps)) for steps in range(12)]
    assert 5 <= np.argmax(closeness) <= 8  # 2 min in the analyser, and up to 2 in the furnace


def test_the_coal_plant_has_long_gaps():
    steps = frame("coal-plant", 60).index.diff()[1:] // pd.Timedelta("10min")
    assert sorted(steps[steps > 1] - 1) == [126, 864]


def test_long_memory_averages_out_as_its_hurst_exponent_says():
    series = Signals(0, MINUTE, 100 * DAY).long_memory(0.8)[:131072]
    # Differences of neighbouring block means, whose spread goes with size ** (H - 1).
    spreads = [np.diff(series.reshape(-1, size).mean(axis=1)).std() for size in (8, 128)]
    assert 1 + np.log(spreads[1] / spreads[0]) / np.log(16) == pytest.approx(0.8, abs=0.04)


def test_wander_has_unit_variance_and_its_memory():
    series = pd.Series(Signals(0, MINUTE, 100 * DAY).wander(HOUR))
    assert series.std() == pytest.approx(1, abs=0.07)
    assert series.autocorr(60) == pytest.approx(np.exp(-1), abs=0.07)


def test_the_incinerators_default_length_trains_its_hourly_model(tmp_path):
    call("softsensor-sim", "generate", "incinerator", "--cadence", "10m", "--out", tmp_path)
    call(
        "softsensor",
        "train",
        "plant.toml",
        "history.csv",
        "--network",
        "linear",
        "--budget",
        "2s",
        cwd=tmp_path,
    )
    inputs = load_bundle(tmp_path / "bundles" / "incinerator").manifest.inputs
    assert {"urea_flow", "lime_slurry_flow"} <= set(inputs)
