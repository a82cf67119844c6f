import gzip
import json

import pytest
from pydantic import ValidationError

from softsensor.config.topics import TopicSettings
from tests.payloads.listener import ARRIVAL, Listener, T

ISO = "2026-05-28T20:26:40.0000000Z"


def read(payload_format, payload, **keys):
    listener = Listener({"filter": "gw/#", "format": payload_format, **keys})
    return listener.hear(("gw/stack", payload)), dict(listener.dropped)


def test_kepware_prefers_each_values_own_time_and_keeps_a_tag_that_comes_twice():
    payload = b"""{"timestamp": 1780000009000, "values": [
        {"id": "CO", "v": "11.5", "t": 1780000000000}, {"id": "CO", "v": 12, "q": true, "t": 1780000001000},
        {"id": "O2", "v": 0, "q": false}, {"id": "run", "v": "True", "q": "true"}, {"id": "on", "v": false},
        {"id": "state", "v": "purging"}, {"v": 1}, {"id": "x", "v": 1, "t": "soon"}, {"id": "y"}]}"""
    rows = [("CO", T, 11.5), ("CO", T + 1000, 12), ("O2", T + 9000, None), ("run", T + 9000, 1)]
    dropped = {"not_a_number": 1, "bad_name": 1, "bad_time": 1, "wrong_shape": 1}
    assert read("kepware", payload) == ([*rows, ("on", T + 9000, 0)], dropped)


@pytest.mark.parametrize(
    ("status", "value"),
    [
        ({}, 7),
        ({"Status": 0}, 7),
        ({"StatusCode": {"Code": 0x00960000, "Symbol": "GoodLocalOverride"}}, 7),
        ({"StatusCode": {"Symbol": "Good"}}, 7),
        ({"StatusCode": {"Symbol": "BadSensorFailure"}}, None),
        ({"StatusCode": 0x40900000}, None),
        ({"Status": 0x808C0000}, None),
        ({"Status": -0x7F740000}, None),
    ],
)
def test_opc_ua_calls_zero_good_and_uncertain_bad(status, value):
    field = {"Value": 7, "SourceTimestamp": ISO, **status}
    assert read("opcua", {"Payload": {"CO": field}}) == ([("CO", T, value)], {})
    assert read("opcua", {"NodeId": "ns=2;s=CO", "Value": field}) == ([("ns=2;s=CO", T, value)], {})


@pytest.mark.parametrize(
    "message",
    [
        {"MessageType": "ua-data", "Messages": [{"Timestamp": ISO, "Payload": {"CO": 7}}]},
        [
            {
                "Messages": [
                    {"MessageType": "ua-keepalive"},
                    {"Timestamp": ISO, "Payload": {"CO": {"Value": 7}}},
                ]
            }
        ],
        {"MessageType": "ua-keyframe", "Timestamp": ISO, "Payload": {"CO": {"Type": 11, "Body": 7}}},
        {"CO": {"Value": {"Type": 11, "Body": 7}, "SourceTimestamp": ISO}},
    ],
)
def test_opc_ua_layouts_also_gzipped(message):
    assert read("opcua", message) == ([("CO", T, 7)], {})
    assert read("opcua", gzip.compress(json.dumps(message).encode())) == ([("CO", T, 7)], {})


def test_opc_ua_keep_alives_and_metadata_are_no_samples_and_no_faults():
    assert read("opcua", {"MessageType": "ua-keepalive", "SequenceNumber": 3}) == ([], {})
    assert read("opcua", {"MessageType": "ua-metadata", "MetaData": {"Fields": []}}) == ([], {})


def test_gzip_that_is_cut_or_unpacks_without_end_is_refused():
    assert read("opcua", gzip.compress(b"{}")[:-4]) == ([], {"bad_gzip": 1})
    assert read("opcua", gzip.compress(b" " * 20_000_000, 1)) == ([], {"too_large": 1})


def test_a_message_of_endless_items_is_refused_whole():
    assert read("kepware", {"values": [1] * 400_000}) == ([], {"too_large": 1})


def test_neuron_lists_tags_with_an_error_in_place_of_the_value():
    tags = [{"name": "CO", "value": 7, "type": 2}, {"name": "O2", "error": 3002}]
    message = {"timestamp": T, "node": "cems", "tags": tags}
    assert read("neuron", message) == ([("CO", T, 7), ("O2", T, None)], {})
    assert [row[0] for row in read("neuron", message, tag="{node}.{name}")[0]] == ["cems.CO", "cems.O2"]


def test_telegraf_batches_and_a_field_called_value():
    metrics = [
        {"name": "cems", "tags": {"stack": "2"}, "fields": {"CO": 7}, "timestamp": T // 1000},
        {"name": "steam", "tags": {}, "fields": {"value": 55}, "timestamp": T + 1},
    ]
    assert read("telegraf", {"metrics": metrics}) == ([("CO", T, 7), ("steam", T + 1, 55)], {})
    assert read("telegraf", metrics[0], tag="{key}_{tags.stack}") == ([("CO_2", T, 7)], {})


def test_line_protocol_escapes_types_and_a_broken_line():
    lines = [
        rb"# a comment",
        rb"my\ cems,site=a\,b stack\ CO=7.5,n=-3i,u=4u,on=t,off=FALSE,"
        rb'note="a, b=2 \"c\"",x\=y=1e2 1780000000000000000',
        rb"cems CO=",
        rb"cems O2=6",
    ]
    values = {"stack CO": 7.5, "n": -3, "u": 4, "on": 1, "off": 0, "x=y": 100}
    rows = [*((tag, T, value) for tag, value in values.items()), ("O2", ARRIVAL, 6)]
    assert read("line-protocol", b"\r\n".join(lines)) == (rows, {"not_a_number": 1, "not_line_protocol": 1})
    assert read("line-protocol", lines[1], tag="{name}/{tags.site}/{key}")[0][1][0] == "my cems/a,b/n"


def test_umh_classic_has_tags_for_keys():
    assert read("umh", {"timestamp_ms": T, "CO": 7, "O2": 6}) == ([("CO", T, 7), ("O2", T, 6)], {})


def test_paths_reach_into_lists_and_keys_with_dots():
    message = {"d": [{"a.b": {"pv": [7, "ok"]}, "at": T}]}
    keys = {"each": "d.*", "value": r"a\.b.pv.0", "quality": r"a\.b.pv.1", "time": ["ts", "at"]}
    assert read("paths", message, **keys, good="OK") == ([("stack", T, 7)], {})
    assert read("paths", message, **keys, good=[0]) == ([("stack", T, None)], {})


def test_a_path_that_leads_nowhere_is_counted_and_not_guessed():
    message = {"value": 7, "timestamp": T}
    assert read("paths", message, time="timestmp") == ([], {"bad_time": 1})
    assert read("paths", message, value="v") == ([], {"wrong_shape": 1})
    assert read("paths", message, each="values.*") == ([], {"wrong_shape": 1})
    assert read("paths", message, tag="name") == ([], {"bad_name": 1})


DATA = "ie/d/j/simatic/v1/s7c1/dp/r/{}/default"
METADATA = "ie/m/j/simatic/v1/s7c1/dp"


def metadata(version, **names):
    return METADATA, {
        "hashVersion": version,
        "connections": [
            {
                "name": plc,
                "dataPoints": [{"topic": DATA.format(plc), "dataPointDefinitions": [{"id": "1", "name": n}]}],
            }
            for plc, n in names.items()
        ],
    }


def siemens(*plcs):
    return Listener(*({"filter": DATA.format(plc), "format": "siemens"} for plc in plcs))


def vals(plc, **more):
    return DATA.format(plc), {"vals": [{"id": "1", "val": 7, "ts": ISO}], **more}


def test_siemens_ids_belong_to_their_connection_and_outlive_a_restart():
    first, second = siemens("a", "b"), siemens("a", "b")
    assert first.hear(vals("a"), metadata(1, a="CO", b="O2")) == []
    assert first.dropped == {"unknown_id": 1}
    second.router.recall(first.router.take_memory())
    assert second.hear(vals("a"), vals("b")) == [("CO", T, 7), ("O2", T, 7)]


def test_siemens_ids_that_have_changed_are_not_read_under_their_old_names():
    listener = siemens("+")
    assert listener.hear(metadata(1, a="CO"), vals("a", mdHashVer=2)) == []
    assert listener.hear(metadata(2, a="O2"), vals("a", mdHashVer=2)) == [("O2", T, 7)]


def test_siemens_calls_zero_bad():
    items = [{"id": 1, "val": 7, "ts": ISO, "qc": code} for code in range(4)]
    rows = siemens("+").hear(metadata(1, a="CO"), (DATA.format("a"), {"vals": items}))
    assert [value for _, _, value in rows] == [None, None, 7, 7]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": "kepwear"}, "Did you mean 'kepware'"),
        ({"time": "t"}, 'format = "paths"'),
        ({"format": "kepware", "rebirth": True}, "rebirth means nothing"),
        ({"format": "paths", "quality": "q"}, "not what is good"),
        ({"format": "paths", "tag": "{a"}, "stray brace"),
        ({"format": "sparkplug"}, "not a Sparkplug filter"),
    ],
)
def test_a_mistaken_topic_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        TopicSettings(filter="gw/#", **keys)
