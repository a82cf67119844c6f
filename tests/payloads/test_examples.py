"""The manual's examples as they stand, and damaged at random."""

import json
from random import Random
from typing import get_args

import pytest

from softsensor.config.topics import Format
from tests.payloads.examples import EXAMPLES
from tests.payloads.listener import Listener

each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.topic["format"])
ODD = [
    None,
    True,
    -1,
    0,
    1e400,
    10**30,
    "",
    "x",
    "\ud800",
    "²",
    [],
    [[]],
    [None, 1],
    {},
    {"": {}},
    {"Value": []},
]


def test_every_format_has_an_example():
    assert {example.topic["format"] for example in EXAMPLES} == set(get_args(Format)) - {"reference"}


@each_example
def test_an_example_gives_its_samples(example):
    listener = Listener(example.topic)
    assert listener.hear(*example.messages) == example.rows != []
    assert not listener.dropped


def damaged_bytes(payload, random):
    at = random.randrange(len(payload))
    return (
        payload[:at] + random.randbytes(random.randrange(3)) + payload[at + random.choice((0, 1, 1, 999)) :]
    )


def damaged_node(node, random):
    if not (isinstance(node, dict | list) and node) or random.random() < 0.15:
        return random.choice(ODD)
    key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if random.random() < 0.15:
        del node[key]
    else:
        node[key] = damaged_node(node[key], random)
    return node


@each_example
def test_damage_is_counted_and_never_breaks_a_decoder(example):
    random, listener = Random(0), Listener(example.topic)
    for _ in range(1500):
        topic, payload = random.choice(example.messages)
        if payload[:1] in b"{[" and random.random() < 0.7:
            payload = json.dumps(damaged_node(json.loads(payload), random)).encode()
        else:
            payload = damaged_bytes(payload, random)
        for tag, time, value in listener.hear((topic, payload)):
            assert tag.encode() and 0 <= time < 2**48 and abs(value or 0) < 1e20
        if memory := listener.router.take_memory():
            listener.router.recall(memory)
        assert "decoder_failed" not in listener.dropped, payload
        assert listener.hear(*example.messages) == example.rows
    assert listener.dropped


def test_damage_never_breaks_the_decoder_of_lab_results():
    random, listener = Random(0), Listener({"filter": "lab", "format": "reference"})
    sound = json.dumps(
        [{"target": "NOx", "start": 1, "end": 2, "value": 80, "uncertainty": "5 %", "reason": "x"}]
    )
    for _ in range(500):
        listener.hear(("lab", json.dumps(damaged_node(json.loads(sound), random)).encode()))
        for own in listener.router.references.get("u", ()):
            assert (
                own.start <= own.end
                and 0 <= own.uncertainty < 1e20
                and (own.target + own.made.reason).encode()
            )
    assert listener.hear(("lab", sound.encode())) == []
    [own] = listener.router.references["u"]
    assert (own.start, own.end, own.value, own.uncertainty) == (1000, 2000, 80, 2)
    assert set(listener.dropped) == {"bad_result"}
