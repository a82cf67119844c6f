"""A unit's models in lines, as a table would cut the reasons to the terminal's width."""

from collections.abc import Iterator

from softsensor.cli.terminal import printable
from softsensor.domain.durations import format_time
from softsensor.domain.marks import Signature
from softsensor.evaluation.comparison_report import verdict_in_words
from softsensor.evaluation.tables import cell_text, percent
from softsensor.service.models.readiness import collected
from softsensor.service.models.register import Listed
from softsensor.workflows.models import UnitModels


def print_models(models: UnitModels) -> None:
    register = models.register()
    if register.serving is None and not register.incoming:
        models.order("sync", Signature("", 0, ""))
        have, needed = collected(models.status(), models.unit)
        enough = (
            "That is enough: run `softsensor model retrain`." if have >= needed else f"It needs {needed:,}."
        )
        print(f"{models.name} has no model, and has collected {have:,} valid readings. {enough}")
    roles = {register.candidate: "candidate", register.serving: "serving"}
    roles |= {register.incoming.id: "warming up"} if register.incoming else {}
    for model in reversed(register.models):
        span = f"trained from {format_time(model.trained_from)} until {format_time(model.trained_until)}"
        print(models.name, model.id, roles.get(model.id, "kept"), model.network, span, sep="  ")
        for line in _details(model, models):
            print(f"    {line}")


def _details(model: Listed, models: UnitModels) -> Iterator[str]:
    yield f"added {_signed(model.added)}"
    if comparison := model.comparison:
        for target in dict.fromkeys(score.target for score in comparison.scores):
            scores = (
                f"{own.measure} {(percent if own.measure == 'coverage' else cell_text)(own.candidate)}"
                for own in comparison.scores
                if own.target == target
            )
            yield f"{models.unit.label(target)} until {format_time(comparison.until)}: {', '.join(scores)}"
        if comparison.incumbent_id:
            yield f"beside {comparison.incumbent_id}: {verdict_in_words(comparison, models.unit)}"
    for term in model.terms:
        since = "from the start" if term.since is None else f"after {format_time(term.since)}"
        until = f" until {format_time(term.until)}" if term.until else ""
        yield f"served {since}{until}, {_signed(term.made)}"


def _signed(made: Signature) -> str:
    return printable(f"by {made.who} at {format_time(made.time // 1000 * 1000)}: {made.reason}")
