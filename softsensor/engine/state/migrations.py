"""Format 1 to format 2. Format 1 held the engine's attributes by name, tuples by order, and sentences."""

from typing import Any

import numpy as np

from softsensor.domain.durations import DAY
from softsensor.engine.state.encoding import decode, encode
from softsensor.engine.values import NEVER

Old = dict[str, Any]
_FAULTS = {
    "reads near zero, as on air or zero gas": "near_zero",
    "has stopped moving": "stuck",
    "sits on a high plateau, as on span gas": "span_gas",
    "is settling": "settling",
}


def v1_to_v2(state: bytes | memoryview) -> bytes:
    old = decode(state, dict)
    stepper, averages = old["stepper"], old["averages"]
    readings, running = stepper["readings"], stepper["running"]
    others, outlooks = averages["others"], averages["outlooks"]
    targets = {name: _target(each, outlooks.get(name)) for name, each in averages["targets"].items()}
    fingerprint = "timezone cadence stamp held_for target running_when conversion"
    new = {
        "tags": {name: _named(fingerprint, terms) for name, terms in old["tags"].items()},
        "alarms": old["alarms"]["active"],
        "ingest": _ingest(stepper["intake"]),
        "validity": {
            "signals": {name: _signal(held) for name, held in stepper["held"].items()},
            "running_tag": running["tag"],
            "running_cells": _cells(running["cells"]),
            "presence": _presence(stepper["intake"]["closed_time"]),
        },
        "steps": {
            "length": stepper["step"],
            "means": _cells(stepper["table"]),
            "occupied": stepper["occupied"],
            "readings": {name: _readings(each) for name, each in readings.items()},
            "estimates": {name: each["estimates"]["blocks"] for name, each in readings.items()},
        },
        "model": old["sensor"] and _model(old["sensor"], *old["model"]),
        "inputs": _inputs(old["sensor"]["inputs"]["flawed"] if old["sensor"] else {}),
        "averages": averages | others | {"cells": _cells(others["cells"]), "targets": targets},
        "hurst": {name: each | old["regimes"][name] for name, each in old["hurst"].items()},
    }
    return encode(new)


def learned_v1_to_v2(learned: bytes) -> bytes:
    """Of a bundle."""
    old = decode(learned, dict)
    return encode({role: {name: _correction(each) for name, each in old[role].items()} for role in old})


def _named(names: str, values: list[Any]) -> Old:
    return dict(zip(names.split(), values, strict=True))


def _renamed(old: Old, **names: str) -> Old:
    """Names that format 2 does not have are ignored when it is read."""
    return old | {new: old[former] for new, former in names.items()}


def _cells(old: Old) -> Old:
    blocks = old["blocks"].items()
    return {row: block if isinstance(block, bytes) else _named("sums counts", block) for row, block in blocks}


def _signal(old: Old) -> Old:
    return old | {"older": dict(old["older"])}


def _presence(closed_time: int) -> Old:
    """Format 1 did not keep its silences."""
    return {} if closed_time == NEVER else {"first": [closed_time - 4 * DAY], "last": [closed_time]}


def _ingest(old: Old) -> Old:
    blocks = [_named("lowest highest runs", block) for block in old["seen"]["blocks"]]
    return old | {
        "watermark": old["clock"] | {"reached": dict(old["clock"]["timers"])},
        "deduplication": old["seen"] | {"blocks": blocks},
        "waiting": [_named("column time value", part) for part in old["waiting"]],
    }


def _readings(old: Old) -> Old:
    new = {
        key: old[key] | old[key]["doubt"] | {"fault": _FAULTS.get(old[key]["fault"])}
        for key in ("live", "late")
    }
    return new | {
        "believed": old["believed"]["blocks"],
        "judged": old["judged"]["blocks"],
        "open": {step: _named("total count first last", part) for step, part in old["open"].items()},
        "baseline": _renamed(old["habits"], readings="memory"),
        "last_good": old["last_good"],
    }


def _model(old: Old, bundle_id: str, horizon: int) -> Old:
    trackers, rhythms = old["forecasting"]["trackers"], old["forecasting"]["rhythms"]
    return {
        "id": bundle_id,
        "horizon": horizon,
        "learned": {
            "estimator": {name: _correction(each) for name, each in old["estimation"]["trackers"].items()},
            "forecaster": {
                name: _correction(trackers[name] | {"rhythm": rhythms[name]}) for name in trackers
            },
        },
        "first_step": old["first_step"],
        "supervision": {
            name: each
            | {
                "half_widths": each["half_widths"]["blocks"],
                "recent": [_named("step value", pair) for pair in each["recent"]],
            }
            for name, each in old["targets"].items()
        },
        "newest_reading": {name: each["newest_reading"] for name, each in old["wording"].items()},
    }


def _inputs(runs: Old) -> Old:
    return {
        "flaws": {tag: _named("outside_from outside_at", run) for tag, run in runs.items()},
        "delays": {f"input/{tag}": {"seen": last} for tag, (_, last) in runs.items()},
    }


def _correction(old: Old) -> Old:
    """What was issued is left behind, as it was of other members. Its readings count, but teach nothing."""
    bank = _renamed(old["correction"], usual_innovation="surprise", labels="lessons")
    estimating = bank["slopes"].shape[1] > 1
    bank = _bank(bank, [0, 3, 4, 7], 48) if estimating else _bank(bank, [0, 3, 4], 0)
    # Format 1 had only the sums of the errors, which faded by 0.997 with each label.
    sums, count = bank["loss"] + 0.5, (1 - 0.997 ** bank["labels"]) / 0.003 + 1
    factor = old["intervals"]["half_width"] / (2 * sums.min(axis=-1) / count)
    return {
        "bank": bank,
        "losses": {"sums": sums, "counts": np.full((len(sums), 1, 1), count)},
        "intervals": {"factor": factor, "labels": old["intervals"]["lessons"]},
        "autoregression": _renamed(old["echo"], residuals="recent"),
        "seasonal": old.get("rhythm", {}),
        "newest_label": old.get("last_lesson", NEVER),  # a bundle has none
    }


def _bank(old: Old, filters: list[int], features: int) -> Old:
    """Some of the filters stay, and get more features, of which nothing is known."""
    more, size = (0, features), old["slopes"].shape[-1]
    covariance = np.pad(old["covariance"][:, filters], [(0, 0), (0, 0), more, more])
    covariance[..., size:, size:] = 0.1 * np.eye(features)
    return old | {
        "slopes": np.pad(old["slopes"][:, :, [*filters, -1]], [(0, 0)] * 3 + [more]),
        "covariance": covariance,
        "usual_innovation": old["usual_innovation"][:, filters],
        "below_ceiling": np.ones(covariance.shape[:3], bool),
        "loss": old["loss"][..., [*filters, -1]],
    }


def _target(old: Old, outlooks: Old | None) -> Old:
    faults = [_named("first last kind high", fault) for fault in old["slots"]["faults"]]
    new = {
        "cells": _cells(old["slots"]["cells"]),
        "faults": [fault | {"kind": _FAULTS[fault["kind"]]} for fault in faults],
        "periods": {
            length: ledger | {"results": {start: _result(each) for start, each in ledger["results"].items()}}
            for length, ledger in old["ledgers"].items()
        },
    }
    if outlooks:
        new["limits"] = {length: _limit(watch) for length, watch in outlooks["watches"].items()}
        new["newest"] = _signal(outlooks["newest"])
    return new


def _result(old: list[Any]) -> Old:
    new = _named("value coverage filled estimated_share reason high_fault", old)
    return new | {"off": new["reason"] == "the unit was off"}


def _limit(old: Old) -> Old:
    learned = old["hindsight"]
    halfway = _named("halfway halfway_spread", learned["halfway"])
    return _renamed(old, at_risk="uneasy") | {"calibration": learned | halfway}
