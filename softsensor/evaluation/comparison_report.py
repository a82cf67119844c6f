"""A comparison of two models in words, as a table and as a page."""

from collections.abc import Iterator
from pathlib import Path

from softsensor.config.unit import UnitSettings
from softsensor.domain.comparisons import Comparison, Score
from softsensor.domain.durations import format_duration, to_datetime
from softsensor.evaluation import plots
from softsensor.evaluation.comparison import Compared
from softsensor.evaluation.differences import FEWEST_READINGS
from softsensor.evaluation.page import Block, Heading, Verdict, write_page
from softsensor.evaluation.summary import local, titled
from softsensor.evaluation.tables import ABSENT, Cell, Table, cell_text, percent

_WHERE = {
    "estimate": "estimates",
    "outage": "outages",
    "forecast": "forecasts",
    "network": "without the correction",
    "coverage": "intervals",
}


def verdict_in_words(comparison: Comparison, unit: UnitSettings) -> str:
    if comparison.incumbent_id is None:
        return "There is no model to compare it with."
    if comparison.verdict == "unknown":
        return f"It cannot be judged: fewer than {FEWEST_READINGS} valid readings are new to both models."
    if comparison.verdict == "alike":
        return f"It is not clearly better or worse: its errors are {comparison.ratio:.2f} of the incumbent's."
    parts = []
    for verdict in ("worse", "better"):
        found = (score for score in comparison.scores if score.verdict == verdict)
        if places := [f"{unit.label(own.target)} {_WHERE[own.measure]} ({_change(own)})" for own in found]:
            parts.append(f"{verdict} in {', '.join(places)}")
    return f"It is {', though '.join(parts)}."


def score_table(compared: Compared, unit: UnitSettings) -> Table:
    comparison = compared.comparison
    names = {
        "estimate": "estimate",
        "outage": f"outages of {format_duration(compared.outage)}",
        "forecast": f"forecast, {format_duration(unit.horizon * unit.step)}",
        "network": "network alone",
        "coverage": "in the 90 % interval",
    }
    rows: list[list[Cell]] = []
    for own in comparison.scores:
        show = percent if own.measure == "coverage" else cell_text
        rows.append([f"{unit.label(own.target)} {names[own.measure]}", own.readings])
        rows[-1] += [show(own.incumbent), show(own.candidate)]
        rows[-1] += [_change(own), own.verdict] if comparison.incumbent_id else [ABSENT, ABSENT]
    start, until = (local(to_datetime(time), unit.timezone) for time in (comparison.start, comparison.until))
    return Table(
        f"Mean absolute errors from {start} to {until} ({unit.timezone})",
        ["", "readings", "incumbent", "candidate", "change", ""],
        rows,
        "No model here was trained on these rows. ± is a 95 % interval that allows for runs of errors.",
    )


def write_comparison(path: Path, name: str, compared: Compared, unit: UnitSettings) -> None:
    comparison = compared.comparison
    subtitle = f"candidate {comparison.candidate_id}, incumbent {comparison.incumbent_id or 'none'}"
    better, worse = (comparison.verdict == word for word in ("better", "worse"))
    verdict = Verdict(verdict_in_words(comparison, unit), "good" if better else "bad" if worse else "warn")
    blocks = [verdict, score_table(compared, unit), *_plots(compared, unit)]
    write_page(path, f"{name}: a candidate model", subtitle, blocks)


def _change(score: Score) -> str:
    if score.incumbent is None or score.candidate is None or score.margin is None:
        return "numbers missing" if score.verdict == "worse" else ABSENT
    whole, word = (1, "points") if score.measure == "coverage" else (score.incumbent or 1, "%")
    return (
        f"{100 * (score.candidate - score.incumbent) / whole:+.0f} ± {100 * score.margin / whole:.0f} {word}"
    )


def _plots(compared: Compared, unit: UnitSettings) -> Iterator[Block]:
    titles = {"estimate": "With the analyser", "outage": "With the analyser hidden", "forecast": "Forecast"}
    for name, new in compared.candidate.items():
        tables = {"candidate": new}
        if name in compared.incumbent:
            tables["incumbent"] = compared.incumbent[name].reindex(new.index)
        yield Heading(titled(unit.label(name), unit.spec().tag(name).uom))
        for column, title in titles.items() if len(new) else ():
            series = {role: table[column].to_numpy(float) for role, table in tables.items()}
            series = {"reading": new["measured"].to_numpy(float)} | series
            yield plots.over_time(title, new.index.to_numpy(), series, timezone=unit.timezone)
