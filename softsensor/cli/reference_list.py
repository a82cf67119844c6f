"""What `softsensor reference` prints."""

import shlex
from collections.abc import Iterator

import numpy as np

from softsensor.cli.mark import print_revised
from softsensor.config.settings import Settings
from softsensor.domain.durations import format_time
from softsensor.domain.references import COVERAGE_FACTOR, Factor, Reference, in_force
from softsensor.engine.values import NEVER
from softsensor.evaluation.factors import newest_test
from softsensor.service.commands import Answer
from softsensor.service.units.marks import read_references
from softsensor.service.units.references import Change, Decision, Entry, Results, identity, read_readings


def show_all(entries: list[Entry], settings: Settings, unit: str, command: list[str]) -> None:
    if entries:
        _show(entries, entries, settings, unit, command, signatures=True)
    else:
        print("There are no results or factors.")


def show_outcome(change: Change, answer: Answer, settings: Settings, command: list[str]) -> None:
    entries = read_references(settings.state_dir, change.unit)
    if isinstance(change, Results):
        given = set(map(identity, change.results))
        shown: list[Entry] = [own for own in entries if isinstance(own, Reference) and identity(own) in given]
        new = sum(own.made == change.results[0].made for own in shown)
        print(f"{new} new result(s){f', and {len(shown) - new} given before' * (new < len(shown))}.")
    elif isinstance(change, Decision):
        shown = [own for own in entries if own.id in change.ids]
    else:
        shown = [own for own in entries if own.made == change.made]
    _show(shown, entries, settings, change.unit, command, signatures=False)
    print_revised(answer, min(own.start for own in shown))


def _show(
    shown: list[Entry],
    entries: list[Entry],
    settings: Settings,
    unit: str,
    command: list[str],
    signatures: bool,
) -> None:
    readings, targets = read_readings(settings.state_dir, unit), settings.units[unit].targets
    analyser = {number: mean for own in readings.values() for number, mean in own.compared.items()}
    for entry in shown:
        print(entry.id, entry.target, *_described(entry, analyser), sep="  ")
        for line in _signatures(entry) if signatures else ():
            print("    " + line)
    if any(isinstance(own, Reference) and own.held for own in shown):
        print("A held result is not used until you give --confirm ID. To reject it, give --withdraw ID.")
    for name, target in targets.items():
        results = [
            own for own in shown if isinstance(own, Reference) and own.target == name and in_force(own)
        ]
        if results and target.analyser and name in readings and readings[name].live.step == NEVER:
            print(f"No reading of {name} has come. If it has no analyser, set its analyser = false.")
        if not (target.analyser and (test := newest_test(results, analyser))):
            continue
        standing = [own for own in entries if own.target == name and in_force(own)]
        applied = float(target.target_spec(name).knowing(standing).factor(np.array([test.start]))[0])
        spread = "" if test.half_width is None else f" ± {test.half_width:.3f}"
        found = f"{name}: {test.runs} run(s) give the analyser a factor of {test.factor:.3f}{spread}"
        if not test.differs_from(applied):
            print(f"{found}, so it agrees{f' under its factor of {applied:g}' * (applied != 1)}.")
            continue
        how = "--factor", f"{test.factor:.3f}", "--target", name, "--from", format_time(test.start)
        print(f"{found}, and {'none' if applied == 1 else f'{applied:g}'} is applied. To apply it:")
        print("    " + shlex.join([*command, *how, "--reason", "stack test"]))


def _described(entry: Entry, analyser: dict[int, float]) -> Iterator[str]:
    if isinstance(entry, Factor):
        yield f"factor {entry.value:g} from {format_time(entry.start)}"
    else:
        yield f"{entry.value:g}" + f" ± {COVERAGE_FACTOR * entry.uncertainty:.3g}" * bool(entry.uncertainty)
        yield " to ".join(map(format_time, sorted({entry.start, entry.end})))
        if entry.held:
            yield f"HELD: {entry.doubt}"
        elif entry.id in analyser and not entry.undone:
            yield f"the analyser read {analyser[entry.id]:.4g}"
    if entry.undone:
        yield "withdrawn"


def _signatures(entry: Entry) -> Iterator[str]:
    confirmed = entry.confirmed if isinstance(entry, Reference) else None
    for done, own in (("given", entry.made), ("confirmed", confirmed), ("withdrawn", entry.undone)):
        if own:
            yield f"{done} by {own.who} at {format_time(own.time // 1000 * 1000)}" + f": {own.reason}" * bool(
                own.reason
            )
