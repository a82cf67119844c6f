"""What an audit comes to. The corrected estimates decide, as they are the ones that are published."""

from collections.abc import Iterator

from softsensor.evaluation.agreement import accuracy_texts, correlated, correlation_text
from softsensor.evaluation.audit import TargetAudit
from softsensor.evaluation.page import Verdict

RUNS_A_LEVEL, LEVELS = 9, 3  # of a full PS-16 test
ACCURACY, PRECISION, CORRELATION = "relative accuracy", "F-test", "correlation"

Outcome = bool | str | None  # None leaves a pass open, and a text says why a test does not apply


def outcomes(result: TargetAudit, kind: str) -> dict[str, Outcome]:
    """Of the tests that must be passed. A level that is too small to judge leaves a pass open."""
    levels, count = result.levels[kind].values(), result.runs["level"].nunique()
    unjudged: list[bool | None] = [None] * (count - len(levels))
    precise = [one.precise for one in levels if not one.waived] + unjudged
    correlation = correlated(result.correlations[kind]) if count > 1 else "one level only"
    return {
        ACCURACY: _all([*(one.accurate for one in levels), *unjudged]),
        PRECISION: _all(precise) if precise else "waived",
        CORRELATION: correlation if precise else "waived",
    }


def bias(result: TargetAudit, kind: str) -> str | None:
    """A bias is no failure: it calls for a factor."""
    one = result.levels[kind].get(result.mid_level)
    if one is None or one.bias_factor is None:
        return None
    return "waived" if one.waived else "none" if one.unbiased else f"factor {one.bias_factor:.3f}"


def verdict(results: list[TargetAudit]) -> Verdict:
    decided = {own.label: outcomes(own, "corrected") for own in results}
    findings = [
        f"{own.label}: {text}" for source in (_failures, _cautions) for own in results for text in source(own)
    ]
    if failed := [label for label, tests in decided.items() if False in tests.values()]:
        return Verdict(
            f"FAIL: the estimates of {', '.join(failed)} do not agree with the runs.", "bad", findings
        )
    if any(own.paired["trained_on"].any() for own in results):
        return Verdict("No verdict: the model was trained on the time of these runs.", "warn", findings)
    if any(None in tests.values() for tests in decided.values()):
        return Verdict("No verdict: these runs are too few or too alike for every test.", "warn", findings)
    reserves = [
        f"with a bias {found} for {own.label}"
        for own in results
        if (found := bias(own, "corrected") or "").startswith("factor")
    ]
    reserves += ["on fewer runs than a full test"] * (not all(map(_is_full, results)))
    text = ", ".join(["Pass: the estimates agree with the runs", *reserves])
    return Verdict(f"{text}.", "warn" if reserves else "good", findings)


def _all(verdicts: list[bool | None]) -> bool | None:
    return False if False in verdicts else None if None in verdicts else True


def _is_full(result: TargetAudit) -> bool:
    return (result.paired["level"].value_counts() >= RUNS_A_LEVEL).sum() >= LEVELS


def _failures(result: TargetAudit) -> Iterator[str]:
    for level, one in result.levels["corrected"].items():
        if not one.accurate:
            found, allowed = accuracy_texts(one)
            yield f"the accuracy fails at the level {level!r}: {found}, where {allowed} is allowed."
        if one.precise is False and not one.waived:
            yield f"the F-test fails at the level {level!r}: the estimates vary more than the references."
    if outcomes(result, "corrected")[CORRELATION] is False:
        yield f"the correlation is {correlation_text(result.correlations['corrected'])}, and must reach 0.8."
    if trained := result.paired["trained_on"].sum():
        yield (
            f"{trained} of {len(result.paired)} runs lie before the end of the model's training, which "
            "flatters it. Train with an earlier --until, or audit later runs."
        )


def _cautions(result: TargetAudit) -> Iterator[str]:
    if result.uom != result.configured_uom:
        yield (
            f"the records are in {result.uom}, and the runs were taken to be so too. The configuration has "
            f"{result.configured_uom or 'no uom'}, so its limits and range were left aside."
        )
    if failed := [test for test, outcome in outcomes(result, "uncorrected").items() if outcome is False]:
        yield f"without the analyser's correction, the network would fail: {', '.join(failed)}."
    if left_out := len(result.runs) - len(result.paired):
        yield f"{left_out} of {len(result.runs)} runs are left out, as estimates cover under 75 % of each."
    if len(sheets := result.runs["sheet"].unique()) > 1:
        yield f"the runs are from the sheets {', '.join(map(repr, sheets))}."
    if not _is_full(result):
        yield f"a full PS-16 test has {RUNS_A_LEVEL} runs at each of {LEVELS} load levels. This has fewer."
    counts = result.paired["level"].value_counts()
    if lone := [repr(level) for level in result.runs["level"].unique() if counts.get(level, 0) < 2]:
        yield (
            f"{len(lone)} level(s), such as {lone[0]}, have under two runs with estimates, so no test passes "
            "at every level. Give the runs of one level the same name for it."
        )
    mid = result.levels["corrected"].get(result.mid_level)
    if mid and abs(mid.difference) > mid.confidence and not mid.waived:
        yield (
            "the corrected estimates are biased, and they follow the analyser. Give this file to "
            "`softsensor reference`: it finds the analyser's factor, and applies it on request."
        )
    if result.criteria.per_ppm is None and not result.criteria.diluent:
        yield "PS-16 is milder below 100 ppm, but the level in ppm is unknown. Set the target's uom."
