"""What-ifs and the choice of a move, against figures worked out by hand."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from softsensor.advice import what_if
from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import MINUTE
from softsensor.domain.errors import UserError
from softsensor.domain.records import Forecast, Point
from softsensor.domain.responses import Response
from softsensor.engine.advice.choice import Choice
from softsensor.engine.permit import Confidence
from softsensor.engine.unit import Engine
from tests.advice.rig import START, measured, outlook, responses
from tests.engine.rig import T0, assert_same, feed, of

UREA, SLIP = measured("urea", "NOx", -1), measured("urea", "NH3", 0.05)
AIR = Response("air", "NOx", "direction", "From ordinary history.", -0.01)
NOW = {"urea": 200.0, "air": 150.0}


def spec(known, range=(0, 600), max_move=50, **targets):
    controls = {name: {"range": range, "max_move": max_move} for name in ("urea", "air")}
    targets = {"NOx": {"limits": {"1h": 100}}, "NH3": {"limits": {"1h": 5}}} | targets
    unit = UnitSettings(topics="#", step="1m", targets=targets, controls=controls)
    return unit.with_responses(known).spec()


def advise(known, own, *others, now=NOW, **settings):
    return Choice(spec(known, **settings), own, [own, *others], now).advice()


def test_a_what_if_shifts_the_forecast_and_the_outlook():
    points = [Point(START + timedelta(seconds=30 * lead), lead, 110, 107, 113) for lead in (2, 3, 4)]
    records = [Forecast(START, "NOx", "ok", "b", points)], [outlook("NOx", 105, 100, width=2)]
    effects = what_if(responses(UREA, SLIP), {"urea": 220}, NOW, *records)
    assert [point.value for point in effects["NOx"].forecast] == pytest.approx([110, 100, 90])
    assert effects["NOx"].forecast[-1].upper == pytest.approx(90 + (3**2 + (2 * 1.645 / 1.96) ** 2) ** 0.5)
    (hour,) = effects["NOx"].outlooks
    assert hour.projected == pytest.approx(105 - 20 * 38.5 / 60, abs=0.01)  # of 40 minutes, 1.5 are lost
    assert hour.lower < hour.projected - 2
    assert (effects["NH3"].direction, effects["NH3"].course[-1].value) == (1, pytest.approx(1))


def test_a_what_if_goes_by_the_load_and_by_the_permits_confidence_interval():
    known = responses(measured("urea", "NOx", -1, by_load=((100, -2), (200, -1))), load="steam")
    assert what_if(known, {"urea": 210}, NOW | {"steam": 150})["NOx"].course[-1].value == pytest.approx(-15)
    hours = [outlook("NOx", 105, 100), outlook("NOx", 50, 40, period="1h_mass_rate")]
    (hour,) = what_if(known, {"urea": 220}, NOW, (), hours, {"NOx": Confidence(share=0.2)})["NOx"].outlooks
    assert hour.projected == pytest.approx(105 - 0.8 * 20 * 38.5 / 60, abs=0.01)


def test_a_what_if_gives_no_more_than_is_known():
    known = responses(UREA, SLIP, AIR)
    for settings, verdict, direction in [
        ({"air": 160}, "direction", -1),
        ({"air": 140, "urea": 190}, "direction", 1),
        ({"air": 140, "urea": 210}, "unknown", 0),
    ]:
        effects = what_if(known, settings, NOW, (), [outlook("NOx", 105, 100)])
        assert (effects["NOx"].verdict, effects["NOx"].direction) == (verdict, direction)
        assert not (effects["NOx"].course or effects["NOx"].outlooks)
        assert effects["NH3"].verdict == "unknown"


@pytest.mark.parametrize(
    ("settings", "now", "words"),
    [
        ({"urea": 301}, NOW, "only from 100 to 300"),
        ({"urea": float("nan")}, NOW, "only from 100 to 300"),
        ({"ureas": 200}, NOW, "'urea'"),
        ({"urea": 200}, {}, "present value"),
    ],
)
def test_a_what_if_refuses(settings, now, words):
    with pytest.raises(UserError, match=words):
        what_if(responses(UREA), settings, now)


def test_a_load_or_a_setting_that_the_history_never_had_is_not_passed_over():
    known = replace(responses(UREA, load="steam"), loads=(30, 40))
    assert what_if(known, {"urea": 210}, NOW | {"steam": 27})["NOx"].direction == -1
    for now, words in (({"steam": 20}, "steam is at 20 now.*30 to 40"), ({"urea": 0}, "urea is at 0 now")):
        with pytest.raises(UserError, match=words):
            what_if(known, {"urea": 210}, NOW | now)
    assert "beyond the values" in advise(known, outlook("NOx", 104, 100), now=NOW | {"steam": 20}).message


def test_the_smallest_move_that_saves_the_period():
    # After 20 minutes, one to react and 1.5 of the response, a move counts for 37.5 of 60.
    advice = advise(responses(UREA, SLIP), outlook("NOx", 104, 100, width=4), outlook("NH3", 3, 5))
    assert (advice.verdict, advice.control, advice.move, advice.setting) == ("move", "urea", 10, 210)
    assert advice.expected == pytest.approx(104 - 10 * 37.5 / 60, abs=0.01)
    assert advice.message == "Raise urea from 200 to 210, for a mean of about 97.7."
    stronger = advise(responses(UREA, measured("air", "NOx", 4)), outlook("NOx", 104, 100, width=4))
    assert (stronger.control, stronger.move) == ("air", -3)


@pytest.mark.parametrize(
    ("known", "other", "settings", "words"),
    [
        ((UREA, SLIP), outlook("NH3", 3, 5), {"max_move": 12}, "if you raise urea from 200 to 212"),
        ((UREA, SLIP), outlook("NH3", 3, 5), {"range": (0, 205)}, "if you raise urea from 200 to 205"),
        ((UREA, SLIP), outlook("NH3", 3, 5), {"range": (0, 190)}, "end of their range"),
        ((UREA, SLIP), outlook("NH3", 4.5, 5), {}, "NH3 leaves no room"),
        ((UREA,), outlook("NH3", 4.9, 5, probability=0.4), {}, "NH3 leaves no room"),
        ((UREA, SLIP), outlook("NH3", 9, 10, period="1h_mass_rate"), {}, "NH3 leaves no room"),
        ((UREA,), outlook("NH3", 3, 5), {"now": {}}, "urea has no present value"),
        ((AIR,), outlook("NH3", 3, 5), {}, "More air helps, by an unknown amount"),
        ((), outlook("NH3", 3, 5), {}, "No control's effect on it is known"),
    ],
)
def test_no_known_move_will(known, other, settings, words):
    advice = advise(responses(*known), outlook("NOx", 110, 100), other, **settings)
    assert (advice.verdict, advice.control, advice.move) == ("no_known_move", None, None)
    assert words in advice.message


@pytest.mark.parametrize(
    ("level", "move", "words"), [(100, 7, "about 99.6."), (120, 27, "about 99.8."), (150, 50, "NOx easing.")]
)
def test_a_move_is_sized_for_a_gas_that_stays_as_high_as_it_is(level, move, words):
    own = outlook("NOx", 104, 100)
    own.allowed = 95  # so the first 20 minutes had 110, and 40 more at 120 would make 116.7
    advice = Choice(spec(responses(UREA)), own, [own], NOW, level).advice()
    assert advice.move == move
    assert advice.message.endswith(words)


def test_a_move_says_what_is_not_known_of_it():
    calm = outlook("NH3", 3, 5, probability=0)
    message = advise(responses(UREA), outlook("NOx", 110, 100), calm, now={"urea": 295}).message
    assert message.endswith("That is beyond the values in the history. Its effect on NH3 is not measured.")


def test_advice_comes_with_each_warning_waits_for_its_move_and_ignores_batches_and_restarts():
    levels = [80] * 130 + [135] * 40 + [60] * 70
    rows = [
        (name, T0 + minute * MINUTE, value + minute % 3 / 10)
        for minute, level in enumerate(levels)
        for name, value in {"NOx": level, "NH3": 2, "urea": 200}.items()
    ]
    windows = {"limits": {"1h": 100}, "rolling_limits": {"2h": 95}}
    own = spec(responses(UREA, SLIP), max_move=100, NOx=windows)
    records, stepwise, engine = feed(Engine(own), rows), [], Engine(own)
    for first in range(0, len(rows), 12):
        stepwise += feed(engine, rows[first : first + 12])
        state, engine = engine.state(), Engine(own)
        engine.restore(state)
    assert_same(of(stepwise, "advice"), of(records, "advice"))
    for period in ("1h", "2h_rolling"):
        raised, cleared = of(records, "alarm", name=f"limit_likely_{period}/NOx")[:2]
        advice = of(records, "advice", period=period)
        assert (advice[0].time, advice[0].verdict) == (raised.time, "move")
        assert advice[1].time == advice[0].valid_until == raised.time + timedelta(minutes=3)
        assert advice[-1].time < cleared.time
