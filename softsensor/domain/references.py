"""Lab and stack-test results, and the factors that follow from them. Each name here is stored."""

import msgspec

from softsensor.domain.marks import Mark, Signature

COVERAGE_FACTOR = 2  # labs state an expanded uncertainty, which is so many standard ones


class Reference(msgspec.Struct, frozen=True, tag=True):
    """The mean of a target over a span of time, in the unit of its records."""

    unit: str
    target: str
    start: int
    end: int  # the same as `start` for a spot sample
    value: float
    uncertainty: float  # standard; 0 where none is stated
    made: Signature
    id: int = 0
    doubt: str = ""  # why it was held
    confirmed: Signature | None = None
    undone: Signature | None = None

    @property
    def held(self) -> bool:
        return bool(self.doubt) and not (self.confirmed or self.undone)


class Factor(msgspec.Struct, frozen=True, tag=True):
    """Multiplies the analyser's readings stamped from `start` on, until the next factor starts."""

    unit: str
    target: str
    start: int
    value: float
    made: Signature
    id: int = 0
    undone: Signature | None = None


Fact = Mark | Reference | Factor


def in_force(fact: Fact) -> bool:
    return not (fact.undone or (isinstance(fact, Reference) and fact.held))
