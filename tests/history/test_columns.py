"""Every column gets its role from its shape, whatever it is called. All values are synthetic."""

import numpy as np
import pandas as pd
import pytest

from softsensor.config.unit import UnitSettings
from softsensor.domain.errors import UserError
from softsensor.history import open_history

RANDOM = np.random.default_rng(0)
TIMES = pd.date_range("2025-03-14", periods=400, freq="1min", name="time")
WIDE = pd.DataFrame({"NOx": RANDOM.normal(150, 9, 400), "O2": RANDOM.normal(8, 1, 400)}, TIMES).round(2)
LONG = WIDE.reset_index().melt("time", var_name="punkt", value_name="wartość")
FAULTS = [3, 4, 350]
T0, T1 = "2025-03-14 09:00", "2025-03-14 09:10"


def codes(good, bad, rows=FAULTS, length=400):
    return [bad if row in rows else good for row in range(length)]


def samples(history):
    return {name: [value for tag, _, value in history.rows if tag == name] for name in history.names}


def roles(history):
    return [column.role for column in history.columns]


@pytest.mark.parametrize("ids", [{}, {"NOx": 17, "O2": 4}], ids=["names", "ids"])
@pytest.mark.parametrize("jitter", [0, 20])
@pytest.mark.parametrize("order", ["punkt", "time", "newest first"])
@pytest.mark.parametrize("rows", [4, 400])
def test_a_long_table_in_any_language_and_order(read, rows, order, jitter, ids):
    long = LONG[LONG["time"] <= TIMES[rows - 1]]
    long = long.assign(time=long["time"] + pd.to_timedelta(RANDOM.uniform(0, jitter, len(long)).round(), "s"))
    long = long.sort_values(
        "time" if order == "newest first" else [order, "time"][: 1 + (order == "punkt")], kind="stable"
    )
    long = long.assign(punkt=[ids.get(name, name) for name in long["punkt"]])
    history = read(
        (long[::-1] if order == "newest first" else long).to_csv(
            index=False, header=["kiedy", "punkt", "wartość"]
        )
    )
    assert samples(history) == {str(ids.get(name, name)): WIDE[name][:rows].tolist() for name in WIDE}
    assert roles(history) == ["time", "name", "value"]


def test_long_tables_with_more_columns(read, tmp_path):
    expected = samples(read(WIDE.to_csv()))
    rich = LONG.assign(
        jednostka=LONG["punkt"].map({"NOx": "ppm", "O2": "%"}),
        granica=LONG["punkt"].map({"NOx": 300, "O2": 21}),
    )
    rich = rich.sort_values("time", kind="stable")
    history = read(rich.to_csv(index=False))
    assert samples(history) == expected
    assert (roles(history)[3:], history.uoms) == (["remark", "remark"], {"NOx": "ppm", "O2": "%"})
    LONG.to_parquet(tmp_path / "long.parquet")
    assert samples(read(tmp_path / "long.parquet")) == expected
    typed = f"tagid,intvalue,floatvalue,stringvalue,t_stamp\n1,,7.5,,{T0}\n2,3,,,{T0}\n3,,,on fire,{T0}\n"
    assert samples(read(typed)) == {"1": [7.5], "2": [3]}


@pytest.mark.parametrize("order", ["time", "line"])
def test_several_units_in_one_table_keep_their_own_tags(read, order):
    both = pd.concat([WIDE.assign(line="A"), (WIDE * 2).assign(line="B")]).reset_index()
    both = both[["time", "line", "NOx", "O2"]].sort_values(order, kind="stable")
    expected = {
        f"{line} {tag}": (WIDE[tag] * factor).tolist()
        for line, factor in (("A", 1), ("B", 2))
        for tag in WIDE
    }
    assert samples(read(both.to_csv(index=False))) == expected
    long = both.melt(["time", "line"], ignore_index=False).sort_values("time", kind="stable")
    assert samples(read(long.to_csv(index=False))) == expected


@pytest.mark.parametrize("tags", [["NOx"], ["NOx", "O2"]])
@pytest.mark.parametrize("place", ["left", "right"])
@pytest.mark.parametrize(
    "remarks",
    [
        ["North"] * 400,
        ["Early", "Late", "Night", "Rest"] * 100,
        ["Auto"] * 350 + ["Manual"] * 50,
        [f"lot {n}" for n in range(400)],
    ],
    ids=["site", "shift", "mode", "serial"],
)
def test_a_column_of_words_is_not_always_a_name(read, tags, place, remarks):
    frame = WIDE[tags].copy()
    frame.insert(0 if place == "left" else len(tags), "uwagi", remarks)
    history = read(frame.to_csv())
    assert samples(history) == WIDE[tags].to_dict("list")
    assert sorted(roles(history)) == ["remark", *["tag"] * len(tags), "time"]


@pytest.mark.parametrize(
    ("heading", "good", "bad", "asks"),
    [
        ("jakość", 192, 24, False),
        ("jakość", "Good", "Comm Failure", False),
        ("jakość", "OK", "CAL", False),
        ("状态", "正常", "校准", False),
        ("StatusCode", 0, 2147483648, False),
        ("Status", "", "E", False),
        ("jakość", "N", "C", True),
        ("Quality", 0, 1, True),
    ],
)
@pytest.mark.parametrize("form", ["one tag", "each tag", "long"])
def test_a_quality_column_under_any_name(read, form, heading, good, bad, asks):
    sound = {"NOx": WIDE["NOx"].drop(TIMES[FAULTS]).tolist(), "O2": WIDE["O2"].tolist()}
    frame = WIDE.assign(a=codes(good, bad), b=good)
    if form == "one tag":
        text, sound = frame[["NOx", "a"]].to_csv(header=["NOx", heading]), {"NOx": sound["NOx"]}
    elif form == "each tag":
        text = frame[["NOx", "a", "O2", "b"]].to_csv(header=["NOx", heading, "O2", heading])
    else:
        text = LONG.assign(**{heading: codes(good, bad, length=800)}).to_csv(index=False)
    if asks:
        with pytest.raises(UserError, match=rf"'{heading}' seems to give the quality.*--good.*=remark"):
            read(text)
    history = read(text, good=good if asks else None)
    assert samples(history) == sound
    assert (history.rejected, roles(history)[-1]) == ({"NOx": 3}, "quality")


def test_a_second_unknown_code_is_never_taken_for_good(read, tiny_blocks):
    late = WIDE[["NOx"]].assign(x=codes("N", "C", [390])).to_csv()
    with pytest.raises(UserError, match="'C', 'N'"):
        read(late)
    with pytest.raises(UserError, match="'C', 'N'"):
        read(WIDE[["NOx"]][:9].assign(x="N").to_csv(), WIDE[["NOx"]][9:].assign(x="C").to_csv())


@pytest.mark.parametrize(
    "remarks",
    [
        ["Normal"] * 350 + ["Low fire"] * 50,
        ["Normal", "Low fire"] * 200,
        ["A"] * 140 + ["B"] * 130 + ["C"] * 130,
        ["D"] * 200 + ["N"] * 200,
    ],
)
def test_a_mode_or_a_shift_beside_one_tag_is_no_quality(read, remarks):
    assert samples(read(WIDE[["NOx"]].assign(x=remarks).to_csv())) == {"NOx": WIDE["NOx"].tolist()}


@pytest.mark.parametrize(
    ("good", "bad", "outcome"),
    [
        ("Normal", "Calibration", "left out"),
        ("Normal", "Przerwa", "left out"),
        ("Measuring", "Sensor failure", "left out"),
        ("Pomiar", "Awaria", "asks"),
        ("Running", "Stopped", "kept"),
    ],
)
def test_words_beside_one_tag_are_judged_by_the_whole_file(read, tiny_blocks, good, bad, outcome):
    late, values = range(350, 360), WIDE["NOx"].tolist()
    values[350:360] = [0] * 10
    text = WIDE[[]].assign(NOx=values, x=codes(good, bad, late)).to_csv()
    if outcome == "asks":
        with pytest.raises(UserError, match="seems to give the quality"):
            read(text)
    history = read(text, good=good if outcome == "asks" else None)
    assert samples(history)["NOx"] == [value for value in values if value or outcome == "kept"]


@pytest.mark.parametrize(
    ("usual", "other", "kept"),
    [("Measuring", "Sensor failure", False), ("B1", "B1", True), ("Bad Ems", "Bad Ems", True)],
)
def test_words_before_one_tag_count_if_some_name_a_fault(read, tiny_blocks, usual, other, kept):
    values = WIDE["NOx"].tolist()
    text = WIDE[[]].assign(x=codes(usual, other, range(350, 360)), NOx=values).to_csv()
    assert [*samples(read(text)).values()] == [values if kept else values[:350] + values[360:]]


def test_an_option_without_effect_earns_a_note(read, tmp_path):
    WIDE.to_parquet(path := tmp_path / "export.parquet")
    notes = read(path, decimal=",", encoding="cp1250", repeats="keep-one").notes
    assert sorted(note.split()[0] for note in notes) == ["--decimal:", "--encoding", "--repeats"]
    assert read(WIDE.to_csv(sep=";", decimal=","), decimal=",", encoding="cp1250").notes == []


def test_signals_with_few_values_stay_tags(read):
    signals = {
        "pump": codes(1, 0),
        "Burner status": codes(1, 0),
        "setpoint": 192,
        "Steam quality": 0.98,
        "Cal flag": codes(0, 1),
    }
    history = read(WIDE.assign(**signals, mode=codes("Auto", "Manual")).to_csv())
    assert (history.names, history.rejected) == ((*WIDE, *signals), {"mode": 400})


def test_a_flag_that_the_configuration_uses_is_a_tag(write):
    unit = UnitSettings(topics="#", step="1m", targets={"NOx": {"invalid_when": "NOx_flag == 1"}})
    history = open_history([write(WIDE.assign(NOx_flag=codes(0, 1)).to_csv())], unit)
    assert (history.names, history.rejected) == (("NOx", "O2", "NOx_flag"), {})


def test_a_column_that_is_blank_or_faulty_at_first_is_still_read(read):
    late = WIDE.assign(NOx=[None] * 399 + [1], O2=["I/O Timeout"] * 399 + [2], flow=WIDE["NOx"])
    assert {name: values[-1] for name, values in samples(read(late.to_csv())).items()}.items() >= {
        ("NOx", 1),
        ("O2", 2),
    }


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("time,NOx,,O2,\n,Value,Max,Value,Max", ["NOx", "NOx Max", "O2", "O2 Max"]),
        (",Line 1,,Line 2,\ntime,NOx,O2,NOx,O2", ["Line 1 NOx", "Line 1 O2", "Line 2 NOx", "Line 2 O2"]),
        ("time,NOx,NOx,O2,CO\n,ppm,mg/m3,%,ppm", ["NOx ppm", "NOx mg/m3", "O2", "CO"]),
        ("Report,,,,\nTag,a,b,c,d\nUnit,ppm,ppm,%,%\nTime,,,,", ["a", "b", "c", "d"]),
        (",a,b,c,d\nTime,Value,Value,Value,Value", ["a", "b", "c", "d"]),
        ("time,a,,c,d", ["a", "column 3", "c", "d"]),
        ('time,"a\n(ppm)",b,c,d', ["a (ppm)", "b", "c", "d"]),
        ("Zakład,Północ\nkiedy,a,b,c,d\n,ppm,ppm,%,%", ["a", "b", "c", "d"]),
    ],
)
def test_no_column_is_lost_under_a_header(read, header, names):
    history = read(f"{header}\n{T0},11,12,13,14\n{T1},21,22,23,24\n")
    assert samples(history) == {name: [11 + n, 21 + n] for n, name in enumerate(names)}


def test_empty_rows_and_stray_marks_change_nothing(read):
    header, *rows = WIDE.rename(columns={"O2": "Расход пара"}).to_csv().splitlines(keepends=True)
    clean, empty = read(header + "".join(rows)), ",,\n" * 400_000
    assert read((empty + header + empty + "".join(rows)).encode("cp1251")).rows == clean.rows
    marked = read("\ufeff".join([header, *rows[:350], "\n\0\0\0", *rows[350:]]))
    assert (marked.rows, marked.notes) == (clean.rows, [])


@pytest.mark.parametrize("split", [5, 350])
def test_each_table_of_a_file_has_its_own_layout(read, split):
    second = WIDE[split:].assign(flow=5).reset_index()[["flow", "O2", "time", "NOx"]].to_csv(index=False)
    history = read(WIDE[:split].to_csv() + "\nRestarted\n" + second)
    assert samples(history) == WIDE.to_dict("list") | {"flow": [5] * (400 - split)}


def test_tables_that_differ_only_in_their_titles_are_different_tags(read, write):
    tables = (f"{name}\n" + WIDE[name].to_csv(header=["Value"]) for name in WIDE)
    assert samples(read(write("".join(tables), "NOx.csv"))) == WIDE.to_dict("list")


def test_a_unit_in_every_cell_is_dropped_and_another_is_rejected(read):
    history = read(f"time,load\n{T0},1.5 MW\n{T1},900 kW\n2025-03-14 09:20,2 MW\n")
    assert (samples(history), history.uoms, history.rejected) == (
        {"load": [1.5, 2]},
        {"load": "MW"},
        {"load": 1},
    )


def test_the_option_overrules_each_guess(read):
    text = f"No,a,b,c,Quality,d\n1,{T0},x,5,192,{T0}\n2,{T0},y,6,24,{T1}\n"
    given = {"no": "tag", "a": "remark", "#3": "remark", "Quality": "tag"}
    assert samples(read(text, columns=given)) == {"No": [1, 2], "c": [5, 6], "Quality": [192, 24]}
    assert samples(read(text, columns={"d": "time", "b": "name"})) == {"x": [5]}
    text = WIDE.assign(x=codes(7, 3), y=1).to_csv()
    assert read(text, columns={"x": "quality"}, good=7).rejected == {"NOx": 3, "O2": 3}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"good": "N"}, "--good: no quality column"),
        ({"columns": {"N0x": "tag"}}, "--column: no file has a column 'N0x'. Did you mean 'NOx'"),
        ({"missing": -999}, "--missing: no cell"),
        ({"time_format": "%d.%m.%Y"}, "--time-format: no time"),
        ({"start": "2025-01-01", "interval": "1h"}, "--start: the files have times"),
    ],
)
def test_an_option_that_matches_nothing_is_an_error_but_a_configuration_serves_other_files_too(
    read, write, settings, message
):
    with pytest.raises(UserError, match=message):
        read(WIDE.to_csv(), **settings)
    unit = UnitSettings(topics="#", step="1m", targets={"NOx": {}}, history=settings)
    assert open_history([write(WIDE.to_csv())], unit).names == ("NOx", "O2")


def test_times_along_a_row_are_refused_with_the_cause(read):
    with pytest.raises(UserError, match="run along a row"):
        read(WIDE[:9].T.to_csv())
