"""A coal power station whose fuel quality has a long memory, and whose logger is off for days at a time."""

from dataclasses import replace

import numpy as np

from simulator.plants.instruments import Analyser, Tag, bystanders, flag, flow
from simulator.plants.plant import Plant
from simulator.plants.signals import Signals
from softsensor.domain.durations import DAY, HOUR, MINUTE

_BYSTANDERS = {"wind_speed": (6, 1.2), "air_pressure": (1002, 6), "cooling_pond_level": (4.2, 0.2)}

_SETTINGS = """\
step = "10m"
horizon = 12
running_when = "load > 100"
hurst_window = 128

[{unit}.targets.SO2]
uom = "mg/Nm3"
range = [0, 5000]
invalid_when = ["CAL == 1"]
limits = { "1h" = 1500, "24h" = 1400 }

[{unit}.targets.NOx]
uom = "mg/Nm3"
range = [0, 3000]
invalid_when = ["CAL == 1"]
limits = { "1h" = 720, "24h" = 660 }

[{unit}.targets.dust]
uom = "mg/Nm3"
range = [0, 2000]
invalid_when = ["CAL == 1"]
limits = { "1h" = 260, "24h" = 220 }

[{unit}.tags.CAL]
role = "analyser"
"""


def _simulate(s: Signals) -> dict[str, Tag]:
    demand = 0.8 + 0.07 * s.cycle(18) + 0.03 * s.cycle(60, 7 * DAY) + 0.08 * s.setpoint(7 * HOUR)
    load = s.lag(demand, 25 * MINUTE)
    oxygen = 5.5 - 3 * (load - 0.8) + 0.4 * s.wander(3 * HOUR)
    sulphur = 0.6 * np.exp(0.07 * s.lag(s.long_memory(0.92), 30 * MINUTE) + 0.05 * s.wander(2 * DAY))
    ash = 40 + 1.5 * s.lag(s.long_memory(0.9), 30 * MINUTE)
    voltage = 52 + 2 * s.wander(5 * HOUR) - 6 * s.during(3 * DAY, 4 * HOUR, 5 * DAY)  # a field trips
    ambient = 4 - 14 * s.cycle(12 * 24, 365 * DAY) + 4 * s.cycle(14) + 3 * s.wander(3 * DAY)
    gas_temp = 120 + 35 * load + 0.2 * ambient + 2 * s.wander(6 * HOUR)

    so2 = 2000 * sulphur * (21 - oxygen) / 15.5 * np.exp(0.015 * s.long_memory(0.85))
    nox = 580 * np.exp(0.7 * (load - 0.8) + 0.1 * (oxygen - 5.5) + 0.02 * s.long_memory(0.85))
    escaped = 1.1 * (load - 0.8) - 0.05 * (voltage - 52) + 0.035 * s.long_memory(0.85)
    dust = 4.2 * ash * np.exp(escaped)
    analyser = Analyser(
        s,
        delay=0,
        calibrating=s.during(DAY + 9 * HOUR, 20 * MINUTE, 7 * DAY),
        down=s.during(12 * DAY + 3 * HOUR, 9 * HOUR, 37 * DAY),
    )
    tags = {
        "SO2": analyser.reading(so2, span=2400, noise=6),
        "NOx": analyser.reading(nox, span=1200, noise=3),
        "dust": analyser.reading(dust, span=500, noise=2),
        "CAL": flag(analyser.calibrating),
        "load": flow(500 * load, 1),
        "coal_flow": flow(300 * load * 60 / (100 - ash), 2),
        "coal_sulphur": flow(sulphur, 0.008, 3),
        "coal_ash": flow(ash, 0.3),
        "O2": flow(oxygen, 0.05, 2),
        "precipitator_voltage": flow(voltage, 0.2),
        "flue_gas_temp": Tag(gas_temp, 0.4),
        "flue_gas_flow": flow(1500 * load * 21 / (21 - oxygen), 15, 0),
        "flue_gas_moisture": flow(7.5 - 0.25 * (oxygen - 5.5) + 0.3 * s.wander(DAY), 0.1),
        "ambient_temp": Tag(ambient, 0.1),
        **bystanders(s, _BYSTANDERS, 8 * HOUR),
    }
    logger_off = s.during(20 * DAY + 7 * HOUR, 21 * HOUR, 83 * DAY) | s.during(47 * DAY, 6 * DAY, 131 * DAY)
    return {name: replace(tag, values=np.where(logger_off, np.nan, tag.values)) for name, tag in tags.items()}


COAL_PLANT = Plant(
    name="coal-plant",
    summary="a coal power station with 14 tags at 10 min, and SO2, NOx and dust",
    tick=10 * MINUTE,
    cadence=10 * MINUTE,
    days=120,
    simulate=_simulate,
    drivers={
        "SO2": ("coal_sulphur", "O2"),
        "NOx": ("load", "O2"),
        "dust": ("load", "coal_ash", "precipitator_voltage"),
    },
    irrelevant=tuple(_BYSTANDERS),
    settings=_SETTINGS,
)
