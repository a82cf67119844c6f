"""The list of a unit's models. Each name here is stored."""

from msgspec import Struct

from softsensor.bundle.manifest import Manifest
from softsensor.domain.comparisons import Comparison
from softsensor.domain.marks import Signature
from softsensor.service.storage.store import Notes

NOTE = "models/"
_MOST_TERMS = 20  # of one model
_MOST_SWAPS = 5000  # two a day, for as long as averages are kept


class Term(Struct):
    """A time in service. Its bounds are the unit's steps; None is before its first, or still open."""

    made: Signature
    since: int | None
    until: int | None = None


class Listed(Struct):
    id: str
    network: str
    trained_from: int
    trained_until: int
    added: Signature
    comparison: Comparison | None = None  # the newest
    replaced: str | None = None  # the model that a rollback returns to
    terms: list[Term] = []


class Change(Struct):
    id: str
    made: Signature
    rollback: bool = False


class Swap(Struct):
    id: str | None  # of the model that served from then on
    since: int | None


class Register(Struct):
    models: list[Listed] = []  # oldest first
    configured: str | None = None  # what the configuration's `bundle` last held
    serving: str | None = None
    candidate: str | None = None
    incoming: Change | None = None  # warms up, and then serves
    tried_at: int | None = None  # the unit's newest step when a retraining last began
    training: bool = False  # that one has not reported its end
    swaps: list[Swap] = []  # for reports, so they outlast the models

    @classmethod
    def read(cls, notes: Notes, unit: str) -> "Register":
        return notes.note(NOTE + unit, cls, cls())

    def find(self, model_id: str | None) -> Listed | None:
        return next((model for model in self.models if model.id == model_id), None)

    def add(self, manifest: Manifest, made: Signature) -> Listed:
        span = manifest.trained_from, manifest.trained_until
        if not (model := self.find(manifest.id)):
            self.models.append(model := Listed(manifest.id, manifest.network, *span, made))
        return model

    def serve(self, change: Change | None, now: int | None) -> None:
        """None leaves the unit without a model."""
        old, new = self.find(self.serving), self.find(change.id if change else None)
        self.incoming = None
        if new is old:
            return
        if old:
            old.terms[-1].until = now
        if new and change:
            new.terms = [*new.terms[1 - _MOST_TERMS :], Term(change.made, now)]
            new.replaced = new.replaced if change.rollback else self.serving
        self.serving = new.id if new else None
        self.swaps = [*self.swaps[1 - _MOST_SWAPS :], Swap(self.serving, now)]
        self.candidate = None if self.candidate == self.serving else self.candidate

    def trim(self, keep: int, in_history: set[str | None]) -> None:
        """Those that never served go first, and then the oldest. A rework needs those `in_history`."""
        serving = self.find(self.serving)
        needed = (
            self.serving,
            self.candidate,
            self.incoming and self.incoming.id,
            serving and serving.replaced,
            *in_history,
        )
        spare = sorted((own for own in self.models if own.id not in needed), key=lambda own: bool(own.terms))
        for model in spare[: max(len(self.models) - keep, 0)]:
            self.models.remove(model)
