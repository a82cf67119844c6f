"""What a report rests on besides the readings: marks, factors, lab results and models."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from softsensor.domain.durations import to_time
from softsensor.domain.references import Factor, Reference, in_force
from softsensor.reporting.core.facts import Served
from softsensor.reporting.core.local import LocalTime, Span
from softsensor.reporting.core.periods import Gas
from softsensor.reporting.core.results import Adjustment, MarkLine, Model


def marks(gas: Gas, span: Span) -> Iterator[MarkLine]:
    for own in gas.marks:
        if own.start < to_time(span.until) and own.until > to_time(span.start):
            start, until, when = map(gas.local.of, (own.start, own.until, own.made.time))
            undone = (own.undone.who, gas.local.of(own.undone.time)) if own.undone else (None, None)
            made = own.made.reason, own.made.who, when
            yield MarkLine(own.id, start, until, "valid" if own.valid else "invalid", *made, *undone)


def adjustments(gas: Gas, span: Span) -> Iterator[Adjustment]:
    start, until = to_time(span.start), to_time(span.until)
    known = gas.spec.knowing([*filter(in_force, gas.facts)])
    ends = [own.start for own in known.factors[1:]]
    for factor, end in zip_longest(known.factors, ends):
        if factor.start < until and (end is None or end > max(start, factor.start)):
            yield _adjustment(gas, factor, end)
    yield from (_adjustment(gas, own, own.end) for own in known.references if start <= own.start < until)


def models(served: Iterable[Served], start: int, until: int, local: LocalTime) -> Iterator[Model]:
    for own in served:
        first, stop = max(own.start, start), until if own.until is None else min(own.until, until)
        if first < stop:
            yield Model(own.bundle_id, local.of(first), local.of(stop))


def _adjustment(gas: Gas, own: Factor | Reference, end: int | None) -> Adjustment:
    return Adjustment(
        "factor" if isinstance(own, Factor) else "lab result",
        own.id,
        gas.local.of(own.start),
        None if end is None else gas.local.of(end),
        own.value,
        own.made.reason,
        own.made.who,
        gas.local.of(own.made.time),
    )
