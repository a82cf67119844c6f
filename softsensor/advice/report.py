"""What `advise` has found, as tables and plots."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from softsensor.advice.modes import CLEANEST, FEWEST_HOURS, Mode
from softsensor.advice.step_test import MOVES, StepTest
from softsensor.advice.study import Study
from softsensor.advice.verdicts import Finding
from softsensor.domain.durations import HOUR, MINUTE, SECOND, format_duration
from softsensor.domain.responses import Response
from softsensor.evaluation.page import Block, Heading, Notice
from softsensor.evaluation.plots import Plot, banded
from softsensor.evaluation.tables import ABSENT, Cell, Table, cell_text, percent

_HOW_TO_TEST = (
    "Test one control at a time, in steady running, at times fixed beforehand. If a loop moves it, step that "
    "loop's set-point or a bias instead, and expect less precision. Log what you step, name it as moved_by, "
    "and run advise again: with the test's time as --from and --until, if a loop was in manual for it. The "
    "plan does not know your limits, so stop if one is at risk."
)
_WARNINGS = {
    "does not hold": "The map does not hold on the later hours",
    "against a response": "Do not copy the cleanest settings, which go against a known response,",
}


class Report:
    def __init__(self, study: Study) -> None:
        self._study, self._unit, self._spec = study, study.unit, study.unit.spec()

    def subtitle(self) -> str:
        zone, times = ZoneInfo(self._unit.timezone), self._study.time[[0, -1]] / SECOND
        first, last = (f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M}" for time in times)
        hours = self._study.running.sum() * self._unit.step / HOUR
        return f"{hours:,.0f} running hours from {first} to {last} {self._unit.timezone}"

    def blocks(
        self, findings: Sequence[Finding], tests: Sequence[StepTest], target: str, modes: Sequence[Mode]
    ) -> Iterator[Block]:
        responses = [finding.response for finding in findings]
        yield from map(Notice, self._study.doubts)
        yield from (Heading("What each control does"), self.responses(responses))
        plots = [self._plot(finding) for finding in findings if finding.band]
        yield from (plots[first : first + 2] for first in range(0, len(plots), 2))
        if tests:
            yield from (Heading("Step tests"), self.tests(tests))
        yield Heading("Mode map")
        yield from map(Notice, self.cautions(target, modes, responses))
        if modes:
            yield self._modes(target, modes, responses)

    def responses(self, responses: Sequence[Response], briefly: bool = False) -> Table:
        label = self._unit.label
        rows = [
            [label(each.control), label(each.target), each.verdict, self._effect(each)]
            + ([] if briefly else [each.reason, _time(each.dead_time), _time(each.settling_time)])
            for each in responses
        ]
        columns = [
            "control",
            "gas",
            "verdict",
            "effect",
            *(() if briefly else ("why", "dead time", "settles in")),
        ]
        note = (
            "The settled change at the usual load, with its 95 % interval, while the other controls are held."
        )
        return Table("Responses", columns, rows, note, words=5)

    def tests(self, tests: Sequence[StepTest]) -> Table:
        rows: list[list[Cell]] = [
            [
                self._unit.label(test.control),
                f"{MOVES} moves between {test.low:g} and {self._amount(f'{test.high:g}', test.control)}",
                f"each held {_time(test.hold / SECOND)}, {_time(MOVES * test.hold / SECOND)} in all",
                "; ".join(
                    f"{self._unit.label(gas)} "
                    + (f"±{cell_text(width)} {self._per(test.control, gas)}" if width else "cannot be told")
                    for gas, width in test.precision.items()
                ),
            ]
            for test in tests
        ]
        columns = ["control", "moves", "length", "precision to expect (95 %)"]
        return Table("To measure the rest", columns, rows, _HOW_TO_TEST, words=4)

    def cautions(self, target: str, modes: Sequence[Mode], responses: Sequence[Response]) -> Iterator[str]:
        if not any(mode.usual for mode in modes):
            yield f"There is no mode map: a band of load needs {FEWEST_HOURS} steady hours."
        for check, warning in _WARNINGS.items():
            if bands := [_band(mode) for mode in modes if mode.check == check]:
                yield f"{warning} at these loads: {', '.join(bands)}."
        if any(mode.check == "holds" for mode in modes) and (unknown := _unknown(target, responses)):
            yield (
                f"What {', '.join(map(self._unit.label, unknown))} can do to {self._unit.label(target)} is "
                "unknown, so test before you copy the map: something else may have made its hours clean."
            )

    def _modes(self, target: str, modes: Sequence[Mode], responses: Sequence[Response]) -> Table:
        unit, gas = self._unit, self._unit.label(target)
        unknown = _unknown(target, responses)

        def pair(mode: Mode, name: str) -> str:
            both = (
                f"{cell_text(mode.usual[name])} → {cell_text(mode.cleanest[name])}" if mode.usual else ABSENT
            )
            return both + " !" * (name in mode.against)

        def title(name: str) -> str:
            return (
                self._titled(name)
                + ", from its loop" * (name in self._study.in_loops)
                + " ?" * (name in unknown)
            )

        rows: list[list[Cell]] = [
            [title(name), *(pair(mode, name) for mode in modes)]
            for name in dict.fromkeys([*self._study.settings, target, *unit.targets])
        ]
        rows += [
            ["steady hours", *(f"{mode.hours:,} → {mode.cleanest_hours:,}" for mode in modes)],
            ["later hours at such settings", *(mode.later_hours for mode in modes)],
            [f"{gas} in those, against the others", *(mode.later_change for mode in modes)],
            ["check", *(mode.check for mode in modes)],
        ]
        note = (
            f"Usual → in the {percent(CLEANEST, 0)} of hours with the least {gas}, at the same load. Made "
            "from the first two thirds of the steady hours, and checked on the rest. It shows association, "
            "not cause: a loop doses less because an hour is clean. ? marks a control whose effect is "
            f"unknown, and ! a setting that is known to raise {gas}."
        )
        columns = [self._titled(unit.load) if unit.load else "", *map(_band, modes)]
        return Table(f"Usual settings, and those of the hours with the least {gas}", columns, rows, note)

    def _plot(self, finding: Finding) -> Plot:
        response, label = finding.response, self._unit.label
        assert finding.band and response.gain
        seconds, shares = np.transpose(response.course)
        name, length = ("seconds", 1) if seconds[-1] < 300 else ("minutes", 60)
        by_load = ", ".join(f"{cell_text(gain)} at {cell_text(load)}" for load, gain in response.by_load)
        return banded(
            f"{label(response.target)} after a step up in {label(response.control)}",
            seconds / length,
            ("response", shares * response.gain),
            ("95 % interval", *finding.band),
            x_title=f"{name} after the step",
            y_title=self._per(response.control, response.target),
            note=by_load and f"Gain by {label(str(self._unit.load))}: {by_load}.",
        )

    def _effect(self, response: Response) -> str:
        if response.verdict != "measured":
            return {0: ABSENT, 1: "raises it", -1: "lowers it"}[response.sign]
        gain, lower, upper = map(cell_text, response.gains(None))
        return f"{gain} ({lower} to {upper}) {self._per(response.control, response.target)}"

    def _per(self, control: str, gas: str) -> str:
        return f"{self._spec.tag(gas).uom or ''} per {self._spec.tag(control).uom or 'unit'}".strip()

    def _amount(self, number: str, name: str) -> str:
        return f"{number} {self._spec.tag(name).uom or ''}".strip()

    def _titled(self, name: str) -> str:
        uom = self._spec.tag(name).uom
        return self._unit.label(name) + (f" ({uom})" if uom else "")


def _unknown(target: str, responses: Sequence[Response]) -> list[str]:
    return [each.control for each in responses if each.target == target and not each.sign]


def _band(mode: Mode) -> str:
    return "{:g} to {:g}".format(*mode.band) if mode.band else "all"


def _time(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    length = round(seconds * SECOND)
    return format_duration(length if length < 5 * MINUTE else round(length / MINUTE) * MINUTE)
