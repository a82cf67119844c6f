"""Tells a lasting change of Hurst regime from the exponent's own scatter, which crosses any border daily."""

from softsensor.domain.durations import to_time
from softsensor.domain.records import Hurst
from softsensor.engine.alarms import Alarms
from softsensor.engine.hurst import noise_band, regime
from softsensor.engine.state import Stateful

# Lengths are in Hurst windows.
_RECENT, _USUAL, _FIRST_LOOK, _SHOWN = 0.5, 8, 2, 2
_MARGIN = 0.6  # of the width of white noise's 95 % band


class RegimeWatch(Stateful):
    SAVED = ("recent", "usual", "count", "showing")

    def __init__(self, target: str, window: int, alarms: Alarms) -> None:
        self._target, self._window, self._alarms = target, window, alarms
        self.recent = self.usual = 0.0  # running means of the exponent
        self.count = 0  # values in `usual`
        self.showing = 0  # readings until the event clears

    def update(self, records: list[Hurst]) -> None:
        window, name = self._window, f"hurst_regime/{self._target}"
        for record in records:
            if self.showing:
                self.showing -= 1
                if not self.showing:
                    self.count = 0
                    self._alarms.set(
                        name, False, to_time(record.time), "The new regime is now the usual one."
                    )
            if record.value is None or self.showing:
                continue
            self.count += 1
            self.recent += (record.value - self.recent) / min(self.count, _RECENT * window)
            self.usual += (record.value - self.usual) / min(self.count, _USUAL * window)
            low, high = noise_band(window)
            if abs(self.recent - self.usual) < _MARGIN * (high - low) or self.count < _FIRST_LOOK * window:
                continue
            before, now = regime(self.usual, window), regime(self.recent, window)
            if before != now:
                self.showing = _SHOWN * window
                message = (
                    f"{self._target} has turned from {before} to {now} (Hurst {self.usual:.2f} to "
                    f"{self.recent:.2f}). Check for a change of fuel, load or control."
                )
                self._alarms.set(name, True, to_time(record.time), message)
