"""With `explain`, says for each estimate why it has changed in the last hour."""

from collections.abc import Iterable, Sequence

import numpy as np

from softsensor.domain.durations import HOUR, MINUTE
from softsensor.domain.records import Estimate, Explanation, Record
from softsensor.domain.samples import Floats, Ints
from softsensor.engine.model.explanation import explain
from softsensor.engine.model.input_health import Health
from softsensor.engine.model.shifts import Followed
from softsensor.engine.model.trained import Model
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state.learned import Moment

_KEPT_EVERY = 5 * MINUTE
_DRIVERS = 3


class Explainer:
    def __init__(self, spec: UnitSpec, model: Model, kept: list[Moment]) -> None:
        self._spec, self._model, self._kept = spec, model, kept
        self.watched: list[Moment] | None = None  # given a list, it only adds each moment to that
        if not spec.explain:
            kept.clear()

    def run(
        self,
        health: Health,
        rows: Ints,
        steps: Ints,
        followed: Sequence[Followed],
        factors: Floats,
        values: Floats,
        records: Iterable[Record],
    ) -> list[Explanation]:
        """Gives the estimates in `records` their `drivers`. `factors` and `values` are [steps, targets]."""
        if not self._spec.explain and self.watched is None:
            return []
        windows = health.windows(rows, max(self._model.estimator.lookback, 2))
        gains = np.transpose([own.estimates.gain for own in followed]) * factors
        slopes = np.stack([own.parameters.lasting[:, 0] for own in followed], axis=1)
        moments = [
            Moment(step, *map(np.copy, parts))
            for step, *parts in zip(steps.tolist(), windows, values, gains, slopes, strict=True)
        ]
        if self.watched is not None:
            self.watched += moments
            return []
        found = {(each.time, each.target): each for moment in moments for each in self._explain(moment)}
        for record in records:
            if isinstance(record, Estimate) and (own := found.get((record.time, record.target))):
                record.drivers = "; ".join(f"{c.tag} {c.amount:+.3g}" for c in own.contributions[:_DRIVERS])
        return [*found.values()]

    def _explain(self, moment: Moment) -> list[Explanation]:
        """From the newest kept moment that is an hour old, or else from the oldest."""
        kept, step = self._kept, self._spec.step
        if not kept or moment.step * step // _KEPT_EVERY > kept[-1].step * step // _KEPT_EVERY:
            kept.append(moment)
        while len(kept) > 1 and (moment.step - kept[1].step) * step >= HOUR:
            del kept[0]
        return explain(self._spec, self._model, kept[0], moment)
