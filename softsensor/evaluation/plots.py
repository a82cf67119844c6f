"""Figures for plotly.js, each of a bounded size however long the history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from softsensor.domain.samples import Floats, Ints
from softsensor.evaluation import thinning

INK, BLUE, GREY, RED = "#1c2733", "#1668c1", "#9aa5b1", "#c62f2f"
COLOURS = (INK, BLUE, "#d9822b", "#1d8a66", "#8a55b5", "#b5446e", "#5aa9c9", GREY)
_BAND = "rgba(22,104,193,0.16)"

Json = dict[str, Any]


@dataclass(frozen=True)
class Plot:
    title: str
    data: list[Json]
    layout: Json
    note: str = ""


def over_time(
    title: str,
    time: Ints,
    series: Mapping[str, Floats],
    *,
    timezone: str = "UTC",
    y_title: str | None = None,
    band: tuple[str, Floats, Floats] | None = None,
    levels: Mapping[str, float] | None = None,
    note: str = "",
) -> Plot:
    """Lines that break at gaps. Of a long history, the points that show its extremes."""
    order = np.argsort(time, kind="stable")
    time, columns = time[order], np.array([*series.values()], float).reshape(len(series), len(time))[:, order]
    rows, pause = thinning.extremes(time, columns)
    if len(rows) < len(time):
        note = f"{note} {len(rows):,} of {len(time):,} times are drawn, the extremes among them.".strip()

    def clock(at: Ints) -> list[str]:
        local = pd.to_datetime(time[at], unit="ms", utc=True).tz_convert(timezone)
        return list(local.strftime("%Y-%m-%d %H:%M:%S"))

    def drawn(*values: Floats) -> list[Any]:
        """The times and the values, with a blank after each stretch."""
        pieces = thinning.stretches(time, np.isfinite(np.sum(values, axis=0)), rows, pause)
        at = np.array([row for piece in pieces for row in (*piece, piece[-1])], int)
        blank = np.isin(np.arange(len(at)), np.cumsum([len(piece) + 1 for piece in pieces]) - 1)
        return [np.array(clock(at), object), *(np.where(blank, np.nan, each[at]) for each in values)]

    data = [_band(band[0], *drawn(band[1][order], band[2][order]))] if band else []
    for index, name in enumerate(series):
        x, y = drawn(columns[index])
        trace = _trace(name, x.tolist(), y, COLOURS[index % len(COLOURS)])
        known = np.pad(np.isfinite(y), 1)
        dotted = known[1:-1] & ((known.sum() < 100) | ~(known[:-2] | known[2:]))  # a lone value draws no line
        if dotted.any():
            marker = {"size": (4 * dotted).tolist(), "opacity": 1, "line": {"width": 0}}
            trace |= {"mode": "lines+markers", "marker": marker}
        data.append(trace)
    layout = _layout(f"time ({timezone})", y_title, hovermode="x unified")
    layout["xaxis"] |= {"type": "date", "tickangle": 0}
    for name, level in (levels or {}).items():
        ends = clock(np.arange(len(time))[:: max(len(time) - 1, 1)])
        data.append(
            _trace(name, ends, [level] * len(ends), RED, line={"color": RED, "dash": "dash", "width": 1.3})
        )
    return Plot(title, data, layout, note)


def lines(
    title: str,
    x: Sequence[float],
    series: Mapping[str, Sequence[float | None]],
    *,
    x_title: str | None = None,
    y_title: str | None = None,
    note: str = "",
) -> Plot:
    """A few points each, such as an error by lead. Their shapes tell the lines apart on grey paper."""
    data = [
        _trace(name, _numbers(x), y, COLOURS[index % len(COLOURS)], mode="lines+markers")
        | {"marker": {"size": 7, "symbol": index}}
        for index, (name, y) in enumerate(series.items())
    ]
    layout = _layout(x_title, y_title, hovermode="x unified")
    layout["yaxis"]["rangemode"] = "tozero"
    layout["xaxis"] |= {"tickvals": _numbers(x)} if len(x) <= 12 else {}
    # Else a phone's legend would scroll, and a printed one be cut.
    layout["height"] += 35 * max(len(series) - 3, 0)
    return Plot(title, data, layout, note)


def banded(
    title: str,
    x: Floats,
    line: tuple[str, Floats],
    band: tuple[str, Floats, Floats],
    *,
    x_title: str,
    y_title: str,
    note: str = "",
) -> Plot:
    """One curve with its interval."""
    data = [_band(band[0], x.round(3).astype(object), *band[1:]), _trace(line[0], _numbers(x), line[1], BLUE)]
    return Plot(title, data, _layout(x_title, y_title, hovermode="x unified", height=260), note)


def bars(
    title: str,
    labels: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    *,
    x_title: str | None = None,
    by_label: Sequence[str] = (),
    note: str = "",
) -> Plot:
    """Lying bars, the first label on top, so that long tag names stay readable. `by_label` has colours."""
    names = [_text(label) for label in labels]
    colours = COLOURS if len(series) > 1 else (BLUE,)
    data = [
        {"type": "bar", "orientation": "h", "name": _text(name), "x": _numbers(values), "y": names}
        | {"marker": {"color": list(by_label) or colours[index % len(colours)]}}
        for index, (name, values) in enumerate(series.items())
    ]
    height = max(130 + len(labels) * (8 + 12 * len(series)), 300)
    layout = _layout(x_title, None, height=height, showlegend=len(series) > 1)
    layout["yaxis"] |= {"type": "category", "autorange": "reversed", "showgrid": False, "ticksuffix": " "}
    return Plot(title, data, layout, note)


def parity(
    title: str, pairs: Mapping[str, tuple[Floats, Floats]], *, x_title: str, y_title: str, note: str = ""
) -> Plot:
    """Predictions (second) against the truth (first), with the line on which they would be equal."""
    data, ends = [], []
    for index, (name, (x, y)) in enumerate(pairs.items()):
        rows = np.flatnonzero(np.isfinite(x + y))
        count, rows = len(rows), rows[thinning.scattered(x[rows], y[rows])]
        if len(rows) < count:
            sample = f"the {thinning.LARGEST_ERRORS} largest errors, and a sample of the rest"
            note = f"{note} Of {count:,} points, {sample}.".strip()
        colour, few = COLOURS[(index + 1) % len(COLOURS)], len(rows) < 100
        marker = {"color": colour, "size": 8 if few else 4, "opacity": 0.8 if few else 0.4}
        data.append(_trace(name, _numbers(x[rows]), y[rows], colour, mode="markers", marker=marker))
        ends += [*x[rows], *y[rows]]
    ends = [min(ends), max(ends)] if ends else []
    data.append(_trace("equal", _numbers(ends), ends, GREY, showlegend=False, hoverinfo="skip"))
    return Plot(title, data, _layout(x_title, y_title, showlegend=len(pairs) > 1), note)


def heat_map(title: str, rows: Sequence[str], columns: Sequence[str], values: Floats, *, note: str) -> Plot:
    """Values from zero up, each column shaded by its own highest."""
    trace = {
        "type": "heatmap",
        "x": [_text(name) for name in columns],
        "y": [_text(name) for name in rows],
        # By the root, or one large value would leave all the others white.
        "z": np.sqrt(values / np.maximum(values.max(axis=0), 1e-12)).round(3).tolist(),
        "text": values.round(3).tolist(),
        "texttemplate": "%{text:.3f}",
        "hovertemplate": "%{y}, %{x}: %{text}<extra></extra>",
        "colorscale": [[0, "#f3f7fc"], [1, "#86b9f0"]],
        "textfont": {"color": INK},
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    axis = {"type": "category", "automargin": True, "showgrid": False, "ticks": ""}
    layout = {
        "height": 70 + 22 * len(rows),
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "xaxis": axis | {"side": "top"},
        "yaxis": axis | {"autorange": "reversed", "ticksuffix": " ", "dtick": 1},
    }
    return Plot(title, [trace], layout, note)


def _text(words: str) -> str:
    return escape(words, quote=False)  # plotly reads tags and links in its labels


def _numbers(values: Any) -> list[float | None]:
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in np.asarray(values, float)]


def _trace(name: str, x: list[Any], y: Any, colour: str, **more: Any) -> Json:
    style = {"mode": "lines", "line": {"color": colour, "width": 1.3}, "marker": {"size": 5}}
    return {"type": "scatter", "name": _text(name), "x": x, "y": _numbers(y)} | style | more


def _band(name: str, x: Any, lower: Floats, upper: Floats) -> Json:
    """One closed outline for each unbroken stretch, as a fill would run on across the gaps."""
    rows = np.flatnonzero(np.isfinite(lower + upper))
    outline_x, outline_y = [], []
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        outline_x += [*x[run], *x[run[::-1]], None]
        outline_y += [*lower[run], *upper[run[::-1]], np.nan]
    return _trace(
        name, outline_x, outline_y, _BAND, mode="none", fill="toself", fillcolor=_BAND, hoverinfo="skip"
    )


def _layout(x_title: str | None, y_title: str | None, **more: Any) -> Json:
    def axis(title: str | None) -> Json:
        label = {"text": _text(title or ""), "standoff": 8, "font": {"size": 12}}
        return {"title": label, "automargin": True, "gridcolor": "#edf0f3", "zerolinecolor": "#d5dbe1"}

    return {
        "xaxis": axis(x_title),
        "yaxis": axis(y_title),
        "height": 275,  # two fit a lying A4
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#46535f"},
        # Tied to the figure's top, since margins settle too late for a printout.
        "legend": {"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "traceorder": "normal"},
        "showlegend": True,
    } | more
