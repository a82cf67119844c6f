"""The daemon's records, as a table of the latest values and a log of events."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from typing import Any

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.table import Table
from rich.text import Text

from softsensor.config.unit import UnitSettings

_COLUMNS = ("Plant", "Gas", "Time", "Reading", "Estimate", "Forecast", "Hour/limit", "Hurst", "Status")
_LEGEND = (
    "Synthetic plants, replayed fast, in mg/Nm3. Readings come late. ± is the 90 % interval. "
    "Hour/limit is where this hour's mean is heading. Hurst is about 0.5 for random scatter, more where a "
    "rise tends to go on, and over 1 where the level drifts; 9/128 counts the readings that it needs first."
)
_STATUS_STYLES = {"ok": "green", "analyser_down": "yellow"}
_EVENTS_SHOWN = 20
_LINES_AROUND = 4  # the addresses above, and the cursor below

Fields = dict[str, Any]


class Board:
    def __init__(self, units: Mapping[str, UnitSettings]) -> None:
        self._latest: dict[tuple[str, str], defaultdict[str, Fields]] = {
            (name, target): defaultdict(dict) for name, unit in units.items() for target in unit.targets
        }
        self._windows = {name: unit.hurst_window for name, unit in units.items()}
        self._readings: Counter[tuple[str, str]] = Counter()
        self._events: deque[Text] = deque(maxlen=_EVENTS_SHOWN)

    def take(self, unit: str, kind: str, record: Fields) -> Text | None:
        """The event that this record tells of, if any."""
        if kind == "alarm":
            label, style = ("ALARM", "bold red") if record["active"] else ("cleared", "green")
            return self._note(unit, record, f"{label} {record['name']}: {record['message']}", style)
        if kind == "advice":
            done = " The simulated operator does so." if record["verdict"] == "move" else ""
            return self._note(unit, record, f"advice: {record['message']}{done}", "bold cyan")
        latest = self._latest.get((unit, record.get("target") or record["tag"]))
        if latest is None or record.get("period", "1h") != "1h":
            return None
        before, latest[kind] = latest[kind], record
        if kind == "hurst":
            self._readings[unit, record["target"]] += 1
        if kind == "estimate" and record["analyser_down"] and not before.get("analyser_down"):
            text = f"{record['target']} analyser outage, bridged by the estimate: {_banded(record)}"
            return self._note(unit, record, text, "yellow")
        if kind == "average" and (record.get("estimated_share") or 0) > 0.1 and record != before:
            text = f"{record['tag']} averaged {_number(record['filled'])} in the hour from then"
            return self._note(unit, record, f"{text}, {record['estimated_share']:.0%} of it estimated", "")
        return None

    def lines(self) -> list[str]:
        """The table as plain text, for output that is not a terminal."""
        return [
            f"{time} {unit} {target}: "
            + ", ".join(f"{name.lower()} {cell}" for name, cell in zip(_COLUMNS[3:], cells, strict=True))
            for unit, target, time, *cells in self._rows()
            if time
        ]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table = Table(box=None, pad_edge=False, collapse_padding=True, header_style="bold")
        for name in _COLUMNS:
            table.add_column(name, justify="left" if name in ("Plant", "Gas", "Status") else "right")
        for *cells, status in self._rows():
            table.add_row(*cells, Text(status, _STATUS_STYLES.get(status, "dim")))
        parts: list[Table | Text] = [table, Text(_LEGEND, "dim"), Text(), *self._events]
        room = console.height - _LINES_AROUND
        while len(parts) > 4 and len(console.render_lines(Group(*parts), options)) > room:
            del parts[3]  # the oldest event
        yield Group(*parts)

    def _rows(self) -> list[list[str]]:
        rows = []
        for (unit, target), latest in self._latest.items():
            estimate, outlook = latest["estimate"], latest["outlook"]
            down = estimate.get("analyser_down")
            rows.append([
                unit,
                target,
                _clock(estimate),
                _number(None if down else latest["residual"].get("measured")),
                _banded(estimate),
                _number(latest["forecast"].get("points", [{}])[-1].get("value")),
                f"{_number(outlook['projected'])}/{outlook['limit']:g}" if outlook else "-",
                self._hurst(unit, target, latest["hurst"].get("value")),
                estimate.get("status", "starting"),
            ])  # fmt: skip
        return rows

    def _hurst(self, unit: str, target: str, value: float | None) -> str:
        if value is not None:
            return f"{value:.2f}"
        readings, window = self._readings[unit, target], self._windows[unit]
        return f"{readings}/{window}" if readings < window else "gaps"

    def _note(self, unit: str, record: Fields, text: str, style: str) -> Text:
        self._events.append(Text(f"{_clock(record)} {unit}: {text}", style))
        return self._events[-1]


def _clock(record: Fields) -> str:
    return record.get("time", "")[11:16]


def _number(value: float | None) -> str:
    return "-" if value is None or value != value else f"{value:.{0 if abs(value) >= 100 else 1}f}"


def _banded(estimate: Fields) -> str:
    value = _number(estimate.get("value"))
    if estimate.get("upper") is None:
        return value
    return f"{value} ±{(estimate['upper'] - estimate['lower']) / 2:.{1 if '.' in value else 0}f}"
