"""What a unit's measured offsets prove, and which stamps they make suspect."""

import numpy as np

from softsensor.domain.durations import HOUR, MINUTE
from softsensor.domain.samples import Bools, Floats, Ints
from softsensor.engine.spec import REVISION_SPAN
from softsensor.service.clock import Arrival
from softsensor.service.clocks.meter import Meter
from softsensor.service.clocks.shifts import TRANSIT
from softsensor.service.clocks.tags import Tags

_WITNESS = 3 * HOUR  # for which a punctual sample confirms the host's clock, unless that steps


class Evidence:
    def __init__(self, tags: Tags, grace: int) -> None:
        self._tags, self._grace = tags, grace
        self.meter = Meter(len(tags.names))

    def host_confirmed(self, now: int, against: int | None = None) -> bool:
        """Whether some tag is punctual by the host's clock, and clearly not at the offset `against`. It may
        be a held tag's own past. If all tags differ from the host alike, either side may be wrong."""
        offsets, tolerance = self.meter.offset[now - self.meter.heard <= _WITNESS], self._tags.tolerance
        highest = tolerance if against is None else min(tolerance, against - tolerance)
        return bool(((offsets >= -TRANSIT) & (offsets <= highest)).any())

    def late(self, column: Ints) -> Bools:
        """Later than a mean that is stamped at its period's start, or than the pause between two batches."""
        allowed = self._grace + self._tags.latency[column] + self.meter.stride[column]
        return self.meter.offset[column] < -allowed

    def ahead(self, column: Ints, time: Ints, arrival: Arrival) -> Bools:
        """A tag that is known to be ahead passes, unless the host's clock has been confirmed since."""
        lead = time - arrival.latest - self._tags.lead[column]
        if (ahead := lead > 0).any() and not self.host_confirmed(
            arrival.time, int(lead.max()) + self._tags.tolerance
        ):
            return lead > np.maximum(self.meter.offset[column], 0)
        return ahead

    def went_back(self, column: Ints, stamp: Ints, value: Floats, now: int) -> Bools:
        """A running tag's offset has dropped between one sample and the next. After a pause it would more
        likely be a gateway that empties its buffer, and on a jittery link a sample that was overtaken."""
        tags, meter = self._tags, self.meter
        back, stepped = stamp <= tags.newest[column], {*tags.correction[tags.correction < 0].tolist()}
        if not (stepped or back.any()):
            return back
        back &= (stamp < tags.newest[column]) | (np.abs(value - tags.value[column]) > 0)
        drop = stamp - tags.shift[column] - now - meter.offset[column]
        for correction in stepped:  # a slow tag of the same gateway need not get a stamp twice
            back |= (
                (np.abs(drop - correction) <= TRANSIT // 2)
                & (drop < -TRANSIT)
                & (tags.correction[column] == 0)
            )
        # Days back, it is more likely a replay than a clock.
        clear = (drop < -TRANSIT // 2 - 4 * meter.jitter[column]) & (drop > -REVISION_SPAN)
        running = now - meter.heard[column] <= 2 * meter.stride[column] + TRANSIT
        return back & clear & running & (meter.stride[column] > 0) & ~self.late(column)

    def less_ahead(self, column: Ints, stamp: Ints, now: int) -> Bools:
        """A corrected tag would be late under its correction, though not without it."""
        tags = self._tags
        if not (corrected := tags.correction[column] > 0).any():
            return corrected
        own = stamp - now - tags.declared[column]
        less = corrected & (own >= -TRANSIT) & (own < tags.correction[column] - TRANSIT)
        less &= stamp != tags.newest[column]
        return less if less.any() and self.host_confirmed(now) else less & (own <= tags.tolerance)

    def patience(self, column: int) -> int:
        """How long a tag's next sample may take."""
        spacing = max(int(self.meter.stride[column]), int(self._tags.cadence[column]))
        return min(2 * spacing + 3 * TRANSIT, 150 * MINUTE)
