import csv

import pytest

from simulator.plants import SCR
from simulator.plants.files import write_plant
from softsensor.advice import load_responses
from softsensor.bundle.responses import with_responses
from softsensor.config.settings import load_settings
from softsensor.domain.errors import UserError
from tests.service.site import in_process
from tests.web.contract import check_page

ODD = "=<img src=x onerror=document.title='ran'>"


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scr")
    write_plant(SCR, SCR.run(4), folder)
    config, history = folder / "plant.toml", folder / "history.csv"
    config.write_text(config.read_text().replace(".atomising_air", f'."{ODD}"'))
    history.write_text(history.read_text().replace("atomising_air", ODD))
    in_process("advise", config, history, "--out", folder / "advice")
    return folder


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def changed(plant, old, new):
    (config := plant / "other.toml").write_text((plant / "plant.toml").read_text().replace(old, new))
    return config


def test_the_tables(plant):
    found = {(row["control"], row["target"]): row for row in rows(plant / "advice/responses.csv")}
    for pair, truth in {("urea", "NOx"): -1, ("urea", "NH3"): 0.04, ("overfire_air", "NOx"): -1.2}.items():
        assert found[pair]["verdict"] == "measured"
        assert float(found[pair]["lower"]) < truth < float(found[pair]["upper"])
    assert found["urea", "NOx"]["dead_time"] == "60"  # without the analyser's own minute
    assert (found[f"'{ODD}", "NOx"]["verdict"], found[f"'{ODD}", "NOx"]["gain"]) == ("unknown", "")
    mapped = [row for row in rows(plant / "advice/modes.csv") if row["usual_NOx"]]
    assert mapped
    assert all(float(row["cleanest_NOx"]) < float(row["usual_NOx"]) and row["cleanest_NH3"] for row in mapped)
    assert load_responses(plant / "advice/responses.json").of("urea", "NOx").gain == pytest.approx(
        -1, rel=0.1
    )


def test_the_page_shows_names_as_text_and_prints_its_map_on_one_sheet(plant, browser):
    check_page(browser, (plant / "advice/advice.html").as_uri())
    assert browser.driver.title == "Advice for scr"
    assert browser.texts("h2") == ["What each control does", "Step tests", "Mode map"]
    assert f"{ODD} 24 moves between" in browser.text("table")
    assert len(browser.texts(".plot .js-fill")) >= 3
    browser.emulate(688, 1017, "light")  # A4 within its margins. A card is not split between sheets
    assert browser.each("figure", "node.offsetHeight")[-1] < 1017


def test_mistakes_are_refused(plant):
    config, history, out = plant / "plant.toml", plant / "history.csv", ("--out", plant / "no")
    with pytest.raises(UserError, match="no target 'NO'"):
        in_process("advise", config, history, "--target", "NO", *out)
    with pytest.raises(UserError, match="no step in which the unit ran"):
        in_process("advise", config, history, "--until", "2020-01-01", *out)
    for old, new, words in [
        ('"urea_bias"', '"urea_bais"', "urea_bias"),
        ('"urea_bias"', '"NH3"', "is a target"),
        ("[0, 600]", "[600, 0]", "is empty"),
        ("max_move = 60", "max_move = 0", "max_move"),
    ]:
        with pytest.raises(UserError, match=words):
            in_process("advise", changed(plant, old, new), history, *out)
    (plant / "bare.toml").write_text(config.read_text().partition("[units.scr.controls")[0])
    with pytest.raises(UserError, match="has no controls"):
        in_process("advise", plant / "bare.toml", history, *out)
    assert not (plant / "no").exists()


def test_responses_that_are_missing_damaged_or_in_another_unit_are_refused(plant):
    stored = (plant / "advice/responses.json").read_text()
    for text, words in [
        (None, "No such file"),
        (stored[:-20], "Run advise again"),
        (stored.replace('"format":1', '"format":2'), "Run advise again"),
        (stored.replace('"course":', '"other":'), "no gain or course"),
        (stored.replace('"l/h"', '"kg/h"'), "'urea' was in kg/h"),
    ]:
        if text:
            (plant / "own.json").write_text(text)
        unit = load_settings(changed(plant, "horizon =", 'responses = "own.json"\nhorizon =')).units["scr"]
        with pytest.raises(UserError, match=words):
            with_responses(unit)
