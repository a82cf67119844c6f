"""Telegraf's series that share a field."""

import pytest

from tests.payloads.listener import Listener, T


def listener(payload_format="line-protocol", **keys):
    return Listener({"filter": "gw/#", "format": payload_format, **keys})


def hear(own, lines):
    """Lines are (series, second, NOx)."""
    sent = [
        ("gw/all", f"{series} NOx={value} {T + second * 1000}".encode()) for series, second, value in lines
    ]
    return [(name, (time - T) // 1000, value) for name, time, value in own.hear(*sent)]


@pytest.mark.parametrize("payload_format", ["line-protocol", "telegraf"])
def test_series_that_begin_together_are_named_apart_and_none_is_taken_for_the_tag(payload_format):
    own, lines = (
        listener(payload_format),
        [(f"L{n}", second, 100 * n) for second in range(4) for n in (1, 2, 3)],
    )
    if payload_format == "telegraf":
        metrics = [
            {"name": "stack", "tags": {"host": line.lower(), "line": line}, "fields": {"NOx": value}}
            | {"timestamp": T + second * 1000}
            for line, second, value in lines
        ]
        rows = [(name, (time - T) // 1000, v) for name, time, v in own.hear(("gw/all", {"metrics": metrics}))]
    else:
        rows = hear(own, [(f"stack,host={line.lower()},line={line}", *rest) for line, *rest in lines])
    assert rows == [("NOx", 0, 100), *((f"{line}/NOx", *rest) for line, *rest in lines[2:])]
    assert own.dropped == {"same_fields": 1} and own.examples["same_fields"] == "'NOx' of line 'L1' and 'L2'"


def test_series_that_take_turns_are_found_and_stay_apart_over_a_restart():
    own = listener()
    rows = hear(own, [(("inlet", "outlet")[n % 2], 5 * n, (400, 40)[n % 2]) for n in range(7)])
    assert rows[-2:] == [("outlet/NOx", 25, 40), ("inlet/NOx", 30, 400)]
    (restarted := listener()).router.recall(own.router.take_memory())
    assert hear(restarted, [("outlet", 35, 41)]) == [("outlet/NOx", 35, 41)]


def test_a_series_that_has_long_had_the_name_keeps_it():
    own = listener()
    hear(own, [("stack,line=L1", 600 * n, 100) for n in range(8)])
    (restarted := listener()).router.recall(own.router.take_memory())
    rows = hear(restarted, [(f"stack,line=L{n}", second, 100 * n) for second in (4800, 5400) for n in (1, 2)])
    assert rows == [("NOx", 4800, 100), ("NOx", 5400, 100), ("L2/NOx", 5400, 200)]


def test_a_units_topics_share_the_names():
    own = Listener(*({"filter": f"gw/{line}", "format": "line-protocol"} for line in "ab"))
    sent = [
        (f"gw/{line}", f"stack NOx={ord(line)} {T + time}".encode()) for time in (0, 1000) for line in "ab"
    ]
    assert own.hear(*sent)[1:] == [("a/NOx", T + 1000, 97), ("b/NOx", T + 1000, 98)]


@pytest.mark.parametrize(
    "lines",
    [
        [(f"stack,host={n // 3}", 10 * n, n) for n in range(12)],
        [(f"stack,fuel={('gas', 'oil')[n // 3 % 2]}", 10 * n, n) for n in range(12)],
        [(f"stack,Quality={('OK', 'Good')[n % 2]}", 10 * n, n) for n in range(12)],
        [(f"stack,host={n % 2}", n // 2, n // 2) for n in range(12)],
    ],
    ids=["a new host name", "a mode", "a quality", "a redundant pair"],
)
def test_one_measurement_keeps_its_name(lines):
    own = listener()
    assert hear(own, lines) == [("NOx", second, value) for _, second, value in lines] and not own.dropped


def test_a_configured_tag_stands():
    rows = hear(listener(tag=["{key}", "name"]), [("a", 0, 1), ("b", 0, 2)])
    assert rows == [("NOx", 0, 1), ("NOx", 0, 2)]
