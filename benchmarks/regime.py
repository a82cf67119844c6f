"""How rare false Hurst regime events are, and how soon a real change is seen. All series are synthetic.

Usage: python -m benchmarks.regime
"""

import numpy as np
from scipy.signal import lfilter

from softsensor.config.unit import UnitSettings
from softsensor.domain.durations import MINUTE, to_time
from softsensor.domain.records import Alarm
from softsensor.domain.samples import Floats, Samples
from softsensor.engine.unit import Engine

WINDOW, STEADY_WINDOWS, TRIALS = 256, 1000, 20
random = np.random.default_rng(7)


def autoregressive(memory: float, count: int) -> Floats:
    return 100 + lfilter([(1 - memory**2) ** 0.5], [1, -memory], random.standard_normal(count))


def events(readings: Floats) -> list[int]:
    """The readings at which one is raised."""
    engine = Engine(UnitSettings.model_validate({"topics": "#", "step": "1m", "targets": {"x": {}}}).spec())
    records = engine.feed(Samples.from_table(["x"], np.arange(len(readings)) * MINUTE, readings[:, None]))
    alarms = [record for record in records if isinstance(record, Alarm) and record.active]
    return [to_time(alarm.time) // MINUTE for alarm in alarms if alarm.name.startswith("hurst_regime")]


if __name__ == "__main__":
    for memory in (0, 0.5, 0.7, 0.9):
        count = len(events(autoregressive(memory, STEADY_WINDOWS * WINDOW)))
        print(f"steady AR(1) {memory}: {count} false events in {STEADY_WINDOWS * WINDOW:,} readings")
    for before, after in ((0, 0.9), (0.9, 0)):
        change = 10 * WINDOW
        series = (
            np.append(autoregressive(before, change), autoregressive(after, 4 * WINDOW))
            for _ in range(TRIALS)
        )
        delays = [late[0] for each in series if (late := [n - change for n in events(each) if n > change])]
        print(f"{before} to {after}: {len(delays)} of {TRIALS} seen, median {np.median(delays):.0f} readings")
