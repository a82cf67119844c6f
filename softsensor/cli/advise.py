from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from softsensor.cli.mark import marked_unit
from softsensor.cli.options import Config, From, OneUnit, Until, account, time_option
from softsensor.cli.outputs import check_outputs, named_files
from softsensor.cli.reading import report, unit_history
from softsensor.domain.errors import UserError, did_you_mean

if TYPE_CHECKING:
    from softsensor.config.settings import Settings
    from softsensor.config.unit import UnitSettings
    from softsensor.history import History


def advise(
    config: Config,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for advice.html and its tables.")],
    history: Annotated[
        list[Path] | None,
        Argument(
            metavar="[HISTORY...]", help="History files, joined on time. Default: what the daemon has kept."
        ),
    ] = None,
    target: Annotated[
        str | None, Option(metavar="NAME", help="The gas that makes an hour clean. Default: the first.")
    ] = None,
    start: From = None,
    until: Until = None,
    unit_name: OneUnit = None,
) -> None:
    """Find what each control does to each gas, plan step tests for the rest, and map the cleanest settings.

    Example: softsensor advise plant.toml history.csv --out advice
    """
    from softsensor.advice import files
    from softsensor.advice.modes import map_modes
    from softsensor.advice.reading import read_study
    from softsensor.advice.report import Report
    from softsensor.advice.responses import as_stored, find_responses
    from softsensor.advice.step_test import plan_tests
    from softsensor.bundle.responses import save_responses
    from softsensor.config.settings import load_settings
    from softsensor.evaluation.page import write_page

    settings = load_settings(config)
    name, unit = marked_unit(settings, unit_name)
    if not unit.controls:
        raise UserError(
            f"The unit {name!r} has no controls. For each tag that people can change, add a table such as "
            f"[units.{name}.controls.urea] with range = [0, 600] and max_move = 50."
        )
    target = next(iter(unit.targets)) if target is None else target
    if target not in unit.targets:
        hint = did_you_mean(target, unit.targets) or f" The targets are {', '.join(unit.targets)}."
        raise UserError(f"--target: the unit has no target {target!r}.{hint}")
    span = time_option("--from", start, unit.timezone), time_option("--until", until, unit.timezone)
    outputs = [out / file for file in (files.PAGE, files.MODES, files.TABLE, files.STORED)]
    check_outputs(outputs, [*(history or ()), *named_files(config, settings)])
    rows = unit_history(settings, name, history) if history else _kept_history(settings, name, unit)
    study = read_study(unit, rows, *span)
    out.mkdir(parents=True, exist_ok=True)  # a wrong path should fail before the work, not after it

    findings, page = find_responses(study), Report(study)
    stored = as_stored(name, study, findings)
    tests, modes = plan_tests(study, stored.responses), map_modes(study, target, stored.responses)
    write_page(
        out / files.PAGE,
        f"Advice for {name}",
        page.subtitle(),
        page.blocks(findings, tests, target, modes),
    )
    files.write_responses(out / files.TABLE, stored.responses)
    files.write_modes(out / files.MODES, study, target, modes)
    save_responses(out / files.STORED, stored)

    print(f"{name}: {page.subtitle()}\n")
    page.responses(stored.responses, briefly=True).print()
    cautions = *study.doubts, *page.cautions(target, modes, stored.responses)
    print(*cautions, f"Reasons, step tests and the mode map: {out / files.PAGE}", sep="\n")
    if not unit.responses and any(each.sign for each in stored.responses):
        path = (out / files.STORED).resolve().as_posix()
        print(f'For live advice and what-ifs, add responses = "{path}" to the unit.')


def _kept_history(settings: "Settings", name: str, unit: "UnitSettings") -> "History":
    from softsensor.domain.marks import Signature
    from softsensor.service import clock
    from softsensor.service.logs import configure_logging
    from softsensor.workflows.models import UnitModels

    if not (settings.state_dir / "state.db").exists():
        raise UserError(
            f"{settings.state_dir} has no history yet. Give history files, or run the daemon first."
        )
    configure_logging()
    models = UnitModels(settings, name, unit)
    with suppress(UserError, PermissionError):  # then it lacks only the time since the last checkpoint
        models.order("sync", Signature(account(), clock.now(), ""))
    return report(models.history())
