"""The hours of an analyser's other channels, which are not valid while it does not sample the stack."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from softsensor.domain.records import Average
from softsensor.engine.compliance.rules import by_share
from softsensor.engine.validity.analyser import FAULT_TEXTS

_REASONS = {f"the analyser {text}" for text in FAULT_TEXTS.values()}


class ChannelHours:
    """What a rework changes of them. It has only their step means, so the published numbers stand."""

    def __init__(self) -> None:
        self._published: dict[tuple[str, datetime], Average] = {}  # only those that were, or should be, void
        self._voided: dict[tuple[str, datetime], str | None] = {}
        self._kept_from: dict[str, datetime] = {}  # a full history lets such tags go first

    def found(self, hour: Average) -> None:
        if hour.coverage:
            self._kept_from[hour.tag] = min(hour.time, self._kept_from.get(hour.tag, hour.time))
        if hour.reason in _REASONS:
            self._voided[hour.tag, hour.time] = hour.reason
        else:
            self._voided.pop((hour.tag, hour.time), None)

    def published(self, hour: Average) -> None:
        """After the rework has `found` that hour."""
        key = hour.tag, hour.time
        if hour.reason in _REASONS or key in self._voided or key in self._published:
            self._published[key] = hour

    def revisions(self, min_coverage: float) -> Iterator[Average]:
        for key, old in self._published.items():
            kept = old.tag in self._kept_from and old.time >= self._kept_from[old.tag]
            if kept and (key in self._voided) != (old.reason in _REASONS):
                reason = self._voided.get(key) or by_share(old.coverage, min_coverage)
                yield replace(old, valid=not reason, reason=reason, revision=old.revision + 1)
