"""A boiler with an SCR under feedback control, whose true gains are known."""

from dataclasses import replace

import numpy as np

from simulator.plants.instruments import Tag, bystanders, flow
from simulator.plants.plant import Plant, Run
from simulator.plants.reactor import TICK, USUAL_AIR, USUAL_LOAD, USUAL_NOX, Design, Reactor, Surroundings
from simulator.plants.signals import Signals
from softsensor.domain.durations import DAY, HOUR, MINUTE, format_duration
from softsensor.domain.samples import Samples

_BYSTANDERS = {"cooling_water_temp": (18.0, 1.5), "lube_oil_temp": (44.0, 1.0)}

_SETTINGS = """\
step = "30s"
horizon = 20
load = "load"

[{{unit}}.targets.NOx]
uom = "mg/Nm3"
delay = "{delay}"
limits = {{ "1h" = 100 }}

[{{unit}}.targets.NH3]
uom = "mg/Nm3"
delay = "{delay}"
limits = {{ "1h" = 5 }}

[{{unit}}.tags.urea]
uom = "l/h"

[{{unit}}.tags.overfire_air]
uom = "%"

[{{unit}}.controls.urea]
range = [0, 600]
max_move = 60
{urea}
[{{unit}}.controls.overfire_air]
range = [40, 60]
max_move = 5
{air}
[{{unit}}.controls.atomising_air]
range = [2, 4]
max_move = 0.3
"""


class Scr:
    """One run, which can go on bit by bit."""

    def __init__(self, design: Design, s: Signals) -> None:
        self._design, tested = design, design.moved_by is not None
        load = s.lag(USUAL_LOAD + 0.08 * s.cycle(17) + 0.1 * s.setpoint(5 * HOUR), 10 * MINUTE)
        air = USUAL_AIR + 8 * s.setpoint(3 * HOUR) * tested + 2 * s.wander(3 * HOUR) * (not tested)
        fuel = s.lag(np.maximum(s.setpoint(2 * HOUR) - 0.5, 0) * 2 * design.surges, 5 * MINUTE)
        formed = 90 * (load - USUAL_LOAD) + 7 * s.wander(2 * HOUR) + 2 * s.wander(6 * MINUTE) + fuel
        moves, still = design.move * s.setpoint(design.hold), np.zeros(len(load))
        self._error = design.noise * s.random().standard_normal(len(load))
        setpoint = USUAL_NOX + (design.gain * moves if design.moved_by == "NOx_setpoint" else still)
        bias = moves if design.moved_by in ("urea_bias", "urea") else still
        ageing = 3 * s.wander(2 * DAY) + s.wander(10 * MINUTE)
        supply = design.supply_noise * s.wander(5 * MINUTE)
        self.reactor = Reactor(
            design.by_hand() if design.moved_by == "urea" else design,
            Surroundings(load, formed, air, ageing, self._error, supply, setpoint, bias),
        )
        self._slip_wander = 0.1 * s.wander(HOUR)
        self._given = {
            "load": flow(300 * load, 0.5),
            "NOx_setpoint": Tag(setpoint),
            # It follows the load and the fuel, and does nothing to either gas.
            "atomising_air": flow(3 + 0.004 * formed + 0.04 * s.wander(HOUR), 0.004, 2),
            "catalyst_temp": Tag(s.lag(250 + 120 * load, 15 * MINUTE) + 2 * s.wander(HOUR), 0.3),
            **bystanders(s, _BYSTANDERS, HOUR),
        }

    def advance(self, ticks: int, more_urea: float = 0, more_air: float = 0) -> dict[str, Tag]:
        """Gives those ticks' tags. The NOx analyser's noise is in them, as the controller acts on it."""
        design, log, first = self._design, self.reactor.log, len(self.reactor.log)
        self.reactor.advance(ticks, more_urea, more_air)
        rows = np.arange(first, len(log))
        sampled = np.maximum(rows - design.analyser_delay // TICK, 0)
        nox, slip = np.transpose([log[row][:2] for row in sampled.tolist()])
        urea, bias, air, inlet = np.transpose(log[first:])[2:]
        return {
            "NOx": flow(nox + self._error[rows], 0),
            "NH3": flow(slip + self._slip_wander[sampled], 0.05 * design.noise, 2),
            "urea": flow(urea, design.meter_noise),
            "urea_bias": Tag(bias),
            "overfire_air": flow(air, 0.1),
            **({"NOx_inlet": flow(inlet, 2)} if design.inlet_logged else {}),
            **{name: replace(tag, values=tag.values[rows]) for name, tag in self._given.items()},
        }

    def samples(self, ticks: int, more_urea: float = 0, more_air: float = 0) -> Samples:
        """Advances, and gives what the instruments send."""
        first = len(self.reactor.log)
        run = Run(self.advance(ticks, more_urea, more_air), TICK, TICK, ticks * TICK, seed=first)
        times, table = map(np.concatenate, zip(*run.tables(), strict=True))
        return Samples.from_table(run.names, times + first * TICK, table)


def scr_plant(design: Design) -> Plant:
    moved_by = {"urea": design.moved_by, "air": design.moved_by and "overfire_air"}
    lines = {key: f'moved_by = "{tag}"\n' if tag else "" for key, tag in moved_by.items()}
    return Plant(
        name="scr",
        summary=(
            f"a boiler with an SCR at 30 s, NOx and NH3 slip. True gains: urea {design.gain:g} on NOx and "
            f"{design.slip_gain:g} on NH3, overfire_air {design.air_gain:g} on NOx, atomising_air none"
        ),
        tick=TICK,
        cadence=TICK,
        days=14,
        simulate=lambda s: Scr(design, s).advance(len(s.time)),
        drivers={"NOx": ("urea", "NOx_inlet"), "NH3": ("urea", "NOx_inlet")},
        irrelevant=tuple(_BYSTANDERS),
        settings=_SETTINGS.format(delay=format_duration(design.analyser_delay), **lines),
    )


SCR = scr_plant(Design())
