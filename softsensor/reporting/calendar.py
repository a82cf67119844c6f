"""A gas's periods as a picture: a month a panel, a day a row, and the time of day from left to right."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from softsensor.evaluation.page import Drawing
from softsensor.reporting.core.local import HOUR
from softsensor.reporting.core.results import Period, Target

_LEFT, _TOP, _WIDTH = 22, 30, 336  # of the grid, in the picture's units
_AN_HOUR, _MINUTE = _WIDTH / 24, timedelta(minutes=1)
# They differ in lightness too, for grey print and for colour-blind readers.
_COLOURS = {
    "measured": "#a5d6c0",
    "substituted": "#4d94db",
    "invalid": "#6b3fa0",
    "off": "#8a96a333",
    "over": "#e02d2d",
}
_LEGEND = {"over": "over a limit"}
_STYLE = (
    ".months { display: grid; gap: 6px 18px; }"
    ".months { grid-template-columns: repeat(auto-fit, minmax(min(100%, 280px), 1fr)); }"
    ".months svg { max-width: 560px; break-inside: avoid; font-size: 9px; fill: currentColor; }"
    ".months rect { shape-rendering: crispEdges; }"
    ".key { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-bottom: 6px; font-size: 13px; }"
    ".card:has(.months svg + svg) { break-inside: auto; }"
    + "".join(f".is-{state} {{ fill: {colour}; }}" for state, colour in _COLOURS.items())
)


class _Bar(NamedTuple):
    start: datetime
    end: datetime
    state: str


def calendar(target: Target) -> Drawing:
    """No text of a user's goes into it."""
    key = "".join(
        f'<span><svg width="11" height="11"><rect class="is-{state}" width="11" height="11"/></svg> '
        f"{_LEGEND.get(state, state)}</span>"
        for state in _COLOURS
    )
    bars = [*_bars(target.periods[target.period], target)]
    long = {own.start.date() for own in target.exceedances if own.end - own.start > HOUR}
    months = "".join(
        _month([*own], long) for _, own in groupby(bars, lambda bar: (bar.start.year, bar.start.month))
    )
    return Drawing(
        "Calendar",
        Markup(f'<style>{_STYLE}</style><div class="key">{key}</div><div class="months">{months}</div>'),
        f"Periods of {target.period}. A dot marks a day that was over a limit. A blank has no record.",
    )


def _bars(periods: Sequence[Period], target: Target) -> Iterator[_Bar]:
    """Like periods that adjoin on one day's clock make one bar."""
    high = {
        own.start + step * _MINUTE
        for own in target.exceedances
        if own.end - own.start <= HOUR
        for step in range(0, (own.end - own.start) // _MINUTE, 10)
    }
    bar = None
    for own in periods:
        steps = range(0, (own.end - own.start) // _MINUTE, 10) if high else ()
        state = "over" if any(own.start + step * _MINUTE in high for step in steps) else own.state
        alike = bar and (bar.end, bar.state, bar.start.day) == (own.start, state, own.start.day)
        if bar and alike and bar.start.utcoffset() == own.start.utcoffset():
            bar = bar._replace(end=own.end)
        else:
            yield from filter(None, [bar])
            bar = _Bar(own.start, own.end, state)
    yield from filter(None, [bar])


def _month(bars: list[_Bar], long: set[date]) -> str:
    first, days = bars[0].start, bars[-1].start.day - bars[0].start.day + 1
    height = 9 if days > 7 else 16
    parts = [f'<text y="11" font-size="11" font-weight="600">{first:%Y-%m}</text>']
    for hour in range(0, 25, 3):
        parts.append(
            f'<text x="{_LEFT + hour * _AN_HOUR:g}" y="{_TOP - 4}" text-anchor="middle">{hour}</text>'
        )
    for row in range(days):
        middle, day = _TOP + (row + 0.5) * height, first.date() + timedelta(row)
        parts.append(f'<text x="{_LEFT - 5}" y="{middle + 2.5}" text-anchor="end">{day.day}</text>')
        if day in long:
            parts.append(f'<circle class="is-over" cx="{_LEFT + _WIDTH + 7}" cy="{middle}" r="3.5"/>')
    for _, of_day in groupby(bars, lambda bar: bar.start.day):
        reached = 0.0
        for bar in of_day:
            left = bar.start.hour + bar.start.minute / 60
            right, top = left + (bar.end - bar.start) / HOUR, _TOP + (bar.start.day - first.day) * height
            # The hour that comes twice shows its second pass in the lower half.
            again = min(max(reached, left), right)
            for start, end, drop in ((left, again, height // 2), (again, right, 0)):
                if end > start + 1e-9:
                    parts.append(
                        f'<rect class="is-{bar.state}" x="{_LEFT + start * _AN_HOUR:.1f}" y="{top + drop}" '
                        f'width="{(end - start) * _AN_HOUR:.1f}" height="{height - 1 - drop}"><title>'
                        f"{bar.start:%Y-%m-%d %H:%M} to {bar.end:%H:%M}: {_LEGEND.get(bar.state, bar.state)}"
                        "</title></rect>"
                    )
            reached = max(reached, right)
    size = f"0 0 {_LEFT + _WIDTH + 12} {_TOP + days * height}"
    return f'<svg viewBox="{size}" role="img" aria-label="{first:%Y-%m}">{"".join(parts)}</svg>'
