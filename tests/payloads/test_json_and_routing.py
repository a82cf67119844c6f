import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from softsensor.config.topics import TopicSettings
from tests.payloads.listener import ARRIVAL, Listener, T, decode


@pytest.mark.parametrize(
    ("payload", "rows"),
    [
        (b"142.6", [("a/NOx", ARRIVAL, 142.6)]),
        (b" 7\n", [("a/NOx", ARRIVAL, 7)]),
        (b"true", [("a/NOx", ARRIVAL, 1)]),
        (b'\xef\xbb\xbf{"ts": 1780000000000, "value": 1}', [("a/NOx", T, 1)]),
        (b"null", [("a/NOx", ARRIVAL, None)]),
        (b'{"ts": 1780000000000, "value": 142.6, "unit": "ppm"}', [("a/NOx", T, 142.6)]),
        (b'{"ts": 1780000000000, "value": 142.6, "unit": "\xb0C"}', [("a/NOx", T, 142.6)]),
        (b'{"ts": 1780000000000, "value": "142.6"}', [("a/NOx", T, 142.6)]),
        (
            b'{"ts": "2026-05-28T20:26:40Z", "values": {"NOx": 142.6, "O2": null}}',
            [("NOx", T, 142.6), ("O2", T, None)],
        ),
    ],
)
def test_documented_shapes(payload, rows):
    assert decode(("plant/a/NOx", payload)) == (rows, {})


@pytest.mark.parametrize(
    "stamp",
    [T // 1000, T / 1000, T, T * 1000, T * 10**6, str(T), "2026-05-28T22:26:40+02:00", "2026-05-28 22:26:40"],
)
def test_every_spelling_of_a_time(stamp):
    payload = json.dumps({"ts": stamp, "value": 1}).encode()
    assert decode(("plant/x", payload), timezone="Europe/Berlin") == ([("x", T, 1)], {})


def test_repeated_summer_time_hour_follows_arrival_or_order():
    first, second = 1_792_888_200_000, 1_792_891_800_000  # 2026-10-25, 00:30 and 01:30 UTC

    def times(clocks, arrival):
        messages = [("plant/x", b'{"ts": "2026-10-25T%s", "value": 1}' % clock) for clock in clocks]
        return [time for _, time, _ in decode(*messages, timezone="Europe/Berlin", arrival=arrival)[0]]

    assert times([b"02:30"], first + 900) == [first]
    assert times([b"02:30"], second + 900) == [second]
    backlog = times([b"01:50", b"02:10", b"02:30", b"02:50", b"02:10", b"02:30"], second + 86_400_000)
    assert backlog == list(range(first - 2_400_000, second + 1, 1_200_000))


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"", "not_json"),
        (b'{"ts": 17800', "not_json"),
        (b"\xff\xfe\x00", "not_utf8"),
        (b'{"values": {"\xff": 1}}', "not_utf8"),
        pytest.param(b"[" * 100_000, "too_deep", id="deep"),
        pytest.param(b'{"x":' * 100_000, "too_deep", id="deep-object"),
        (None, "too_large"),
        (b"[1, 2]", "wrong_shape"),
        (b'{"ts": 1780000000000}', "wrong_shape"),
        (b'{"values": 3}', "wrong_shape"),
        (b'{"value": {"a": 1}}', "not_a_number"),
        (b'"high"', "not_a_number"),
        (b'{"ts": "yesterday", "value": 1}', "bad_time"),
        (b'{"ts": -5, "value": 1}', "bad_time"),
        (b'{"ts": 1e300, "value": 1}', "bad_time"),
        (b'{"ts": true, "value": 1}', "bad_time"),
        (b'{"values": {"": 1}}', "bad_name"),
        (b'{"values": {"\\ud800": 1}}', "bad_name"),
        pytest.param(b'{"values": {"%s": 1}}' % (b"n" * 501), "bad_name", id="long-name"),
    ],
)
def test_useless_message_is_counted_by_reason(payload, reason):
    assert decode(("plant/x", payload)) == ([], {reason: 1})


def test_bad_value_costs_the_others_nothing():
    payload = b'{"ts": 1780000000, "values": {"a": NaN, "b": -Infinity, "c": 1e30, "d": [], "e": 2.5}}'
    rows = [("a", T, None), ("b", T, None), ("c", T, None), ("e", T, 2.5)]
    assert decode(("plant/x", payload)) == (rows, {"absurd_value": 3, "not_a_number": 1})


def test_only_a_fresh_message_takes_its_arrival_time():
    messages = ("plant/x", b"1"), ("plant/y", b'{"ts": 1780000000000, "value": 2}')
    assert decode(*messages, fresh=False) == ([("y", T, 2)], {"stale_without_time": 1})


def test_tag_is_what_the_most_specific_filter_matched():
    units = {"u": ["a/#", "a/+/pv/#", "a/b/c"], "v": ["+/b/+"]}
    rows, _ = decode(("a/b/c", b"1"), ("a/O2/pv/x/y", b"2"), ("a/q/r", b"3"), units=units)
    assert {unit: [row[0] for row in found] for unit, found in rows.items()} == {
        "u": ["c", "O2/x/y", "q/r"],
        "v": ["a/c"],
    }


def test_unit_on_every_topic_hears_neither_its_output_nor_a_replay():
    topics = "out/u/estimate/NOx", "out/status/main", "replay/plant/x", "replay/out/u/hurst/NOx", "out/u/O2"
    rows, dropped = decode(*((topic, b"1") for topic in topics), units={"u": ["#"]})
    assert (rows, dropped) == ({"u": [("out/u/O2", ARRIVAL, 1)]}, {"own_output": 2, "no_unit": 2})
    rows, dropped = decode(*((topic, b"1") for topic in topics), units={"u": ["#"]}, replay=True)
    assert (rows, dropped) == ({"u": [("plant/x", ARRIVAL, 1)]}, {"own_output": 1, "no_unit": 3})


@pytest.mark.parametrize("text", ["", "a/#/b", "a+", "a/b#", "a\0b", "$share/g/a"])
def test_invalid_filter_is_refused(text):
    with pytest.raises(ValidationError):
        TopicSettings(filter=text)


keys = st.sampled_from(["ts", "value", "values"]) | st.text(max_size=3)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(st.binary(max_size=30) | documents.map(lambda body: json.dumps(body).encode()), max_size=8))
def test_no_payload_breaks_the_decoder_or_its_neighbours(payloads):
    good = ("plant/x", b'{"ts": 1780000000000, "values": {"NOx": 1.5}}')
    rows, dropped = decode(good, *(("plant/x", payload) for payload in payloads), good)
    assert rows[0] == rows[-1] == ("NOx", T, 1.5)
    assert "decoder_failed" not in dropped
    assert all(value is None or abs(value) < 1e20 for _, _, value in rows)


@given(st.dictionaries(st.text(min_size=1), st.none() | st.floats(-1e19, 1e19), min_size=1))
def test_any_scan_comes_back_exactly(values):
    payload = json.dumps({"ts": T, "values": values}).encode()
    assert decode(("plant/x", payload)) == ([(name, T, value) for name, value in values.items()], {})


def scan(**values):
    return "plant/x", {"ts": T, "values": values}


@pytest.mark.parametrize("name", ["O2", "Temp °C", r"\\server\O2", 'the "O2"', "a\tb", "__class__", "ts"])
def test_scans_keep_their_names_and_kinds_of_value(name):
    message = scan(**{name: 1.5}, on=True, bad=None, junk=1e30, whole=3)
    rows = [(name, T, 1.5), ("on", T, 1), ("bad", T, None), ("junk", T, None), ("whole", T, 3)]
    assert decode(message) == (rows, {"absurd_value": 1})


@pytest.mark.parametrize(
    ("name", "value", "kept", "dropped"),
    [
        ("d", True, [1], {}),
        ("d", "2.5", [2.5], {}),
        ("d", None, [None], {}),
        ("d", float("nan"), [None], {"absurd_value": 1}),
        ("d", 10**400, [None], {"absurd_value": 1}),
        ("d", [], [], {"not_a_number": 1}),
        ("", 1, [], {"bad_name": 1}),
    ],
    ids=["truth", "text", "null", "nan", "huge", "list", "nameless"],
)
def test_one_odd_value_in_a_sound_scan(name, value, kept, dropped):
    rows = [("a", T, 1), ("b", T, 2.5), ("c", T, 3), *((name, T, each) for each in kept)]
    assert decode(scan(a=1, b=2.5, c=3, **{name: value})) == (rows, dropped)


def test_scans_of_several_topics_and_single_values_share_a_batch():
    messages = scan(a=1, b=2), ("plant/c", b"3"), ("plant/y", {"ts": T, "values": {"d": 4, "a": 5}})
    rows = [("a", T, 1), ("b", T, 2), ("c", ARRIVAL, 3), ("d", T, 4), ("a", T, 5)]
    listener = Listener("plant/#")
    assert listener.hear(*messages * 2) == rows * 2
    assert listener.hear(*messages[::-1]) == [*rows[3:], rows[2], *rows[:2]]
    assert listener.hear(messages[0]) == rows[:2]


def test_a_later_batch_leaves_an_earlier_one_alone():
    router = Listener("plant/#").router
    payloads = b'{"values": {"a": 1}}', b'{"values": {"a": "2"}}', b'{"values": {"b": 3}}'
    first, second, third = (router.decode([(b"plant/x", each, True)], T)["u"] for each in payloads)
    assert second.value.tolist() == [2]
    assert (first.names, first.value.tolist(), third.names) == (("a",), [1], ("b",))


def test_endless_topics_and_keys_are_not_all_remembered():
    listener = Listener("plant/#")
    tracemalloc.start()
    for number in range(2000):
        listener.hear((f"plant/{number}", {"values": {f"{number}/{key:0400}": 1 for key in range(20)}}))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 8e6  # the keys alone are 16 MB


@pytest.mark.parametrize("fresh", [True, False])
def test_the_latest_message_without_a_time_is_the_state_of_an_on_change_tag(fresh):
    listener = Listener("plant/#", tags={"valve": {"on_change": True, "source": "V1"}})
    assert listener.hear(("plant/V1", b"1"), ("plant/V1", b"2"), fresh=fresh) == [("V1", ARRIVAL, 2)]
    assert listener.hear(("plant/V1", b"3"), fresh=fresh) == [("V1", ARRIVAL + 1, 3)]
    assert listener.dropped.total() == 1
