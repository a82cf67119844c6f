"""DataFrames as people have them."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import softsensor
from softsensor import UserError, read_history
from tests.api.conftest import QUICK

SAME_HISTORY = {
    "naive index": lambda f: f.tz_localize(None),
    "another zone": lambda f: f.tz_convert("Asia/Kolkata"),
    "seconds": lambda f: f.set_axis(f.index.as_unit("s")),
    "periods": lambda f: f.tz_localize(None).to_period("min"),
    "text index": lambda f: f.set_axis(f.index.strftime("%Y-%m-%d %H:%M").rename(None)),
    "time column": lambda f: f.reset_index(),
    "dates under any heading": lambda f: f.reset_index(names="when"),
    "times as text": lambda f: f.set_axis(f.index.strftime("%d.%m.%Y %H:%M")).reset_index(names="Zeit"),
    "epoch seconds": lambda f: f.set_axis(f.index.as_unit("s").asi8).reset_index(names="timestamp"),
    "newest first": lambda f: f[::-1],
    "shuffled": lambda f: f.sample(frac=1, random_state=0),
    "overlapping exports": lambda f: pd.concat([f[:400], f[300:]]),
    "numbers as text": lambda f: f.astype(str),
    "decimal commas": lambda f: f.map(lambda number: str(number).replace(".", ",")),
    "objects": lambda f: f.astype(object),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.reset_index().convert_dtypes(dtype_backend="pyarrow"),
    "flags": lambda f: f.astype({"CAL": bool}),
    "flags among objects": lambda f: f.astype({"CAL": bool}).astype(object),
    "categories": lambda f: f.astype({"CAL": "category"}),
    "padded names": lambda f: f.add_prefix(" "),
    "a second time": lambda f: f.assign(exported=pd.Timestamp("2025-06-01")),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("change", SAME_HISTORY.values(), ids=list(SAME_HISTORY))
def test_the_form_of_a_frame_changes_nothing(history, change):
    frame = change(history)
    before = frame.copy()
    assert_frame_equal(read_history(frame), history, check_freq=False)
    assert_frame_equal(frame, before)


def test_predict_takes_a_frame_as_it_is(model, history, estimates):
    frame = history[::-1].tz_localize(None).reset_index().rename(columns={"load": "LOAD"}).assign(shift="A")
    with pytest.warns(UserWarning, match="Rejected cells: 'shift': 600"):
        assert_frame_equal(model.predict(frame[frame.columns[::-1]].assign(spare=1.5)), estimates, rtol=1e-5)


def test_cells_that_are_no_measurements_are_left_out_and_counted(history):
    frame = history.astype(object)
    frame.iloc[:6, 0] = ["Bad Input", "I/O Timeout", np.inf, None, "", -9999]
    with pytest.warns(UserWarning) as caught:
        read = read_history(frame)
    assert read["load"].isna().tolist() == [True] * 6 + [False] * 594
    marker, rejected = (str(each.message) for each in caught)
    assert marker.endswith("Confirm with missing=-9999, or keep them with missing=[].")
    assert rejected == "Rejected cells: 'load': 4."


def test_a_naive_index_follows_summer_time():
    index = pd.date_range("2025-10-25T22:00Z", periods=12, freq="30min")
    frame = pd.DataFrame({"NOx": np.arange(12.0)}, index.tz_convert("Europe/Berlin").tz_localize(None))
    assert read_history(frame, timezone="Europe/Berlin").index.tolist() == index.tolist()
    with pytest.warns(UserWarning, match=r"2 value.* The first is kept.* give timezone= \(now UTC\)"):
        assert read_history(frame)["NOx"].tolist() == [0, 1, 2, 3, 4, 5, 8, 9, 10, 11]


def test_rows_without_a_time_are_left_out_or_numbered(history):
    with pytest.warns(UserWarning, match="Left out 1 row"):
        assert len(read_history(history.set_axis([pd.NaT, *history.index[1:]]))) == 599
    numbered = read_history(
        history.reset_index(drop=True), start=history.index[0], interval=timedelta(minutes=1)
    )
    assert_frame_equal(numbered, history, check_freq=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.reset_index(drop=True), "has no times. Give it a DatetimeIndex"),
        (lambda f: f.reset_index(drop=True).assign(time="soon"), "'soon' in column 'time' is not a date"),
        (lambda f: f.reset_index(names="a").assign(b=f.index), "'a' and 'b' could each be the time"),
        (lambda f: f.rename(columns={"air": "load"}), "several columns 'load'"),
        (lambda f: f.stack().to_frame(), "MultiIndex"),
        (lambda f: f.melt(ignore_index=False), "names? its tags in the column 'variable'.*pivot"),
        (lambda f: pd.concat([f, 2 * f]), "repeat a tag and time.*keep-one with repeats="),
        (lambda f: f[:0], "no row has both a time and a number"),
        (lambda f: f[[]], "no row has both a time and a number"),
        (lambda f: f["NOx"], "not Series"),
        (lambda f: f.to_numpy(), "not ndarray"),
        (lambda f: [], "list of history files is empty"),
        (lambda f: "absent.csv", "absent.csv: No such file"),
        (lambda f: f.rename(columns={"air": "air2"}), "needs 'air', which .* Did you mean 'air2'"),
        (lambda f: f.drop(columns="CAL"), "needs 'CAL'"),
    ],
)
def test_a_frame_that_cannot_be_used_says_why(model, history, change, message):
    with pytest.raises(UserError, match=message):
        model.predict(change(history))


def test_a_failed_instrument_is_bridged(model, history):
    assert model.predict(history.assign(air=np.nan))[["inputs_degraded", "inputs_missing"]].any(axis=1).all()
    with pytest.warns(UserWarning, match="no reading of 'NOx'"):
        alone = model.predict(history[["load", "air"]])
    assert alone["value"].notna().all() and alone["analyser_down"].all()


def test_columns_may_be_numbered_and_the_index_gives_the_zone(history):
    frame = history[:500].drop(columns="CAL").set_axis(range(3), axis=1).tz_convert("Asia/Tokyo")
    delay, until = pd.Timedelta(minutes=2), "2025-03-03T16:00"
    model = softsensor.fit(frame, 2, delay=delay, until=until, inputs=frame.columns[:2], **QUICK)
    assert (model.targets, model.inputs, model.settings["timezone"]) == (["2"], ["0", "1"], "Asia/Tokyo")
    assert model.trained_until == pd.Timestamp("2025-03-03T07:00Z")
    assert_frame_equal(model.predict(frame.tz_localize(None)), model.predict(frame))


def test_a_guessed_running_state_can_be_overruled(history, tmp_path):
    stopped = history[:530].drop(columns="CAL")
    stopped[100:200] = np.random.default_rng(0).random((100, 3)) / 100
    softsensor.fit(stopped, "NOx", **QUICK).save(tmp_path / "bundle")
    assert "running_when" in softsensor.load(tmp_path / "bundle").settings
    assert "running_when" not in softsensor.load(tmp_path / "bundle", running_when=None).settings


def test_files_are_read_as_the_commands_read_them(tmp_path):
    (tmp_path / "dcs.csv").write_text("Zeit;Dampf\n;t/h\n14.03.2025 09:00;41,5\n14.03.2025 09:01;42\n")
    (tmp_path / "cems.csv").write_text(
        "time,tag,value\n2025-03-14T08:00:30Z,NOx,151\n2025-03-14T08:01Z,NOx,149\n"
    )
    read = read_history(str(tmp_path / "dcs.csv"), tmp_path / "cems.csv", timezone="Europe/Berlin")
    index = pd.to_datetime([f"2025-03-14T08:{rest}Z" for rest in ("00:00", "00:30", "01:00")]).as_unit("us")
    expected = pd.DataFrame({"Dampf": [41.5, None, 42], "NOx": [None, 151, 149]}, index.rename("time"))
    assert_frame_equal(read, expected)
    assert read.attrs == {"uoms": {"Dampf": "t/h"}}
    assert_frame_equal(read_history(tmp_path.glob("*.csv"), timezone="Europe/Berlin"), read, check_like=True)
    (tmp_path / "rows.csv").write_text("load,NOx\n200,151\n210,155\n")
    with pytest.raises(
        UserError, match=r"Name it with time_column=\. Or number the rows with start= and interval="
    ):
        read_history(tmp_path / "rows.csv")
