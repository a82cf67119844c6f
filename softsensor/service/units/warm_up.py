"""Drives a model's warm-up (`engine/handover.py`) through a unit's stored history, a little at a time."""

from collections.abc import Generator

from softsensor.engine.handover import warm_from, with_model
from softsensor.engine.values import NEVER
from softsensor.service.storage.history import History
from softsensor.service.units.recipe import Recipe, bundle_id_of

_WINDOW = 256  # steps between two pauses


class WarmUp:
    def __init__(self, recipe: Recipe, history: History, now: int) -> None:
        self._history, self.engine, self._position = history, recipe.engine(None, live=False), NEVER
        since = warm_from(self.engine.spec, recipe.settings.horizon, recipe.first_estimate, now)
        if start := history.snapshot_before(since):
            self.engine, self._position = recipe.engine(start.state, live=False), start.closed
            if bundle_id_of(history.epochs(start.epoch)[0].settings) == recipe.bundle_id:
                return  # it served then, and goes on from what it had learned
        self.engine.predict_from(since)

    def catch_up(self, closed: int) -> Generator[None, None, bool]:
        """Yields where it can pause, and returns whether it never did."""
        pauses = 0
        stretches = self._history.stretches(self._position, closed, self.engine.spec.step, _WINDOW)
        for pauses, (samples, self._position) in enumerate(stretches):
            self.engine.replay(samples, self._position)
            if pauses:
                yield
        return not pauses

    def into(self, state: bytes) -> bytes:
        """The state of an engine that has closed the same steps, with this model."""
        return with_model(state, self.engine.state())
