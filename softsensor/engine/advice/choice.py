"""The smallest known move that saves a period, and pushes no other gas over its limit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil, floor, inf, log10

from msgspec.structs import replace

from softsensor.domain.durations import MINUTE, SECOND
from softsensor.domain.records import Advice, Outlook
from softsensor.domain.responses import Response, Responses
from softsensor.engine.advice.what_if import Move, is_of_concentration, period_after
from softsensor.engine.spec import UnitSpec

_REACTION = MINUTE / SECOND  # until an operator has made the move
_MARGIN = 0.5  # of the outlook's interval on its upper side, which leaves about one chance in five
_LOOKS = 12  # in a period, while there is no move to wait for
_LONGEST = timedelta(minutes=30)


@dataclass(frozen=True)
class _Option:
    response: Response
    size: float
    expected: float  # the period's mean
    unless_it_eases: float  # the same if the gas, but for the move, stays as high as it is
    barred_by: str | None  # the gas that keeps the move this small
    unknown: list[str]  # gases with a limit on which its effect has no size


class Choice:
    """For the warning whose `outlook` this is. `others` are those of all limits at the same step."""

    def __init__(
        self,
        spec: UnitSpec,
        outlook: Outlook,
        others: Sequence[Outlook],
        now: Mapping[str, float],
        level: float | None = None,
    ) -> None:
        """`now` has the controls and the load, and `level` is the gas's newest reading."""
        self._spec, self._outlook, self._others, self._now = spec, outlook, others, now
        self._confidence = spec.targets[outlook.target].confidence
        self._lasting = self._if_it_lasts(level)
        self._responses = spec.responses or Responses("", (), {}, {}, {})
        self._load = now.get(self._responses.load or "")
        self._lost = _REACTION + spec.targets[outlook.target].delay / SECOND
        self._known = [self._responses.of(name, outlook.target) for name in spec.controls]

    def advice(self) -> Advice:
        spec, outlook = self._spec, self._outlook
        gas, wait = (
            spec.label(outlook.target),
            min((outlook.period_end - outlook.period_start) / _LOOKS, _LONGEST),
        )
        until = min(outlook.time + wait, outlook.period_end)
        advice = Advice(
            outlook.time, outlook.period, outlook.target, "no_known_move", "", until, outlook.projected,
            outlook.limit, uom=outlook.uom,
        )  # fmt: skip
        if outlook.projected is None:
            return replace(advice, message=f"No move can be worked out while {gas} has no outlook.")
        if (outlook.probability or 0) <= spec.averages.clear_below and self._mean(
            self._lasting
        ) <= outlook.limit:
            return replace(
                advice, verdict="hold", message=f"Hold the settings: {gas} is heading under its limit."
            )
        options = [option for response in self._known if (option := self._option(response))]
        saving = [option for option in options if option.size and option.expected <= outlook.limit]
        if not saving:
            return replace(
                advice, message=f"No known move will keep {gas} within its limit. {self._why(options)}"
            )
        best = min(saving, key=self._rank)
        name, takes = best.response.control, self._lost + (best.response.settling_time or 0)
        setting, (low, high) = self._now[name] + best.size, self._responses.covered.get(name, (-inf, inf))
        sure = best.unless_it_eases <= outlook.limit
        expected, move = best.unless_it_eases if sure else best.expected, self._worded(best)
        familiar = low <= setting <= high and not self._responses.unfamiliar([name], self._now)
        notes = {
            f"That counts on {gas} easing.": not sure,
            "That is beyond the values in the history.": not familiar,
            f"Its effect on {' and '.join(best.unknown)} is not measured.": bool(best.unknown),
        }
        said = f"{move[0].upper()}{move[1:]}, for a mean of about {self._amount(expected)}."
        return replace(
            advice,
            verdict="move",
            message=" ".join([said, *(note for note, holds in notes.items() if holds)]),
            valid_until=outlook.time + timedelta(seconds=takes),
            control=name,
            move=best.size,
            setting=round(setting, 9),
            expected=expected,
        )

    def _if_it_lasts(self, level: float | None) -> float:
        """What the period's mean gains if the gas stays at this level. An outlook expects it to ease."""
        outlook = self._outlook
        if level is None or outlook.allowed is None or outlook.projected is None or "_" in outlook.period:
            return 0.0
        rest = (outlook.period_end - outlook.time) / (outlook.period_end - outlook.period_start)
        return max(
            self._raw(outlook.limit) + rest * (level - outlook.allowed) - self._raw(outlook.projected), 0
        )

    def _raw(self, mean: float) -> float:
        return self._confidence.raw(mean) if self._confidence else mean

    def _mean(self, change: float) -> float:
        return period_after(self._outlook, change, 0, self._confidence).projected

    def _rank(self, option: _Option) -> tuple[float, float]:
        """The surest first, and among the sure ones the smallest."""
        most = self._spec.controls[option.response.control].max_move
        return max(option.unless_it_eases, self._outlook.limit), abs(option.size) / most

    def _option(self, response: Response) -> _Option | None:
        """The move that saves the period with a margin, or the largest that is allowed."""
        spec, outlook, name = self._spec, self._outlook, response.control
        if response.verdict != "measured" or name not in self._now or not is_of_concentration(outlook):
            return None
        way, control, value = -response.sign, spec.controls[name], self._now[name]
        room = max(min(control.max_move, way * (control.range[way > 0] - value)), 0)
        barred_by, unknown = None, []
        for other in self._others:
            if other.target != outlook.target:
                side_effect = self._responses.of(name, other.target)
                if (allowed := self._allowed(side_effect, way, other)) < room:
                    room, barred_by = allowed, spec.label(other.target)
                if side_effect.verdict != "measured" and side_effect.sign * way >= 0:
                    unknown.append(spec.label(other.target))
        change, _ = Move([(response, way)], self._load).in_period(outlook, self._lost)
        projected = self._raw(outlook.projected or 0)
        margin = _MARGIN * (self._raw(outlook.upper or 0) - projected) if outlook.upper else 0
        excess = projected + self._lasting + margin - self._raw(outlook.limit)
        size = min(excess / -change, room) if change < 0 < excess else 0.0
        # The setting is one that can be typed in.
        grid = 10.0 ** (floor(log10(control.max_move)) - 1)
        steps = min(ceil((way * value + size) / grid), floor((way * value + room) / grid + 1e-9))
        size = max(steps * grid - way * value, 0.0) if size else 0.0
        means = self._mean(size * change), self._mean(size * change + self._lasting)
        return _Option(response, way * size, *means, barred_by, [*dict.fromkeys(unknown)])

    def _allowed(self, side_effect: Response, way: int, other: Outlook) -> float:
        """How large a move another gas bears, once settled: the next period would have all of it."""
        if other.projected is None or side_effect.sign * way < 0:
            return inf
        if side_effect.verdict != "measured" or not is_of_concentration(other):
            at_risk = (other.probability or 0) > self._spec.averages.clear_below
            return 0.0 if at_risk else inf
        worst = max(way * gain for gain in side_effect.gains(self._load))
        return max(other.limit - other.projected, 0) / worst

    def _why(self, options: Sequence[_Option]) -> str:
        spec, best = self._spec, min(options, key=lambda option: option.expected, default=None)
        said = []
        if best and best.size:
            said.append(f"The best is about {self._amount(best.expected)}, if you {self._worded(best)}.")
        if best and best.barred_by:
            said.append(f"{best.barred_by} leaves no room for more.")
        for each in self._known:
            if each.verdict == "direction" or (each.sign and not is_of_concentration(self._outlook)):
                way = "Less" if each.sign > 0 else "More"
                said.append(f"{way} {spec.label(each.control)} helps, by an unknown amount.")
            elif each.sign and each.control not in self._now:
                said.append(f"{spec.label(each.control)} has no present value.")
        if not any(each.sign for each in self._known):
            said.append("No control's effect on it is known: see softsensor advise.")
        return " ".join(said) or "It is too late, or the controls are at the end of their range."

    def _worded(self, option: _Option) -> str:
        name = option.response.control
        value, uom = self._now[name], self._spec.tag(name).uom or ""
        digits = max(1 - floor(log10(self._spec.controls[name].max_move)), 0)
        span = f"from {value:.{digits}f} to {value + option.size:.{digits}f} {uom}".rstrip()
        return f"{'raise' if option.size > 0 else 'lower'} {self._spec.label(name)} {span}"

    def _amount(self, mean: float) -> str:
        return f"{float(f'{mean:.3g}'):g} {self._outlook.uom or ''}".rstrip()
