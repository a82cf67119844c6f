import pandas as pd
import pytest

from softsensor.domain.errors import UserError


def times(history):
    return [time for _, time, _ in history.rows]


@pytest.mark.parametrize(
    "stamp",
    [
        "2025-03-14 21:10:00",
        "2025-03-14T21:10",
        "2025-03-14T22:10:00+01:00",
        "2025-03-14 15:40:00 -0530",
        "2025-03-14 21:10:00 UTC",
        "2025-03-14T21:09:59.999999900Z",
        "2025/3/14 21:10",
        "2025年3月14日 21:10",
        "14.03.2025 21:10:00,000",
        "14.03.25 21.10.00",
        "14/03/2025;21.10.00",
        "3/14/2025 9:10:00 PM",
        "3/14/25;9:10 pm",
        "14-Mar-25 21:10:00",
        "14 März 2025 21:10",
        "Mar 14, 2025 21:10",
        "1741986600",
        "1741986600000",
        "1741986600000000000",
        "45730.8819444444",
    ],
)
def test_every_spelling_of_one_time(read, stamp):
    header = "date;time;O2" if ";" in stamp else "time;O2"
    assert times(read(f"{header}\n{stamp};7\n")) == ["2025-03-14T21:10:00Z"]


def test_midnight_without_a_clock_and_twelve_in_english(read):
    history = read("time,O2\n3/14/2025,1\n3/14/2025 12:10 AM,2\n3/14/2025 12:10 PM,3\n14 Mar 2025 24:00,4\n")
    assert [time[8:16] for time in times(history)] == ["14T00:00", "14T00:10", "14T12:10", "15T00:00"]


def test_a_date_that_does_not_exist_is_reported(read):
    history = read("time,O2\n28.02.2025 09:00,1\n30.02.2025 09:00,2\n")
    assert times(history) == ["2025-02-28T09:00:00Z"]
    assert "left out 1 row" in history.notes[0]


def test_day_or_month_first_is_never_guessed(read):
    content = "time,O2\n03/04/2025 09:00,7\n"
    with pytest.raises(UserError, match=r"'03/04/2025 09:00' the day or the month.*--time-format"):
        read(content)
    assert times(read(content, time_format="day-first")) == ["2025-04-03T09:00:00Z"]
    assert times(read(content, time_format="month-first")) == ["2025-03-04T09:00:00Z"]
    assert times(read(content, time_format="%m/%d/%Y %H:%M")) == ["2025-03-04T09:00:00Z"]
    assert times(read(content, "time,O2\n13/04/2025 09:00,7\n"))[0] == "2025-04-03T09:00:00Z"


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_a_late_row_settles_day_or_month(read, tiny_blocks, pattern):
    index = pd.date_range("2025-03-11", "2025-03-13", freq="8min")
    history = read(pd.DataFrame({"O2": 7}, index).to_csv(date_format=pattern))
    assert times(history) == list(index.strftime("%Y-%m-%dT%H:%M:%SZ"))


@pytest.mark.parametrize("every", ["1h", "10min", "7min"])
@pytest.mark.parametrize("form", ["wide", "newest first", "long"])
@pytest.mark.parametrize("day", ["2024-10-26", "2025-03-29"])
def test_summer_time_is_resolved_by_row_order(read, tiny_blocks, every, form, day):
    utc = pd.date_range(f"{day} 21:00", periods=60, freq=every, tz="UTC")
    frame = pd.DataFrame({"time": utc.tz_convert("Europe/Berlin").tz_localize(None), "a": range(60), "b": 1})
    if form == "newest first":
        frame = frame[::-1]
    if form == "long":
        frame = frame.melt("time", var_name="tag", ignore_index=False).sort_index(kind="stable")
    history = read(frame.to_csv(index=False), timezone="Europe/Berlin")
    expected = [("a", f"{time:%Y-%m-%dT%H:%M:%SZ}", number) for number, time in enumerate(utc)]
    assert [row for row in history.rows if row[0] == "a"] == expected
    assert history.notes == []


def test_a_repeated_hour_read_as_utc_points_to_the_timezone(read):
    history = read("time,O2\n2024-10-27 02:00,1\n2024-10-27 02:00,2\n2024-10-27 03:00,3\n")
    assert [value for _, _, value in history.rows] == [1, 3]
    assert "--timezone" in history.notes[0]
