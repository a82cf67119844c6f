"""The page explains the published estimates of the synthetic boiler, from the daemon's own history."""

import json

import pytest

from tests.servers import fetch
from tests.web.control_room import ControlRoom, boiler, boiler_scans


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with ControlRoom(tmp_path_factory.mktemp("why")) as room:
        room.start(boiler("plain"), boiler("told").replace("step =", "explain = true\nstep ="))
        for name in ("plain", "told"):
            room.play(name, boiler_scans("16:00", "18:40"))
        yield room


def why(room, query):
    status, body = fetch(f"{room.daemon.url}/why?{query}")
    return json.loads(body) if status == 200 else (status, body)


def test_the_past_is_explained_as_it_would_have_been_at_the_time(room):
    assert not room.published("plain", "explanation/NOx")
    for told in room.published("told", "explanation/NOx")[-1:-42:-40]:
        (found,) = why(room, f"unit=plain&from={told['since']}&until={told['time']}")
        for field in ("since", "time", "value", "change", "drift", "unexplained"):
            assert found[field] == pytest.approx(told[field], abs=0.01)
        shares, expected = ({c["tag"]: c["amount"] for c in each["contributions"]} for each in (found, told))
        assert shares == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("unit=other", "no unit 'other'"),
        ("unit=plain&from=noon", "not a time"),
        ("unit=plain&from=2025-01-14", "must lie before"),
        ("unit=plain&from=2024-01-01", "No estimate is kept of the start"),
        ("unit=plain&until=2024-01-01", "No estimate is kept of the end"),
    ],
)
def test_a_question_without_an_answer_says_why(room, query, words):
    status, text = why(room, query)
    assert status == 400 and words in text


def test_the_page_shows_shares_that_add_up_to_the_published_change(browser, room):
    values = [each["value"] for each in room.published("plain", "estimate/NOx")]
    for _ in browser.at_each_size(room.address("plain")):
        assert "association, not cause" in browser.text("#why")
        browser.script("document.querySelector('#why [name=from]').value = '2025-01-13T18:10'")
        browser.find("#why button:not([type])").click()
        browser.wait_for("#why-answer", " at 18:10:00 to ")
        browser.find("#why-hour").click()
        browser.wait_for("#why-answer", f"from {values[-121]:.1f} at 17:")
        assert browser.text(".shares h3") == f"NOx rose by {values[-1] - values[-121]:.1f} mg/Nm3"
        shares = [float(text.replace("−", "-")) for text in browser.texts(".shares li b")]
        assert sum(shares) == pytest.approx(values[-1] - values[-121], abs=0.5)
        assert [text.split()[0] for text in browser.texts(".shares li")[-2:]] == ["Drift", "Unexplained"]
