"""What a unit's engine is made from, at the start, after a reload, after a failure and for a rework."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec

from softsensor.bundle.folder import Bundle, load_bundle
from softsensor.bundle.responses import with_responses
from softsensor.bundle.serving import engine_maker
from softsensor.config.unit import UnitSettings
from softsensor.domain.references import Fact
from softsensor.engine.unit import Engine
from softsensor.engine.values import NEVER
from softsensor.service import clock
from softsensor.service.storage.sealing import Damaged


class _Stored(msgspec.Struct, omit_defaults=True):
    settings: dict[str, Any]  # as in the configuration
    bundle_id: str | None
    cadences: dict[str, int]  # the bundle's
    learned: dict[str, int] = {}


def bundle_id_of(stored: bytes) -> str | None:
    return msgspec.json.decode(stored, type=_Stored).bundle_id


@dataclass(frozen=True)
class Recipe:
    settings: UnitSettings
    bundle: Bundle | None
    step_means: bool = False  # only InfluxDB takes them
    marks: Sequence[Fact] = ()  # with lab results and factors
    cadences: dict[str, int] = field(default_factory=dict)
    learned: dict[str, int] = field(default_factory=dict)  # cadences, from the live samples
    bundle_gone: bool = False
    configured: Bundle | None = None  # the one that the settings name; another may have been promoted
    stored_bundle: Callable[[str], Bundle | None] = lambda _: None  # by id

    @classmethod
    def load(cls, settings: UnitSettings, step_means: bool = False) -> "Recipe":
        settings = with_responses(settings)
        bundle = load_bundle(settings.bundle) if settings.bundle else None
        return cls(settings, None, step_means, configured=bundle).with_bundle(bundle)

    def with_bundle(self, bundle: Bundle | None) -> "Recipe":
        engine_maker(self.settings, bundle)  # refuses a bundle that contradicts the settings
        return replace(self, bundle=bundle, cadences=bundle.manifest.cadences if bundle else {})

    @property
    def bundle_id(self) -> str | None:
        return self.bundle.manifest.id if self.bundle else None

    def find(self, bundle_id: str | None) -> Bundle | None:
        loaded = {own.manifest.id: own for own in (self.configured, self.bundle) if own}
        return (loaded.get(bundle_id) or self.stored_bundle(bundle_id)) if bundle_id else None

    @cached_property
    def first_estimate(self) -> int:
        """Where training ended. An end that is still to come was only a date, and holds nothing back."""
        until = self.bundle.manifest.trained_until if self.bundle else NEVER
        return until if until <= clock.now() else NEVER

    def engine(self, state: bytes | memoryview | None, live: bool = True) -> Engine:
        settings = self.settings.with_marks(self.marks)
        step_means = self.step_means and live
        engine = engine_maker(settings, self.bundle, self.cadences, step_means, live, self.learned)()
        if state is not None:
            try:
                engine.restore(state)
            except ValueError as error:
                raise Damaged(str(error)) from None
        if self.bundle:
            engine.predict_from(self.first_estimate)
        return engine

    def stored(self) -> bytes:
        return msgspec.json.encode(
            _Stored(self.settings.written, self.bundle_id, self.cadences, self.learned)
        )

    def as_of(self, stored: bytes) -> "Recipe":
        """Under the settings of another time. It has that time's bundle while that is kept."""
        if stored == self.stored():
            return self
        then = msgspec.json.decode(stored, type=_Stored)
        bundle = self.find(then.bundle_id)
        try:
            settings = UnitSettings.model_validate(then.settings)
        except ValueError:  # an upgrade has made them invalid, and the present ones are their successor
            return self
        gone = bool(then.bundle_id and not bundle)
        cadences, learned = then.cadences, then.learned
        return replace(
            self, settings=settings, bundle=bundle, cadences=cadences, learned=learned, bundle_gone=gone
        )
