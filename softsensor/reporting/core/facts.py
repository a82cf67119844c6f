"""All that a report is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from softsensor.config.unit import UnitSettings
from softsensor.domain.records import Acknowledgement, Alarm, Average, Rolling
from softsensor.domain.references import Fact


class Served(NamedTuple):
    bundle_id: str
    start: int
    until: int | None  # None while it serves


@dataclass(frozen=True)
class Facts:
    """Records are in the order published, and reach back to the start of the year, for its counters."""

    unit: str
    settings: UnitSettings
    averages: Sequence[Average]
    rolling: Sequence[Rolling] = ()
    alarms: Sequence[Alarm] = ()
    acknowledgements: Sequence[Acknowledgement] = ()
    marks: Sequence[Fact] = ()  # with lab results and factors
    models: Sequence[Served] = ()
