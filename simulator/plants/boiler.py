"""A tangentially fired coal boiler of 660 MW that follows the grid's demand."""

import numpy as np

from simulator.plants.instruments import Analyser, Tag, bystanders, flag, flow
from simulator.plants.plant import Plant
from simulator.plants.signals import Signals
from softsensor.domain.durations import DAY, HOUR, MINUTE, SECOND

_BYSTANDERS = {
    "cooling_water_temp": (18, 1.5),
    "instrument_air_pressure": (7, 0.2),
    "lube_oil_temp": (44, 1),
    "demin_tank_level": (70, 8),
    "generator_h2_purity": (98.2, 0.2),
    "sootblower_steam_pressure": (24, 0.8),
}

_SETTINGS = """\
step = "30s"
horizon = 20
running_when = "load > 100"

[{unit}.targets.NOx]
uom = "mg/Nm3"
range = [0, 2000]
delay = "2m"
invalid_when = ["CAL == 1"]
settle = "2m"
limits = { "1h" = 350, "24h" = 335 }

[{unit}.tags.CAL]
role = "analyser"
"""


def _simulate(s: Signals) -> dict[str, Tag]:
    demand = 0.78 + 0.08 * s.cycle(17) + 0.11 * s.setpoint(80 * MINUTE) + 0.01 * s.wander(10 * MINUTE)
    load = s.lag(demand, 6 * MINUTE)
    coal = 265 * s.lag(demand, 4 * MINUTE) * (1 + 0.01 * s.wander(DAY))
    # Mills A to F feed the burner rows from the bottom up. The top one runs at high load only.
    shares = [1 + 0.06 * s.wander(2 * HOUR) for _ in "ABCDE"]
    shares.append(s.lag(load > 0.8, 2 * MINUTE) * (1 + 0.06 * s.wander(2 * HOUR)))
    mills = dict(zip("ABCDEF", coal * np.array(shares) / np.sum(shares, axis=0), strict=True))
    # Air lags behind coal, so the oxygen dips whenever the load rises.
    oxygen = 3.4 - 2 * (load - 0.8) - 6 * (coal / 265 - load) + 0.3 * s.wander(40 * MINUTE)
    oxygen += 0.1 * s.wander(3 * MINUTE)
    air = 7.2 * coal * 21 / (21 - oxygen)
    # Once a shift, the overfire air is throttled while its nozzles are cleaned.
    cleaning = s.lag(s.during(2 * HOUR + 15 * MINUTE, 45 * MINUTE, 8 * HOUR), 3 * MINUTE)
    staging = (58 + 12 * s.lag(s.setpoint(3 * HOUR), MINUTE)) * (1 - 0.8 * cleaning)
    overfire = {row: staging + 3 * s.wander(HOUR) for row in "123"}
    tilt = 12 * s.lag(s.setpoint(2 * HOUR), MINUTE)

    formed = (
        0.45 * (load - 0.8)
        + 0.11 * (oxygen - 3.4)
        - 0.009 * (sum(overfire.values()) / 3 - 58)
        + 0.0016 * mills["F"]
        + 0.004 * tilt
        + 0.025 * s.wander(2 * DAY)  # nitrogen in the coal, which nothing measures
        + 0.008 * s.wander(5 * MINUTE)
    )
    nox = s.lag(268 * np.exp(formed), MINUTE, 30 * SECOND)
    analyser = Analyser(
        s,
        delay=2 * MINUTE,
        calibrating=s.during(5 * HOUR, 12 * MINUTE, DAY),
        down=s.during(DAY + 13 * HOUR, 95 * MINUTE, 9 * DAY),
    )
    return {
        "NOx": analyser.reading(nox, span=800, noise=1.5),
        "CAL": flag(analyser.calibrating),
        "load": flow(660 * load, 1),
        "coal_flow": flow(coal, 1),
        "air_flow": flow(air, 8, 0),
        "O2": flow(oxygen, 0.04, 2),
        "burner_tilt": Tag(tilt, 0.1),
        "furnace_exit_temp": Tag(s.lag(860 + 260 * load + tilt, 3 * MINUTE) + 6 * s.wander(HOUR), 2),
        **{f"mill_{mill}_coal": flow(rate, 0.3) for mill, rate in mills.items()},
        **{f"mill_{m}_primary_air": flow(18 + 1.5 * r + 2 * s.wander(HOUR), 0.6) for m, r in mills.items()},
        **{f"overfire_damper_{row}": flow(opening, 0.2) for row, opening in overfire.items()},
        **{f"secondary_air_{side}": flow(0.36 * air + 12 * s.wander(HOUR), 5, 0) for side in "AB"},
        "windbox_pressure": Tag(0.45 * (air / 1800) ** 2 * (1.6 - staging / 100), 0.02, 2),
        **bystanders(s, _BYSTANDERS, HOUR),
    }


BOILER = Plant(
    name="boiler",
    summary="a coal boiler with 31 tags at 30 s, and NOx",
    tick=30 * SECOND,
    cadence=30 * SECOND,
    days=7,
    simulate=_simulate,
    drivers={"NOx": ("load", "O2", "mill_F_coal", "burner_tilt", *(f"overfire_damper_{n}" for n in "123"))},
    irrelevant=tuple(_BYSTANDERS),
    settings=_SETTINGS,
)
