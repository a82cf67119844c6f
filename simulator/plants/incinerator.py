"""A grate incinerator for municipal waste, with urea injection, a lime scrubber and a bag filter."""

from itertools import product

import numpy as np

from simulator.plants.instruments import Analyser, Tag, bystanders, flag, flow
from simulator.plants.plant import Plant
from simulator.plants.signals import Signals
from softsensor.domain.durations import DAY, HOUR, MINUTE, SECOND
from softsensor.domain.samples import Floats

_SIDES = ("left", "right")
# Each grate zone's usual temperature and share of the primary air.
_ZONES = {
    "drying_1": (190, 0.08), "drying_2": (230, 0.10), "burning_1": (310, 0.20), "burning_2": (340, 0.24),
    "burning_3": (300, 0.18), "burning_4": (250, 0.12), "burnout": (170, 0.08),
}  # fmt: skip
# The flue gas on its way through the boiler, and its usual temperature there.
_PASSES = {
    "pass_1": 900, "pass_2": 760, "pass_3": 640, "superheater_3": 570, "superheater_2": 500,
    "superheater_1": 430, "evaporator": 360, "economiser": 220,
}  # fmt: skip
_MACHINES = (
    "crane_1", "crane_2", "compressor_1", "compressor_2", "cooling_pump_1", "cooling_pump_2", "leachate_pump",
    "slag_conveyor", "ash_conveyor", "demin_pump", "hydraulic_pump", "bunker_fan", "shredder", "slag_crane",
)  # fmt: skip
_STORES = ("leachate_tank", "demin_tank", "oil_tank", "fire_water_tank", "ash_silo", "slag_pit", "bunker")
_GAUGES = {"current": (42, 4), "bearing_temp": (56, 3), "winding_temp": (71, 4), "vibration": (2.4, 0.3)}
_BYSTANDERS = {
    **{f"{machine}_{gauge}": usual for machine in _MACHINES for gauge, usual in _GAUGES.items()},
    **{f"{tank}_level": (60, 8) for tank in _STORES},
}

_SETTINGS = """\
step = "1h"
horizon = 3
running_when = "steam_flow > 20"
hurst_window = 128

[{unit}.targets.NOx]
uom = "mg/Nm3"
range = [0, 1000]
delay = "2m"
invalid_when = ["CAL == 1"]
settle = "3m"
limits = { "1h" = 250, "24h" = 200 }

[{unit}.targets.SO2]
uom = "mg/Nm3"
range = [0, 500]
delay = "2m"
invalid_when = ["CAL == 1"]
settle = "3m"
limits = { "1h" = 80, "24h" = 50 }

[{unit}.targets.HCl]
uom = "mg/Nm3"
range = [0, 200]
delay = "2m"
invalid_when = ["CAL == 1"]
settle = "3m"
limits = { "1h" = 20, "24h" = 10 }

[{unit}.tags.CAL]
role = "analyser"

[{unit}.training]
lookback = 3
forecast_lookback = 8
"""


def _simulate(s: Signals) -> dict[str, Tag]:
    heat = 0.8 * s.wander(5 * HOUR) + 0.5 * s.wander(20 * MINUTE)  # the waste's heating value
    load = s.lag(1 + 0.08 * s.setpoint(6 * HOUR) + 0.025 * heat, 8 * MINUTE)
    oxygen = 7.5 - 0.3 * heat + 0.7 * s.wander(3 * HOUR) + 0.3 * s.wander(4 * MINUTE)
    furnace = s.lag(980 + 220 * (load - 1) + 20 * heat - 8 * (oxygen - 7.5), 4 * MINUTE)
    urea = 45 + 14 * s.lag(s.setpoint(4 * HOUR), 2 * MINUTE)
    lime = 900 + 260 * s.lag(s.setpoint(5 * HOUR), 2 * MINUTE)
    scrubber = 150 + 4 * s.wander(3 * HOUR)
    air = 62 * load * 13.5 / (21 - oxygen)

    # What the waste holds of nitrogen, sulphur and chlorine is not measured.
    nitrogen, sulphur, chlorine = (s.wander(2 * DAY) + 0.8 * s.wander(15 * MINUTE) for _ in range(3))
    nox = 0.003 * (furnace - 980) + 0.09 * (oxygen - 7.5) - 0.014 * (urea - 45) + 0.025 * nitrogen
    so2 = 0.006 * (furnace - 980) - 0.0014 * (lime - 900) + 0.03 * (scrubber - 150) + 0.06 * sulphur
    hcl = 1.5 * (load - 1) - 0.0012 * (lime - 900) + 0.04 * (scrubber - 150) + 0.05 * chlorine
    analyser = Analyser(
        s,
        delay=2 * MINUTE,
        calibrating=s.during(7 * HOUR + 10 * MINUTE, 10 * MINUTE, DAY),
        down=s.during(2 * DAY + 14 * HOUR, 3 * HOUR, 11 * DAY),
    )
    return {
        "NOx": analyser.reading(s.lag(165 * np.exp(nox), MINUTE), span=400, noise=2),
        "SO2": analyser.reading(s.lag(28 * np.exp(so2), 3 * MINUTE), span=160, noise=0.6),
        "HCl": analyser.reading(s.lag(6.5 * np.exp(hcl), 5 * MINUTE), span=48, noise=0.15, decimals=2),
        "CAL": flag(analyser.calibrating),
        "steam_flow": flow(58 * load, 0.3),
        "furnace_temp": Tag(furnace, 2, 0),
        "O2": flow(oxygen, 0.1),
        "urea_flow": flow(urea, 0.4),
        "lime_slurry_flow": flow(lime, 6, 0),
        "scrubber_outlet_temp": Tag(scrubber, 0.3),
        **_grate(s, load, heat, air),
        **_boiler(s, load, furnace),
        **_gas_path(s, load, air, scrubber),
        **bystanders(s, _BYSTANDERS, 2 * HOUR),
    }


def _follower(s: Signals, values: Floats, spread: float) -> Tag:
    """A tag that follows the process, with a local disturbance of this size."""
    return Tag(
        values + spread * s.wander(2 * HOUR), spread / 5, 0 if spread >= 4 else 1 if spread >= 0.4 else 2
    )


def _grate(s: Signals, load: Floats, heat: Floats, air: Floats) -> dict[str, Tag]:
    speed = 50 * load - 4 * heat
    tags = {f"feeder_{side}_{n}_speed": _follower(s, speed, 4) for side, n in product(_SIDES, "12")}
    for order, (zone, (temp, share)) in enumerate(_ZONES.items(), 1):
        burning = s.lag(0.5 * (load - 1) + 0.03 * heat, 5 * MINUTE, 4 * order * MINUTE)
        for side in _SIDES:
            tags |= {
                f"{zone}_{side}_inner_temp": _follower(s, temp * (1.05 + burning), 8),
                f"{zone}_{side}_outer_temp": _follower(s, temp * (0.95 + burning), 8),
                f"{zone}_{side}_air_flow": _follower(s, share * air / 2, 0.4),
                f"{zone}_{side}_air_damper": _follower(s, 20 + 3 * share * air, 4),
                f"{zone}_{side}_air_pressure": _follower(s, 10 * (air / 62) ** 2, 1),
                f"{zone}_{side}_speed": _follower(s, speed * (1 - order / 12), 4),
            }
    return tags


def _boiler(s: Signals, load: Floats, furnace: Floats) -> dict[str, Tag]:
    fouling = s.lag(s.time % (8 * HOUR) / (8 * HOUR), 10 * MINUTE)  # soot is blown once a shift
    places = (*_SIDES, "middle")
    tags = {
        f"chamber_{place}_temp_{level}": _follower(s, furnace + 60 - 25 * level, 18)
        for place, level in product(places, range(1, 5))
    }
    for order, (name, temp) in enumerate(_PASSES.items(), 1):
        gas = s.lag(temp * (1 + 0.3 * (load - 1) + (furnace - 980) / 2500), order * MINUTE) + 12 * fouling
        tags |= {f"{name}_{place}_gas_temp": _follower(s, gas, 7) for place in places}
        tags[f"{name}_draught"] = _follower(s, -45 * order * load**2, 9)
    return tags | {
        "steam_temp": _follower(s, 400 + 20 * (load - 1), 2),
        "steam_pressure": _follower(s, 38 + 2 * load, 0.4),
        "drum_pressure": _follower(s, 39 + 6 * load, 0.4),
        "drum_level": _follower(s, 80 * (load - s.lag(load, 10 * MINUTE)), 6),
        "feedwater_flow": _follower(s, 59 * s.lag(load, 3 * MINUTE), 1),
        "feedwater_temp": _follower(s, 122 + 8 * load, 1),
        "generator_power": _follower(s, 12 * load, 0.2),
        **{f"spray_{n}_flow": _follower(s, 1.5 + (furnace - 980) / 200, 0.15) for n in "12"},
    }


def _gas_path(s: Signals, load: Floats, air: Floats, scrubber: Floats) -> dict[str, Tag]:
    gas = 1.45 * air
    tags = {
        "primary_air_flow": _follower(s, air, 1),
        "primary_air_temp": _follower(s, 150 + 20 * load, 4),
        "secondary_air_flow": _follower(s, 0.25 * air, 1),
        "secondary_air_temp": _follower(s, 30 + 4 * s.cycle(14), 2),
        "flue_gas_flow": _follower(s, gas, 1.5),
        "stack_temp": _follower(s, scrubber - 12, 3),
        "scrubber_water_flow": _follower(s, 2.4 * load - (scrubber - 150) / 40, 0.15),
        "atomiser_speed": _follower(s, np.full_like(load, 11000), 40),
        "activated_carbon_flow": _follower(s, 0.12 * gas, 0.5),
    }
    for fan, usual in {"primary_fan": 180, "secondary_fan": 70, "draught_fan": 320}.items():
        tags[f"{fan}_current"] = _follower(s, usual * (air / 62) ** 2, 5)
        tags[f"{fan}_speed"] = _follower(s, 1.1 * air, 1.5)
    for cell in range(1, 14):
        cake = s.time % (90 * MINUTE + cell * MINUTE) / (90 * MINUTE)
        tags[f"bag_filter_{cell}_pressure_drop"] = _follower(s, (gas / 90) ** 2 * (11 + 3 * cake), 0.5)
    return tags


INCINERATOR = Plant(
    name="incinerator",
    summary="a waste incinerator with 239 tags at 1 s, and NOx, SO2 and HCl for an hourly model",
    tick=MINUTE,
    cadence=SECOND,
    days=13,
    simulate=_simulate,
    drivers={
        "NOx": ("furnace_temp", "O2", "urea_flow"),
        "SO2": ("furnace_temp", "lime_slurry_flow", "scrubber_outlet_temp"),
        "HCl": ("steam_flow", "lime_slurry_flow", "scrubber_outlet_temp"),
    },
    irrelevant=tuple(_BYSTANDERS),
    settings=_SETTINGS,
)
