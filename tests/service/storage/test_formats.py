"""State that a release has stored opens whole, and goes on as that release did."""

import gzip
import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest

from softsensor.domain.durations import parse_time
from tests.pinned.digest import about
from tests.service.fake_influx import FakeInflux
from tests.service.site import patched
from tests.service.storage.keep_format import FOLDER, UNITS, go_on, stored_records

KEPT = sorted(path.name.removesuffix(".db.gz") for path in FOLDER.glob("state-*.db.gz"))
MODELLED = {  # 0.1.0 blended its corrections otherwise, so these are only near its own
    "estimate": ("value", "lower", "upper"),
    "forecast": ("value", "lower", "upper"),
    "outlook": ("projected", "lower", "upper", "probability", "allowed"),
    "residual": ("estimate", "rolling_mae", "rolling_coverage"),
    "average": ("filled",),
}


def put_state(site, name, influx=None):
    site.configure(UNITS, influx=influx)
    path = site.folder / "state/state.db"
    path.parent.mkdir()
    path.write_bytes(gzip.decompress((FOLDER / f"{name}.db.gz").read_bytes()))
    return path


def comparable(records):
    """By kind, as batches decide how the kinds interleave. The daemon's own alarm has the host's time.

    This test's broker has never known the daemon, which the release did not make an alarm of.
    """
    records = [each for each in records if each.get("name") != "samples_lost"]
    kept = [each | {"time": None} if each.get("name") == "influxdb" else each for each in records]
    for each in kept:
        each.pop("message", None)  # 0.1.0 put figures into them that went out of date
    rows = [each | point for each in kept for point in each.pop("points", [{}])]
    return sorted(rows, key=lambda row: [str(row.get(key)) for key in ("kind", "name", "tag", "period")])


def raised_anew(records):
    """Each further period that is over now repeats an alarm, which 0.1.0 left standing."""
    active = {}
    for each in records:
        if each.get("name", "").startswith("limit_exceeded"):
            if each["active"] and active.get(each["name"]):
                yield each
            active[each["name"]] = each["active"]


def points(lines):
    """Without the measurements that came after 0.1.0."""
    lines = [
        line for line in lines if not line.startswith(("average_revision,", "alarm_state,", "heartbeat,"))
    ]
    lines = [line for line in lines if "=influxdb" not in line and "=samples_lost" not in line]
    return {(re.split(r"(?<!\\) ", line)[0], line.split()[-1]) for line in lines}


def assert_goes_on_as_released(site, influx, name):
    found = go_on(site, influx)
    released = json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))
    added, gaps, corrections = set(), defaultdict(list), []
    for unit in "ab":
        for again in list(raised_anew(found[unit])) if name.startswith("state-1") else ():
            found[unit].remove(again)
            added.add((f"alarm,unit={unit},name={again['name']}", str(parse_time(again["time"]))))
        for record, expected in zip(comparable(found[unit]), comparable(released[unit]), strict=True):
            for field in MODELLED.get(record["kind"], ()):
                if expected[field] is not None and record[field] is not None:
                    gaps[record["kind"], field].append(abs(record[field] - expected.pop(field)))
            if expected.get("uncorrected") is not None:
                corrections.append(abs(record["value"] - expected["uncorrected"]))
            assert {field: record[field] for field in expected} == about(expected, 1e-5)
    # Had what was learned been lost, the numbers would be off by the whole correction.
    assert max(gaps["estimate", "value"]) < np.median(corrections)
    assert max(map(np.median, gaps.values())) < np.median(corrections) / 3
    assert points(found["influxdb"]) - added == points(released["influxdb"])


@pytest.mark.parametrize("name", KEPT)
def test_kept_state_goes_on_as_its_release_did(site, name):
    influx = site.enter_context(FakeInflux())
    put_state(site, name, influx)
    assert_goes_on_as_released(site, influx, name)


_KILL = """
import os
from softsensor.{module} import {owner} as owner
step, calls = owner.{step}, []
def killing(*arguments):
    calls.append(step(*arguments))
    return os._exit(9) if len(calls) == 2 else calls[-1]
owner.{step} = killing
"""


@pytest.mark.parametrize(
    "where",
    [
        {"module": "engine.state", "owner": "migrations", "step": "v1_to_v2"},
        {"module": "service.units.unit", "owner": "LiveUnit", "step": "resume"},
    ],
    ids=["between-two-units", "just-before-the-commit"],
)
def test_a_killed_migration_leaves_format_1(site, where):
    influx = site.enter_context(FakeInflux())
    path = put_state(site, "state-1-killed-between-commits", influx)
    exported = stored_records(site, "a")
    assert site.run(wait=False, launcher=patched(_KILL.format(**where))).process.wait(120) == 9
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    assert len(exported) > 300 and stored_records(site, "a") == exported
    assert_goes_on_as_released(site, influx, "state-1-killed-between-commits")
