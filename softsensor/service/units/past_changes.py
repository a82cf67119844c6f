"""Explains the change of a unit's published estimates between two times, by replaying its history to each."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from softsensor.domain.durations import HOUR, to_time
from softsensor.domain.errors import UserError
from softsensor.domain.records import Estimate, Explanation
from softsensor.engine.state.learned import Moment
from softsensor.engine.unit import Engine
from softsensor.service.storage.history import History
from softsensor.service.storage.outbox import Outbox
from softsensor.service.storage.record_batches import Retention
from softsensor.service.units.recipe import Recipe, bundle_id_of
from softsensor.service.units.warm_up import WarmUp

_WINDOW = 32  # steps between two pauses
_Published = dict[int, dict[str, Estimate]]  # by time and target


@dataclass(frozen=True)
class PastChanges:
    """It stores nothing, and yields where it can pause."""

    unit: str
    recipe: Recipe
    history: History
    outbox: Outbox

    def explain(self, since: int, until: int) -> Generator[None, None, list[Explanation]]:
        """From the first estimate of the span to its last, of one model and within an hour of its ends."""
        near = max(HOUR, self.recipe.settings.step)
        if not (ends := (yield from self._published(max(until - near, since), until))):
            raise UserError("No estimate is kept of the end of that span. The unit may have been off.")
        end = max(ends)
        starts = yield from self._published(since, min(since + near, end - 1))
        bundle_id = _bundle_id(ends[end])
        if (
            start := min((t for t, own in starts.items() if _bundle_id(own) == bundle_id), default=None)
        ) is None:
            if starts:
                raise UserError("The model was changed in that span. Choose two times on one side of that.")
            raise UserError("No estimate is kept of the start of that span. The unit may have been off.")
        epoch = [each for each in self.history.epochs() if each.since < end][-1:]
        recipe = self.recipe.as_of(epoch[0].settings) if epoch else self.recipe
        if not recipe.bundle or recipe.bundle_id != bundle_id:
            raise UserError("The model that served then is no longer kept.")
        engine, moments = None, []
        for time, published in ((start, starts[start]), (end, ends[end])):
            engine, moment = yield from self._moment(recipe, time, engine)
            values = [published[target.name].value for target in recipe.bundle.manifest.targets]
            moments.append(replace(moment, value=np.array(values)))  # a replay also knows what came late
        return engine.explain(*moments) if engine else []

    def _published(self, first: int, last: int) -> Generator[None, None, _Published]:
        found: _Published = {}
        for retention in (Retention.ESTIMATES, Retention.SHORT):
            for count, (_, records) in enumerate(
                self.outbox.lasting(self.unit, first, 0, retention, last + 1)
            ):
                for each in records:
                    if (
                        type(each) is Estimate
                        and each.value is not None
                        and first <= to_time(each.time) <= last
                    ):
                        found.setdefault(to_time(each.time), {})[each.target] = each
                if not count % 100:
                    yield
        return found

    def _moment(
        self, recipe: Recipe, time: int, engine: Engine | None
    ) -> Generator[None, None, tuple[Engine, Moment]]:
        """An `engine` goes on, unless a snapshot lies nearer."""
        history, step = self.history, recipe.settings.step
        if not (start := history.snapshot_before(time)) or start.closed >= time:
            raise UserError("The unit's history does not reach back that far.")
        if engine and engine.newest_step and engine.newest_step >= start.closed:
            position = engine.newest_step
        elif bundle_id_of(history.epochs(start.epoch)[0].settings) == recipe.bundle_id:
            engine, position = recipe.engine(start.state, live=False), start.closed
        else:
            warm_up = WarmUp(recipe, history, position := time - step)
            yield from warm_up.catch_up(position)
            engine = warm_up.engine
        moments: list[Moment] = []
        for samples, through in history.stretches(position, time, step, _WINDOW):
            moments = engine.watch_moments()
            engine.replay(samples, through)
            yield
        if not moments or moments[-1].step * step != time:
            raise UserError("The unit's history gives no estimate at one of those times. Choose another.")
        return engine, moments[-1]


def _bundle_id(estimates: dict[str, Estimate]) -> str:
    return next(iter(estimates.values())).bundle_id
