"""What an operator reads on the page while things go wrong, on a desktop and on a phone."""

import re
from itertools import pairwise

import pytest

from tests.servers import wait_until
from tests.service.site import unit
from tests.web.control_room import INPUTS, ControlRoom, boiler, boiler_scans, minutes
from tests.web.test_metrics import scrape

RUNS = 'running_when = "steam_flow > 10"'
CHOSEN = ".tile[aria-current=true]"


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """Each test plays its own unit."""
    with ControlRoom(tmp_path_factory.mktemp("room")) as room:
        yield room.start(
            boiler("inputs"),
            boiler("fast"),
            unit("hours", RUNS) + 'uom = "ppm"\nlimits = { "1h" = 150 }\n',
            unit("plain", RUNS) + 'uom = "ppm"\ninvalid_when = "CAL == 1"\n',
            unit("mass")
            + 'mass = { flow = "flow", flow_uom = "Nm3/h", limits = { "2h" = 11 }, yearly_cap = 900 }\n',
            unit("case"),
            unit("flag") + 'invalid_when = "CALL == 1"\n',
            unit("drift", "hurst_window = 64"),
            unit("labels").replace("NOx", "43")
            + 'label = "NOx, stack 1"\nlimits = { "10m" = 50 }\n'
            + '[units.labels.tags.steam_flow]\nsource = "FT-101"\nlabel = "Main steam"\n',
        )


def chips(browser):
    return browser.texts(f"{CHOSEN} .chip")


def test_a_limit_warning_gives_the_present_level_and_then_the_hours_mean(browser, tmp_path):
    others = [
        unit(name) + f"[units.{name}.targets.SO2]\n[units.{name}.targets.HCl]\n" for name in ("kiln", "oven")
    ]
    with ControlRoom(tmp_path) as room:
        room.start(boiler("boiler"), *others)
        for name in ("kiln", "oven"):
            room.play(name, minutes(0, 5, lambda minute: {"NOx": 90 + minute, "SO2": 30, "HCl": 6}))
        levels = []
        for after, until in pairwise(["16:00", "18:34", "18:40"]):
            room.play("boiler", boiler_scans(after, until))
            levels.append(room.published("boiler", "outlook/1h/NOx")[-1]["allowed"])
            advice = f"Hold NOx below {levels[-1]:.1f} mg/Nm3 until 19:00."
            for _ in browser.at_each_size(room.daemon.url):
                assert browser.texts(".hold") == browser.texts(".alarm .now") == [advice]
                assert browser.on_screen(".tile, .hold, .alarm .now") == [True] * 5
                assert chips(browser) == ["Heading over", "1 alarm"]
        assert levels[0] - levels[1] > 10
        room.play("boiler", boiler_scans("18:40", "19:10"))
        hour = boiler_scans("17:59:59", "18:59:59")
        readings = [scan["NOx"] for _, scan in hour if scan.get("NOx", 0) > 0]
        mean = f"{sum(readings) / len(readings):.1f}"
        for _ in browser.at_each_size(room.daemon.url):
            assert browser.texts(".ended li")[-1] == f"18:00–19:00 {mean} over"
            assert f"Ended over the limit: 18:00–19:00 ({mean} mg/Nm3)." in browser.texts(".alarm .now")
            assert "Was over limit" in chips(browser)
            projected = room.published("boiler", "outlook/1h/NOx")[-1]["projected"]
            assert (browser.texts(".outlook .chip")[0] == "Heading over") == (projected > 350)
            assert not re.search("(at|until) 19:00", browser.text("#shown"))


def test_each_recent_period_has_its_mean_and_verdict_as_last_revised(browser, room):
    levels = [140, 152, 154, None, 0, 142, 156]  # by hour; the analyser is dead, then the unit off

    def scan(minute):
        level = levels[minute // 60] if minute < 420 else 145
        unsent = level is None or 300 <= minute < 330
        return {"steam_flow": 0 if level == 0 else 50} | ({} if unsent else {"NOx": level + minute % 2})

    room.play("hours", minutes(0, 425, scan))
    expected = ["140.5 under", "152.5 over", "154.5 over", "– not measured", "– off", "142.5 not valid"]
    for _ in browser.at_each_size(room.address("hours")):
        assert browser.texts(".ended li") == [
            f"0{hour}:00–0{hour + 1}:00 {words}" for hour, words in enumerate([*expected, "156.5 over"])
        ]
        assert browser.text("[data-alarm^=limit_exceeded] .now") == (
            "Ended over the limit: 01:00–02:00 (152.5 ppm), 02:00–03:00 (154.5 ppm), 06:00–07:00 (156.5 ppm)."
        )
    room.play("hours", minutes(300, 329, lambda minute: {"NOx": 148 + minute % 2}) + minutes(426, 427, scan))
    browser.wait_for(".ended", "05:00–06:00 145.5 under")


def test_failed_inputs_hide_neither_an_outage_nor_a_good_reading(browser, room):
    room.play("inputs", boiler_scans("16:00", "17:42") + boiler_scans("17:42", "17:58", INPUTS[:2]))
    estimate = room.published("inputs", "estimate/NOx")[-1]
    assert estimate["status"] == "inputs_degraded"
    for _ in browser.at_each_size(room.address("inputs")):
        assert chips(browser) == ["load silent", "Inputs degraded", "Analyser down", "3 alarms"]
        assert browser.text(f"{CHOSEN} .values") == f"NOx {estimate['value']:.1f} mg/Nm3 estimate"
        assert "Analyser down" in browser.texts(".gas .chip")
        assert browser.texts(".figures .old")
        assert browser.each(".chart .outage", "node.getBBox().width > 20") == [True]
        boxes = browser.each(
            ".alarm", "[node.getBoundingClientRect(), node.scrollHeight - node.clientHeight]"
        )
        assert [spilled for _, spilled in boxes] == [0] * 4
        assert all(above["bottom"] <= below["top"] for (above, _), (below, _) in pairwise(boxes))
    room.play("inputs", boiler_scans("17:58", "18:12", INPUTS[:12]), at_once=4)
    reading = room.published("inputs", "residual/NOx")[-1]["measured"]
    for _ in browser.at_each_size(room.address("inputs")):
        assert chips(browser) == ["Inputs missing", "load silent", "3 alarms"]  # ten failed together
        assert browser.text(f"{CHOSEN} .values") == f"NOx {reading:.1f} mg/Nm3 reading"


def test_a_unit_without_a_model_is_ok_only_while_it_runs_and_reads(browser, room):
    def sound(minute):
        return {"NOx": 100 + minute, "steam_flow": 50, "CAL": 0}

    story = [  # until which minute, what differs, and the tile
        (10, {}, "OK NOx 110.0 ppm reading"),
        (11, {"NOx": None}, "Reading overdue NOx 110.0 ppm reading"),
        (13, {"NOx": None}, "Analyser down NOx – no value"),
        (16, {}, "OK NOx 116.0 ppm reading"),
        (17, {"CAL": 1}, "Reading not valid NOx – no value"),
        (20, {"steam_flow": 0}, "Unit off NOx – no value"),
    ]
    for (done, *_), (until, changes, tile) in pairwise([(-1,), *story]):
        scans = minutes(done + 1, until, sound)
        room.play("plain", [(time, values | changes) for time, values in scans])
        for _ in browser.at_each_size(room.address("plain")):
            assert browser.text(CHOSEN) == f"plain {tile}"
            assert ("while CAL == 1" in browser.text(".gas")) == ("CAL" in changes)


@pytest.mark.parametrize(
    ("name", "values", "wanted", "sent"),
    [("case", {"NOX": 100, "O2": 6}, "NOx", "NOX"), ("flag", {"NOx": 100, "CAL": 0}, "CALL", "CAL")],
)
def test_a_misspelt_tag_is_named_with_its_near_miss(browser, room, name, values, wanted, sent):
    room.play(name, minutes(0, 2, lambda _: values))
    for _ in browser.at_each_size(room.address(name)):
        assert chips(browser) == [f"{wanted} never heard"]
        assert re.search(f"No sample of “{wanted}” has .* “{sent}” does arrive", browser.text(".alarm"))


def test_a_fast_replay_goes_on_when_most_tags_fall_silent(browser, room):
    room.play("fast", boiler_scans("16:00", "18:08"))
    room.play("fast", boiler_scans("18:08", "18:14", INPUTS[:17]), at_once=1)
    assert room.published("fast", "estimate/NOx")[-1]["time"] >= "2025-01-13T18:13:30"
    for _ in browser.at_each_size(room.address("fast")):
        assert chips(browser)[0] == "Inputs missing"


def test_the_hurst_value_is_explained_or_its_absence(browser, room):
    scans = minutes(0, 70, lambda minute: {"NOx": 100 + minute / 2 + 4 * (minute % 2)})
    room.play("drift", scans[:40])
    for _ in browser.at_each_size(room.address("drift")):
        assert "needs 64 readings without a long gap, and has 40. That takes another 24" in browser.text(
            ".hurst"
        )
    room.play("drift", scans[40:])
    value = room.published("drift", "hurst/NOx")[-1]["value"]
    assert value > 1
    browser.wait_for(".hurst", f"Hurst {value:.2f}: the level itself is drifting.")


def test_labels_stand_for_names_and_the_address_keeps_what_was_chosen(browser, room):
    room.play("labels", minutes(0, 25, lambda minute: {"43": 100 + minute, "FT-101": 50, "O2": 6}))
    for width, _ in browser.at_each_size(room.address("labels")):
        assert browser.text(".gas h2") == "NOx, stack 1"
        assert "43" not in browser.text(f"{CHOSEN}, .alarm span, .outlook h3, .ended h3")
        assert browser.text("[data-alarm='limit_exceeded_10m/43']").count("NOx, stack 1") == 2
        for search in ("steam_flow ", "ft-101", " steam  main"):
            browser.find("#tag-filter").send_keys("\ue009a\ue000nothing")  # selects all, and types over it
            browser.wait_for("#tag-rows", "No tag has")
            browser.find("#tag-filter").send_keys(f"\ue009a\ue000{search}")
            wait_until(lambda: browser.texts("#tag-rows .name") == ["Main steamsteam_flow"])
        browser.each("[data-span='10800000']", "node.click()")
        link = browser.driver.current_url

        def chosen():
            searched = browser.each("#tag-filter", "node.value")[0]
            return browser.text("h1"), browser.text("[aria-pressed=true]"), searched

        browser.each(".tile[href*='unit=case']", "node.click()")
        wait_until(lambda: chosen() == ("case", "3 h", ""))
        browser.driver.back()
        wait_until(lambda: chosen() == ("labels", "3 h", " steam  main"))
        browser.open(link, width)
        assert chosen() == ("labels", "3 h", " steam  main")
        assert browser.texts("#tag-rows .name") == ["Main steamsteam_flow"]
        if width < 600:
            browser.tap(".chart")
            browser.wait_for(".readout", "reading 11")


def test_a_rolling_limit_on_the_mass_rate_shows_on_the_page_and_in_the_metrics(room, browser):
    """10 kg/h for two hours, and then 13: the other half-hour may average 11."""
    room.play(
        "mass", minutes(0, 150, lambda minute: {"NOx": 99 + 30 * (minute >= 120) + minute % 3, "flow": 1e5})
    )
    for _ in browser.at_each_size(room.address("mass")):
        assert browser.texts(f"{CHOSEN} .hold") == ["Hold NOx below 11.0 kg/h until 03:00."]
        assert browser.texts(".figures .rate b") == ["10.0"]
        rolling, cap = browser.texts(".outlook")
        assert "2-hour mass rate limit" in rolling and "11.5 projected mean" in rolling
        assert "Yearly cap" in cap and "26.5" in cap
    metrics = scrape(room.daemon)
    assert metrics["emission_rate", "NOx", "mass", "kg/h"] == pytest.approx(10)
    assert metrics["rolling_so_far", "year_mass", "NOx", "mass"] == pytest.approx(26.5)
    assert metrics["rolling_projected", "2h_mass_rate", "NOx", "mass"] == pytest.approx(11.5, abs=0.01)
