"""What a backtest comes to, in words, with the bad news first."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import to_datetime
from softsensor.evaluation.agreement import Agreement, accuracy_texts, correlated, correlation_text
from softsensor.evaluation.backtest import Backtest
from softsensor.evaluation.metrics import Comparison, Metrics, TargetMetrics
from softsensor.evaluation.page import Verdict
from softsensor.evaluation.summary import change, local
from softsensor.evaluation.tables import cell_text, exact, percent

BAD, DOUBT, GOOD = range(3)
_NAMED = 5
_LEAST_COVERAGE = 0.8  # by the 90 % interval
_INPUT_TROUBLE = {
    "inputs_missing": "had too few inputs for an estimate",
    "inputs_degraded": "had an input that had failed",
    "out_of_range": "had inputs beyond their training range",
}


class Finding(NamedTuple):
    rank: int
    topic: str  # for the headline
    text: str


def verdict(result: Backtest, unit: UnitSettings) -> Verdict:
    metrics, alarms = result.metrics, result.records.frame("alarm")
    raised = alarms[alarms["active"]].astype({"name": str})
    found = list(_of_the_run(metrics, unit.timezone))
    for name, target in metrics.targets.items():
        own = [*_of_alarms(name, raised, unit.timezone), *_of_limits(target)]
        if metrics.bundle_id:
            own = [*_of_errors(target), *_of_agreement(target), *own, *_of_inputs(target, raised)]
        found += [each._replace(text=f"{unit.label(name)}: {each.text}") for each in own]
    found.sort(key=lambda each: each.rank)
    texts = [each.text for each in found]
    if topics := dict.fromkeys(each.topic for each in found if each.rank != GOOD):
        return Verdict(f"Needs attention: {', '.join(topics)}.", "warn" if found[0].rank else "bad", texts)
    return Verdict("The estimates beat the last reading, and nothing needs attention.", "good", texts)


def _of_the_run(metrics: Metrics, timezone: str) -> Iterator[Finding]:
    if metrics.trained_until is None:
        text = "Without a bundle there are no estimates or forecasts. `softsensor train` makes one."
        yield Finding(DOUBT, "no model", text)
    elif metrics.start < metrics.trained_until:
        until = local(metrics.trained_until, timezone)
        text = f"The bundle was trained on rows up to {until}, so scores before then flatter it."
        yield Finding(BAD, "scored on training rows", text)
    if rejected := sorted(metrics.rejected_cells.items(), key=lambda item: -item[1]):
        counts = _some([f"{count:,} of the tag {tag}" for tag, count in rejected])
        text = f"Cells of the history were rejected: {counts}. The command inspect lists them all."
        yield Finding(DOUBT, "rejected cells", text)
    if metrics.dropped_samples:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in metrics.dropped_samples.items())
        yield Finding(DOUBT, "dropped samples", f"Samples dropped: {counts}.")


def _of_errors(target: TargetMetrics) -> Iterator[Finding]:
    def against(one: Comparison) -> str:
        errors = f"{cell_text(one.model.mae)} against {cell_text(one.last_reading.mae)} {target.uom or ''}"
        return f"mean error {errors.rstrip()}, {change(one)}"

    def loses(one: Comparison) -> bool:
        return bool(one.model.count) and (one.model.mae or 0) >= (one.last_reading.mae or 0)

    if not target.estimate.model.count:
        text = "no step has both an estimate and a believable reading, so nothing is scored."
        yield Finding(BAD, "nothing scored", text)
        return
    topic = "no better than the last reading"
    if loses(target.estimate):
        yield Finding(
            BAD, topic, f"while the analyser works, the estimate is {topic} ({against(target.estimate)})."
        )
    else:
        yield Finding(GOOD, "", f"the estimate beats the last reading ({against(target.estimate)}).")
    if leads := [lead for lead, one in target.forecast.items() if loses(one)]:
        text = f"the forecast is {topic} at {len(leads)} of {len(target.forecast)} leads"
        last = f"at lead {leads[-1]}: {against(target.forecast[leads[-1]])}"
        yield Finding(DOUBT, "a weak forecast", f"{text} ({last}).")
    for length, one in target.analyser_hidden.items():
        if loses(one):
            text = f"with the analyser hidden for {length}, the estimate is {topic} ({against(one)})."
            yield Finding(DOUBT, "weak in outages", text)
    if (held := target.estimate.coverage) is not None and held < _LEAST_COVERAGE:
        yield Finding(
            DOUBT, "a narrow interval", f"the 90 % interval holds only {percent(held)} of the readings."
        )


def _of_agreement(target: TargetMetrics) -> Iterator[Finding]:
    def failed(one: Agreement) -> list[str]:
        tests = {
            "accuracy ({}, where {} is allowed)".format(*accuracy_texts(one)): one.accurate,
            f"bias (it reads {cell_text(one.difference)} low, of {cell_text(one.reference)})": one.unbiased,
            "variance (F-test)": one.precise,
            f"correlation ({correlation_text(one.correlation)})": correlated(one.correlation),
        }
        return [name for name, passed in tests.items() if passed is False]

    for kind, rank, subject, topic in (
        ("corrected", BAD, "the estimate", "a failed agreement test"),
        ("uncorrected", DOUBT, "without its correction, the network", "a network that needs the analyser"),
    ):
        if kind in target.agreement and (tests := failed(target.agreement[kind])):
            yield Finding(rank, topic, f"{subject} fails the agreement test, on {', '.join(tests)}.")


def _of_alarms(name: str, raised: pd.DataFrame, timezone: str) -> Iterator[Finding]:
    for alarm, rank, topic, text in (
        (
            "drift",
            BAD,
            "drift",
            "the readings have drifted from the network, so check the analyser and train again",
        ),
        (
            "analyser",
            DOUBT,
            "analyser faults",
            "the analyser was faulty or silent, and those steps are not scored",
        ),
    ):
        if len(times := raised.loc[raised["name"] == f"{alarm}/{name}", "time"]):
            first = local(to_datetime(times.iloc[0]), timezone)
            yield Finding(rank, topic, f"{text} (alarm raised {len(times):,}×, first at {first}).")


def _of_limits(target: TargetMetrics) -> Iterator[Finding]:
    for period in dict.fromkeys(own.period for own in target.exceedances):
        found = [own for own in target.exceedances if own.period == period]
        valid = [own for own in found if own.valid]
        text = f"over the {period} limit of {exact(found[0].limit)} in {len(valid):,} valid period(s)"
        if valid:
            text += f", {sum(own.warned is not None for own in valid):,} of them with a warning"
        if others := len(found) - len(valid):
            text += f", and in {others:,} that were not valid"
        yield Finding(BAD, "limits exceeded", f"{text}.")


def _of_inputs(target: TargetMetrics, raised: pd.DataFrame) -> Iterator[Finding]:
    steps, names = sum(target.statuses.values()), raised["name"].unique()
    alarms = [name for name in names if name.partition("/")[0] in ("input", "inputs", "training_range")]
    pointer = f"See the alarms {_some(alarms)}." if alarms else "No input's own alarm was raised."
    for condition, trouble in _INPUT_TROUBLE.items():
        if (share := target.conditions.get(condition, 0) / max(steps, 1)) > 0.1:
            text = f"{percent(share, 0)} of the steps {trouble} ({condition} in estimates.csv). {pointer}"
            yield Finding(DOUBT, "trouble with inputs", text)


def _some(items: list[str]) -> str:
    more = len(items) - _NAMED
    return ", ".join(items[:_NAMED]) + f" and {more} more" * (more > 0)
