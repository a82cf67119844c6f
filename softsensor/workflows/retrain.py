"""From the daemon's own history to a candidate, its comparison, and its promotion."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from softsensor.bundle.folder import Bundle, load_bundle
from softsensor.bundle.packing import pack_bundle
from softsensor.domain.errors import UserError
from softsensor.domain.marks import Signature
from softsensor.evaluation.comparison import Compared, compare_models, fitting, held_out_from
from softsensor.evaluation.comparison_report import verdict_in_words, write_comparison
from softsensor.service.models.readiness import collected, why_due
from softsensor.service.units.alarms import read_alarms
from softsensor.workflows.models import UnitModels

BUNDLE, PAGE = "bundle", "comparison.html"
OnEpoch = Callable[[str, int, float], None]


@dataclass(frozen=True)
class Retrained:
    bundle: Bundle
    compared: Compared
    promoted: bool


def due(models: UnitModels, made: Signature) -> str:
    """Why a retraining is due, if it is."""
    models.order("sync", made)
    register, status = models.register(), models.status()
    if register.serving is None:
        have, needed = collected(status, models.unit)
        return "enough history for a first model" if have >= needed else ""
    alarms, _ = read_alarms(models.settings.state_dir, [models.name])[models.name]
    return why_due(register, models.unit, status.newest_step or 0, alarms)


def retrain(models: UnitModels, folder: Path, made: Signature, on_epoch: OnEpoch) -> Retrained:
    """The caller holds `training_lock`. The bundle and the page are left in `folder`."""
    with suppress(UserError):  # settings that the incumbent contradicts; the end says so, with the way out
        models.order("begin", made)
    try:
        bundle, compared = _candidate(models, folder, on_epoch)
    except BaseException as error:
        have, needed = collected(models.status(), models.unit)
        told = isinstance(error, Exception) and (models.register().serving or have >= needed)
        why = str(error) if isinstance(error, UserError) else f"{error!r:.300}."
        with suppress(UserError):
            models.order("end", made, trouble=f"A retraining failed: {why}" if told else "")
        raise
    comparison, first = compared.comparison, models.register().serving is None
    sound = first or comparison.verdict in ("better", "alike")
    trouble = "" if sound else f"A candidate was not promoted. {verdict_in_words(comparison, models.unit)}"
    try:
        models.order("end", made, files=pack_bundle(bundle), comparison=comparison, trouble=trouble)
    except UserError as error:
        with suppress(UserError):
            models.order("end", made)
        raise UserError(
            f"The new model does not fit what the daemon runs. Copy {bundle.path} to the unit's `bundle`, "
            f"and reload. The daemon said: {error}"
        ) from None
    # A few weeks cannot tell near equals apart, and the newer one knows the plant as it is now.
    promoted = first or (sound and models.unit.retraining.promote)
    if promoted:
        models.order("promote", made, id=bundle.manifest.id)
    return Retrained(bundle, compared, promoted)


def _candidate(models: UnitModels, folder: Path, on_epoch: OnEpoch) -> tuple[Bundle, Compared]:
    from softsensor.workflows.train import train  # here, so that a run with nothing due needs no torch

    unit, history = models.unit, models.history()
    incumbent, until = fitting(unit, models.bundle(models.register().serving)), held_out_from(unit, history)
    train(unit, history, folder / BUNDLE, until, on_epoch, or_later=True, incumbent=incumbent)
    bundle = load_bundle(folder / BUNDLE)
    compared = compare_models(unit, history, incumbent, bundle)
    write_comparison(folder / PAGE, models.name, compared, unit)
    return bundle, compared
