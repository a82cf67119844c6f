"""Each control's effect on each gas, and how far the history proves it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from softsensor.advice.instrumental import Fit, fit_response
from softsensor.advice.questions import Question, pose
from softsensor.advice.study import Study
from softsensor.advice.verdicts import Finding, judge
from softsensor.domain.durations import SECOND
from softsensor.domain.responses import Response, Responses
from softsensor.domain.samples import Floats


def find_responses(study: Study) -> list[Finding]:
    by_gas = {target: _of_gas(study, target) for target in study.unit.targets}
    return [found[control] for control in study.unit.controls for found in by_gas.values()]


def as_stored(name: str, study: Study, findings: Sequence[Finding]) -> Responses:
    unit, spec = study.unit, study.unit.spec()
    covered = {control: values for control in unit.controls if (values := study.covered(control))}
    uoms = {tag: spec.tag(tag).uom for tag in (*unit.controls, *unit.targets)}
    delays = {gas: target.delay / SECOND for gas, target in unit.targets.items()}
    loads = study.covered(unit.load) if unit.load else None
    return Responses(name, tuple(each.response for each in findings), covered, uoms, delays, unit.load, loads)


def _of_gas(study: Study, target: str) -> dict[str, Finding]:
    gas, posed = study.gases[target], {name: pose(study, name, target) for name in study.unit.controls}
    found = {name: Finding(each) for name, each in posed.items() if isinstance(each, Response)}
    questions = {name: each for name, each in posed.items() if isinstance(each, Question)}
    fits = {name: _fit(study, question, gas) for name, question in questions.items()}
    found |= {name: judge(study, questions[name], target, fit) for name, fit in fits.items()}
    measured = {name: fit for name, fit in fits.items() if fit and found[name].response.verdict == "measured"}
    in_loops = {name: fit for name, fit in measured.items() if study.unit.controls[name].moved_by != name}
    for name, question in questions.items():
        # A loop that answers a move hides its effect. What that loop is measured to do is taken out.
        alone, loops = gas, {other: fit for other, fit in in_loops.items() if other != name}
        if loops and (before := fits[name]):
            alone = gas - sum(fit.effect_of(study.tags[other]) for other, fit in loops.items())
            if fit := _fit(study, question, alone):
                doubt = np.mean([each.draws[::-1, -1] / each.gain - 1 for each in loops.values()], axis=0)
                fit = replace(fit, draws=fit.draws + np.outer(doubt, fit.course - before.course))
            reacting = [each for each in question.reacting if each not in loops]
            found[name] = judge(study, replace(question, reacting=reacting), target, fit)
        found[name] = _despite_companions(study, question, alone, found[name])
    return found


def _despite_companions(study: Study, question: Question, gas: Floats, found: Finding) -> Finding:
    """They may be effects of the moves or rival causes, so the sign must hold either way."""
    control, target, sign = question.control, found.response.target, found.response.sign
    if not (sign and question.companions):
        return found
    rivals = [study.tags[name] for name in question.companions]
    fit = _fit(study, replace(question, disturbances=[*question.disturbances, *rivals]), gas)
    if judge(study, replace(question, reacting=[]), target, fit).response.sign != -sign:
        return found
    names = ", ".join(map(study.unit.label, question.companions))
    reason = (
        f"Its moves come together with changes of {names}, and the sign depends on which is the cause. "
        "List under controls what is set apart from it."
    )
    return Finding(Response(control, target, "unknown", reason))


def _fit(study: Study, question: Question, gas: Floats) -> Fit | None:
    control = study.tags[question.control]
    return fit_response(gas, control, question.moves, question.disturbances, study.reach, question.first_lag)
