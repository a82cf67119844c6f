"""Puts another model into a running unit without a bump.

The model first runs over the recent history in a second engine, where its correction and intervals catch up
with the plant. The unit then takes over that one part of its state.
"""

from softsensor.engine.model.input_alarms import RANGE
from softsensor.engine.spec import UnitSpec
from softsensor.engine.state import schema
from softsensor.engine.state.encoding import decode, encode

_READINGS, _MOST_STEPS = 1024, 16_384
_FEWEST_STEPS = 32  # beyond the first that a reading can score
_ROUNDING = 256  # steps; a rework begins the same warm-up at the same step


def warm_from(spec: UnitSpec, horizon: int, trained_until: int, now: int) -> int:
    """Rows that trained a model would make its intervals too narrow, so it gets only the last few of them."""
    steps = min(_READINGS * max(map(spec.spacing, spec.targets)), _MOST_STEPS)
    usual = (now // spec.step - steps) // _ROUNDING * _ROUNDING * spec.step
    latest = now - (max(map(spec.lag, spec.targets)) + horizon + _FEWEST_STEPS) * spec.step
    return min(max(usual, trained_until), latest)


def with_model(live: bytes, warmed: bytes) -> bytes:
    """Alarms stay as they are, until the new model's own steps clear them."""
    state = decode(live, schema.Unit)
    state.model = decode(warmed, schema.Unit).model
    if delay := state.inputs.delays.get(RANGE):
        delay.long = False  # its range may be wider
    return encode(state)
