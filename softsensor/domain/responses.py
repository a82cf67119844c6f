"""What each control is known to do to each gas. `advise` stores it as responses.json."""

from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec
import numpy as np

from softsensor.domain.samples import Floats

Verdict = Literal["measured", "direction", "unknown"]
_NEAR = 0.1  # of a tag's largest value


class Response(msgspec.Struct, frozen=True):
    """To a step of one unit in the control, at the usual load. Times are seconds after the step."""

    control: str
    target: str
    verdict: Verdict
    reason: str
    gain: float | None = None  # of a `direction`, only the sign counts
    lower: float | None = None  # the 95 % interval, where the control was moved on purpose
    upper: float | None = None
    dead_time: float | None = None  # until it has moved by 5 % of the gain
    settling_time: float | None = None  # until it stays within 5 % of the gain
    course: tuple[tuple[float, float], ...] = ()  # times, with the share of the gain that is reached
    by_load: tuple[tuple[float, float], ...] = ()  # loads with their gains, where those differ

    def __post_init__(self) -> None:
        needed = {
            "measured": (self.gain, self.lower, self.upper, self.settling_time),
            "direction": (self.gain,),
        }
        if not all(value is not None for value in needed.get(self.verdict, ())):
            raise ValueError(f"the response of {self.target!r} to {self.control!r} lacks a figure")
        if self.verdict == "measured" and not (self.gain and self.course):
            raise ValueError(f"the response of {self.target!r} to {self.control!r} has no gain or course")

    @property
    def sign(self) -> int:
        """0 where it is not known."""
        return int(np.sign(self.gain or 0)) if self.verdict != "unknown" else 0

    def gains(self, load: float | None) -> tuple[float, float, float]:
        """A measured gain at that load, with its interval."""
        assert self.gain and self.lower is not None and self.upper is not None
        scale = 1.0
        if self.by_load and load is not None:
            scale = float(np.interp(load, *np.transpose(self.by_load))) / self.gain
        return scale * self.gain, scale * self.lower, scale * self.upper

    def reached(self, seconds: Floats) -> Floats:
        times, shares = np.transpose(self.course)
        return np.interp(seconds, times, shares, left=0)


class Responses(msgspec.Struct, frozen=True):
    unit: str
    responses: tuple[Response, ...]
    covered: dict[str, tuple[float, float]]  # by control, the values that the history had
    uoms: dict[str, str | None]  # of the controls and gases, which the gains depend on
    delays: dict[str, float]  # by gas, the analyser's
    load: str | None = None  # the tag of `by_load`
    loads: tuple[float, float] | None = None  # the values that it had
    format: Literal[1] = 1

    def unfamiliar(self, controls: Iterable[str], now: Mapping[str, float]) -> dict[str, tuple[float, float]]:
        """Of these controls and the load, those that are now well outside what the history had, with that."""
        spans = {name: self.covered.get(name) for name in controls} | {self.load or "": self.loads}
        return {
            name: span
            for name, span in spans.items()
            if span
            and name in now
            and max(span[0] - now[name], now[name] - span[1]) > _NEAR * max(map(abs, span))
        }

    def of(self, control: str, target: str) -> Response:
        known = (each for each in self.responses if (each.control, each.target) == (control, target))
        return next(known, None) or Response(control, target, "unknown", "It has not been studied.")
