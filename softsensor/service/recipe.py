"""What a unit's engine is made from, at the start, after a reload and after a failure."""

from dataclasses import dataclass

from softsensor.bundle.folder import Bundle, load_bundle
from softsensor.bundle.serving import build_engine
from softsensor.config.unit import UnitSettings
from softsensor.engine.unit import Engine
from softsensor.service.store import Damaged


@dataclass(frozen=True)
class Recipe:
    settings: UnitSettings
    bundle: Bundle | None
    step_means: bool  # only InfluxDB takes them

    @classmethod
    def load(cls, settings: UnitSettings, step_means: bool = False) -> "Recipe":
        recipe = cls(settings, load_bundle(settings.bundle) if settings.bundle else None, step_means)
        recipe.engine(None)  # refuses settings that contradict the bundle
        return recipe

    def engine(self, state: bytes | memoryview | None) -> Engine:
        engine = build_engine(self.settings, self.bundle, step_means=self.step_means)
        if state is not None:
            try:
                engine.restore(state)
            except ValueError as error:
                raise Damaged(str(error)) from None
        if self.bundle:
            engine.predict_from(self.bundle.manifest.trained_until)
        return engine
