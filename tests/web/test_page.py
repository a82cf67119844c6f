"""The page in a browser, against what the daemon published on MQTT and what was sent to it."""

import json
import re
import signal
from datetime import datetime
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest
from selenium.webdriver import ActionChains

from tests.servers import fetch, free_port, wait_until
from tests.web.contract import check_page
from tests.web.fleet import MARKUP, ODD, Fleet


def address(fleet, unit):
    return f"{fleet.daemon.url}/#{urlencode({'unit': unit})}"


def drawn(browser, selector):
    """A path's values, read off the chart by its axis."""
    ticks = browser.each(".tick[x='40']", "[+node.textContent, node.getAttribute('y') - 4]")
    (low, bottom), (high, top) = ticks[0], ticks[-1]
    heights = re.findall(r",([\d.]+)", browser.each(selector, "node.getAttribute('d')")[0])
    return [low + (float(y) - bottom) / (top - bottom) * (high - low) for y in heights]


def test_figures_chart_outlook_and_alarms_are_those_published(browser, fleet):
    browser.open(fleet.daemon.url)
    estimates, points = fleet.published("estimate/NOx")[-121:], fleet.published("forecast/NOx")[-1]["points"]
    newest, outlook = estimates[-1], fleet.published("outlook/1h/NOx")[-1]
    readings = [
        each["measured"] for each in fleet.published("residual/NOx") if each["time"] >= estimates[0]["time"]
    ]
    assert browser.texts(".figures > *") == [
        f"Estimate {newest['value']:.1f} {newest['lower']:.1f} to {newest['upper']:.1f}",
        f"Last reading {readings[-1]:.1f} for {fleet.published('residual/NOx')[-1]['time'][11:19]}",
        f"In 10 min {points[-1]['value']:.1f} {points[-1]['lower']:.1f} to {points[-1]['upper']:.1f}",
    ]
    for selector, expected in {
        ".curve.estimate": [each["value"] for each in estimates],
        ".band.estimate": [each["lower"] for each in estimates] + [each["upper"] for each in estimates[::-1]],
        ".curve.forecast": [each["value"] for each in (newest, *points)],
        ".curve.reading": readings,
    }.items():
        assert drawn(browser, selector) == pytest.approx(expected, abs=0.5), selector
    assert browser.each(".curve.reading", "node.getAttribute('d')")[0].count("M") == 2  # none over the outage
    assert len(browser.texts(".chart .outage")) == 1
    assert browser.texts("text.limit") == ["1h limit 350", "24h limit 335"]
    hour = browser.texts(".outlook")[0]
    assert f"Heading over {outlook['projected']:.1f} projected mean, limit 350" in hour
    assert f"The rest may average {outlook['allowed']:.1f}" in hour
    assert fleet.alarm("limit_likely_1h/NOx", "boiler") in browser.text(".alarms")
    assert browser.texts("#links > *") == ["Daemon", "Broker", "Outbox 0"]
    assert browser.complaints() == []


def test_the_chart_has_spans_and_a_readout(browser, fleet):
    browser.open(fleet.daemon.url)
    browser.find("[data-span='900000']").click()
    assert len(drawn(browser, ".curve.estimate")) == 31
    ActionChains(browser.driver).move_to_element(browser.find(".chart")).perform()
    time, value = re.fullmatch(r"(\S+) · reading \S+ · estimate (\S+)", browser.text(".readout")).groups()
    assert value in [
        f"{each['value']:.1f}" for each in fleet.published("estimate/NOx") if f"T{time}" in each["time"]
    ]


def test_tags_show_their_health_and_age_worst_first(browser, fleet):
    browser.open(address(fleet, "sick"))
    assert browser.texts("#tag-counts > *") == ["1 never heard", "1 stale", "1 bad quality", "402 ok"]
    patterns = [
        "absent – – never heard",
        r"dead 1.00 [23]\d min ago stale",
        r"broken ?(stamps \d+ \w+ behind)? – \d+ \w+ ago bad quality",
        r"NOx ?target( · stamps \d+ \w+ behind)? 140.0 \d+ \w+ ago ok",
    ]
    for pattern, row in zip(patterns, browser.texts("#tag-rows li"), strict=False):
        assert re.fullmatch(pattern, row)
    assert "The first 300 of 405 tags" in browser.text("#tag-rows")
    assert "1 not_a_number" in browser.text("#tag-rows")
    browser.find("#tag-filter").send_keys("SPARE399")
    wait_until(lambda: browser.texts("#tag-rows .value") == ["399.0"])


def test_a_unit_without_a_model_shows_its_readings_on_its_own_clock(browser, fleet):
    browser.open(address(fleet, "sick"))
    newest = datetime.fromisoformat(fleet.daemon.status()["units"]["sick"]["newest_step"])
    assert f"{newest.astimezone(ZoneInfo('Asia/Kolkata')):%H:%M:%S} Asia/Kolkata" in browser.text("#unit")
    readings = drawn(browser, ".curve.reading")
    assert len(readings) >= 31
    assert readings == pytest.approx(list(range(100, 100 + len(readings))), abs=0.2)
    assert browser.texts(".figures small:first-child") == ["Last reading"]


def test_names_stay_text_and_old_values_are_marked(browser, fleet):
    browser.open(address(fleet, ODD))
    assert browser.text("h1") == ODD
    for selector in ("#title", ".gas h2", ".gas .note", ".alarms", "#tag-rows", "#units"):
        assert MARKUP in browser.text(selector), selector
    assert browser.texts("main img, nav img, #title img") == []
    assert "Not current The newest values are" in browser.text(".alarms")
    assert browser.texts(".gases.stale")
    assert browser.complaints() == []
    browser.open(address(fleet, "<b>gone"))
    assert "no unit named “<b>gone”" in browser.text("#unit")


def test_one_of_200_units_is_found_and_opened(browser, fleet):
    browser.open(fleet.daemon.url)
    assert len(browser.texts(".tile")) == 200
    browser.find("#troubled").click()
    assert browser.text("#troubled-count") == "Needing attention: 199 of 200"
    assert browser.texts(".tile .head b")[:2] == ["boiler", ODD]
    browser.find("#unit-filter").send_keys("LINE15")
    assert browser.texts(".tile .head b") == [f"line15{digit}" for digit in range(10)]
    browser.find(".tile:last-child").click()
    browser.wait_for(".alarms", "Waiting for a first step of samples on plant/line159/#")
    assert browser.complaints() == []


@pytest.mark.parametrize(("unit", "width"), [("boiler", 360), (ODD, 360), ("boiler", 900)])
def test_nothing_sticks_out_of_a_small_screen(browser, fleet, unit, width):
    browser.open(address(fleet, unit), width, 740)
    assert browser.script("return document.documentElement.scrollWidth") <= width
    edges = browser.each("header *, main :not(svg *)", "node.getBoundingClientRect().right")
    assert max(edges) <= width
    assert browser.each(".chart", "node.clientWidth / node.parentNode.clientWidth") == [
        pytest.approx(1, 0.01)
    ]


def test_light_and_dark_follow_the_device_and_the_switch(browser, fleet):
    def is_dark():
        colour = browser.each("header", "getComputedStyle(node).backgroundColor")[0]
        return max(map(int, re.findall(r"\d+", colour))) < 100

    browser.open(fleet.daemon.url, scheme="dark")
    assert is_dark()
    browser.open(fleet.daemon.url)
    assert not is_dark()
    browser.find("#theme").click()
    browser.open(fleet.daemon.url)
    assert is_dark()
    browser.find("#theme").click()
    assert not is_dark()


def test_it_does_what_every_page_must(browser, fleet):
    check_page(browser, fleet.daemon.url)


def test_the_server_only_reads_and_serves_only_the_page(fleet):
    for path in ("/", "/live", "/metrics"):
        assert fetch(fleet.daemon.url + path, b"{}")[0] == 405
    assert fleet.daemon.get("/static/../server.py")[0] in (403, 404)
    assert json.loads(fleet.daemon.get("/live?unit=%00%ff&tags=%ff")[1])["unit"] is None


def test_the_page_follows_updates_outages_and_a_restart(browser, tmp_path):
    with Fleet(tmp_path) as fleet:
        daemon = fleet.start().daemon
        browser.open(daemon.url)
        topic, scan = fleet.boiler_scans[-1]
        fleet.send(daemon, [(topic, scan | {"ts": scan["ts"] + 30_000})])
        browser.wait_for("#unit .head", fleet.published("estimate/NOx")[-1]["time"][11:19])
        curve = drawn(browser, ".curve.estimate")

        fleet.config.write_text(fleet.config.read_text().replace("title = ", 'title = "North works" # '))
        daemon.send(signal.SIGHUP)
        browser.wait_for("#title", "North works")
        assert drawn(browser, ".curve.estimate") == curve

        daemon.send(signal.SIGSTOP)  # it holds its socket open, as after a cut in the network
        browser.wait_for("#banners", "No connection to the daemon. It last answered")
        named = re.search(r"at (\d\d):\d\d:\d\d UTC", browser.text("#banners"))  # the browser is in Lima
        assert (datetime.now(ZoneInfo("UTC")).hour - int(named[1])) % 24 <= 1
        assert browser.texts("#links > *") == ["Daemon lost"]
        assert browser.driver.title.startswith("No connection")
        assert float(browser.each("#shown", "getComputedStyle(node).opacity")[0]) < 1

        daemon.kill()
        fleet.broker.kill()
        daemon.options["env"] |= {
            "SOFTSENSOR_MQTT__USERNAME": "operator",
            "SOFTSENSOR_MQTT__PASSWORD": "hush-1",
            "SOFTSENSOR_INFLUXDB__URL": f"http://127.0.0.1:{free_port()}",
            "SOFTSENSOR_INFLUXDB__TOKEN": "hush-2",
        }
        daemon.start(wait=False)
        browser.wait_for("#banners", "No samples come from the broker")
        assert drawn(browser, ".curve.estimate") == curve

        fleet.broker.start()
        fleet.client.wait_for_new_connection()
        daemon.wait_until(daemon.is_ready)
        fleet.send(daemon, [(topic, scan | {"ts": scan["ts"] + 60_000})])
        browser.wait_for("#links", "Daemon Broker InfluxDB down Outbox")
        assert not browser.text("#links").endswith("Outbox 0")
        metrics = daemon.get("/metrics")[1]
        assert 'softsensor_destination_up{destination="influxdb"} 0.0' in metrics
        assert "hush" not in metrics + daemon.get("/live")[1] + daemon.get("/status")[1]
