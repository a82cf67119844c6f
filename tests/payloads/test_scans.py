"""A scan that is read in one go gives what its samples give one by one, whatever is odd about some."""

import json
from random import Random

import pytest

from softsensor.payloads import batch, paths, sparkplug
from tests.payloads import test_sparkplug as node
from tests.payloads.listener import Listener, T
from tests.payloads.wire import metric, payload, template

STAMP = "2026-05-28T20:26:40Z"
ODD = [None, True, False, 0, 1, 1.0, 2, 19, 192, -5, 10**400, 1e30, float("nan"), T + 7, [], [1], {}]
ODD += ["", "7.5", "nan", "true", "bad", "value", "\ud800", "x" * 501, "2026-05-28 20:26:41", {"Code": 2**31}]
ODD += [{"Code": 0}, {"value": 3}, {"Type": 19, "Body": 2**31}]
KEYS = "value", "", "Quality", "quality", "timestamp_ms", "Time", "StatusCode", "Type", "t"


def keyed(values):
    return {f"tag{number}": value for number, value in enumerate(values)}


def opc_ua(fields):
    return {"Messages": [{"Timestamp": STAMP, "Payload": keyed(fields)}]}


LAYOUTS = [
    ({"format": "json"}, lambda values: {"ts": T, "values": keyed(values)}),
    ({"format": "umh"}, lambda values: {"timestamp_ms": T, **keyed(values)}),
    ({"format": "neuron"}, lambda values: {"timestamp": T, "values": keyed(values), "errors": keyed(values)}),
    (
        {"format": "telegraf"},
        lambda values: {
            "timestamp": T + values[1],
            "tags": {"line": values[0] // 90},
            "fields": keyed(values),
        },
    ),
    ({"format": "opcua"}, opc_ua),
    ({"format": "opcua"}, lambda values: opc_ua({"Value": v, "Status": {"Code": 0}} for v in values)),
    (
        {"format": "opcua"},
        lambda values: opc_ua({"Value": {"Type": 11, "Body": v}, "SourceTimestamp": STAMP} for v in values),
    ),
    (
        {"format": "kepware"},
        lambda values: {
            "values": [{"id": k, "v": v, "q": v > 9, "t": T + v} for k, v in keyed(values).items()]
        },
    ),
    (
        {"format": "paths", "each": "a.*.b.*", "time": "Time", "tag": "{line}/{n}.{key}", "value": "v.0"},
        lambda values: {"line": 1, "a": [{"Time": T, "b": keyed({"n": v, "v": {"0": v}} for v in values)}]},
    ),
]


def spoiled(item, random, rate):
    if random.random() < rate:
        return random.choice(ODD)
    if isinstance(item, list):
        return [spoiled(own, random, rate) for own in item]
    if not isinstance(item, dict):
        return item
    return {
        random.choice(KEYS) if random.random() < rate else key: spoiled(own, random, rate)
        for key, own in item.items()
    }


def documents(layout):
    random = Random(1)
    for _ in range(400):
        body = layout([random.randrange(100) for _ in range(20)])
        yield "plant/scan", json.dumps(spoiled(body, random, random.choice((0, 0.005, 0.02, 0.1)))).encode()


def sparkplug_messages():
    random = Random(2)
    born = (metric(name=f"tag{n}", alias=n, datatype=(1, 3, 9, 10, 11)[n % 5]) for n in range(20))
    yield node.on("NBIRTH"), payload(T, 0, *born)
    values = (
        {"int_value": 200},
        {"int_value": 5},
        {"float_value": 0.5},
        {"double_value": 0},
        {"boolean_value": 1},
    )
    odd = [{"is_null": 1}, {"quality": 0}, {"quality": 192}, {"is_historical": 1}, {"timestamp": 2**63}]
    odd += [
        {"alias": 99},
        {"name": "new"},
        {"name": "bdSeq"},
        {"datatype": 19},
        {"template_value": template()},
    ]
    for seq in range(1, 400):
        names = [{"name": f"tag{n}"} if seq % 2 else {"alias": n} for n in range(20)]
        fields = [own | values[n % 5] | {"timestamp": (T + n) * (n % 3 > 0)} for n, own in enumerate(names)]
        fields = [own | random.choice(odd) if random.random() < 0.03 else own for own in fields]
        yield node.on("NDATA"), payload(T + seq, seq % 256, *(metric(**own) for own in fields))


CASES = [({"filter": "plant/#", **topic}, [*documents(layout)]) for topic, layout in LAYOUTS]
CASES += [
    ({"filter": "spBv1.0/#", "format": "sparkplug", **naming}, [*sparkplug_messages()])
    for naming in ({}, {"tag": "{node}/{name}"})
]


def heard(topic, messages):
    listener = Listener(topic)
    return [listener.hear(*messages[n : n + 2], arrival=T + n) for n in range(0, 400, 2)], listener.dropped


@pytest.mark.parametrize(("topic", "messages"), CASES, ids=[topic["format"] for topic, _ in CASES])
def test_in_one_go_equals_one_by_one(topic, messages, monkeypatch):
    alone, add = [], batch.Batch.add
    monkeypatch.setattr(batch.Batch, "add", lambda *arguments: alone.append(add(*arguments)))
    rows, dropped = heard(topic, messages)
    assert dropped and len(alone) < 0.75 * sum(map(len, rows))
    for module in (batch, paths, sparkplug):
        monkeypatch.setattr(module, "FEW", 1000)
    assert heard(topic, messages) == (rows, dropped)
