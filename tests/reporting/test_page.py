"""The printable page in a browser. The records are synthetic."""

from softsensor.reporting import page
from tests.reporting.made_up import LOST, OFF, STUCK, mark, report, series
from tests.web.contract import check_page

SETTINGS = """
timezone = "Europe/Berlin"
averages.preset = "us-quarter-hours"
targets.NOx = { label = "<img src=x>", limits = { 1h = 100 } }
targets.CO = {}
"""
FIRST = 24 * 298 - 2  # midnight before the clocks go back
BRIDGED = STUCK | {"filled": 90.0, "estimated_share": 1.0, "filled_uncertainty": 7.04}


def test_it_does_what_every_page_must_and_draws_each_state_in_its_place(browser, tmp_path):
    hours = series("1h", [OFF, 50, 50, LOST, 130, BRIDGED, BRIDGED] + [50] * 42, first=FIRST)
    marks = [mark(1, FIRST + 3, FIRST + 4, "a long reason " * 9)]
    page.write(report(SETTINGS, hours, FIRST, FIRST + 49, marks=marks), tmp_path / "report.html")
    check_page(browser, (tmp_path / "report.html").as_uri())
    assert browser.texts("main > p")[0].startswith("<img src=x> fails 1 rule") and "90 ± 7" in browser.texts(
        "td"
    )
    browser.emulate(390, 664, "light")
    assert not any(
        browser.each(".scroll", "node.scrollWidth > node.clientWidth")[:2]
    )  # the rules fit a phone
    # By the clock, from and for how many hours. The hour from 02:00 comes twice.
    bars = browser.each(
        ".months rect", "[node.classList[0], (node.getBBox().x - 22) / 14, node.getBBox().width / 14]"
    )
    assert [(state.removeprefix("is-"), *place) for state, *place in bars] == [
        ("off", 0, 1),
        ("measured", 1, 2),
        ("invalid", 2, 1),
        ("over", 3, 1),
        ("substituted", 4, 2),
        ("measured", 6, 18),
        ("measured", 0, 24),
    ]
