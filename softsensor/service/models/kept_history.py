"""A unit's stored history as samples, for a process beside the daemon."""

from collections.abc import Iterator
from pathlib import Path

from softsensor.config.unit import UnitSettings
from softsensor.domain.samples import Samples
from softsensor.engine.state import schema
from softsensor.engine.state.encoding import decode
from softsensor.engine.values import NEVER
from softsensor.service.storage.history import History
from softsensor.service.storage.store import Notes, reading

_WINDOW = 4096  # steps


def kept_samples(state_dir: Path, name: str, unit: UnitSettings) -> Iterator[Samples]:
    """In the order of time. Each read is short, as a long one would keep the daemon's log growing."""
    with reading(state_dir) as db:
        history = History(Notes(db), name)
        after, until = NEVER, max((chunk.last for chunk in history.chunks()), default=NEVER)
        if (oldest := history.snapshot_before(NEVER)) and (after := oldest.closed) > NEVER:
            # A tag that reports on change may have sent its last message before that.
            signals = decode(oldest.state, schema.Unit).validity.signals
            resting = (tag for tag, own in unit.declared.items() if own.on_change and tag in signals)
            yield Samples.from_rows(
                (tag, after, value) for tag in resting for value in signals[tag].value[-1:].tolist()
            )
        for samples, _ in history.stretches(after, until, unit.step, _WINDOW):
            yield samples
