"""Which stretch of each synthetic plant the demo shows, how fast, and what goes wrong in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from simulator.faults.fault import parse_fault
from simulator.operator import Operator
from simulator.plants import BOILER, COAL_PLANT, INCINERATOR, SCR
from simulator.plants.plant import START, Plant, Run
from simulator.plants.reactor import TICK, Design
from simulator.plants.scr import Scr
from simulator.plants.signals import Signals
from simulator.scans import Scan, to_scans
from softsensor.bundle.folder import load_bundle
from softsensor.domain.durations import DAY, HOUR, MINUTE, SECOND

BUNDLES = Path(__file__).parent / "bundles"


@dataclass(frozen=True)
class Part:
    plant: Plant
    cadence: int
    training: int  # the length of history that trains its bundle; the show starts where that ends
    lead_in: int  # the end of that history, sent at once to fill the windows
    speed: int
    outage: str = ""  # when the analyser fails, from the start of the show

    @property
    def start(self) -> int:
        return START + self.training

    def unit_toml(self) -> str:
        return self.plant.unit_toml()

    def run(self, beyond_training: int = 0) -> Run:
        return self.plant.run((self.training + beyond_training) / DAY, cadence=self.cadence)

    def scans(self, length: int, declared: Iterable[str]) -> Iterator[Scan]:
        """The lead-in, of the model's and the `declared` tags; then `length` of the viewer's time."""
        run, first = self.run(length * self.speed), self.start - self.lead_in
        fault = f"bad tags={','.join(self.plant.drivers)} {self.outage}"
        outage = parse_fault(fault, run.names, self.start, "UTC")
        # The other tags' hourly averages would hold the show up by seconds.
        needed = {*load_bundle(BUNDLES / self.plant.name).manifest.inputs, *declared}
        for scan in outage.inject(to_scans(run.chunks(first), first), Random(0)):
            if scan.due < self.start:
                scan.values = {tag: value for tag, value in scan.values.items() if tag in needed}
            yield scan


@dataclass(frozen=True)
class Operated(Part):
    """The SCR, which is simulated as the show goes on, so that its operator can follow the advice."""

    operator: Operator = field(default_factory=Operator)

    @property
    def responses(self) -> Path:
        return BUNDLES / f"{self.plant.name}-responses.json"

    def unit_toml(self) -> str:
        heading, rest = super().unit_toml().split("\n", 1)
        return f'{heading}\nresponses = "bundles/{self.responses.name}"\n{rest}'

    def scans(self, length: int, declared: Iterable[str]) -> Iterator[Scan]:
        end = self.training + length * self.speed
        scr = Scr(Design(), Signals(0, TICK, end))
        scr.reactor.advance((self.training - self.lead_in) // TICK)
        yield from to_scans([scr.samples(self.lead_in // TICK)])
        for time in range(self.training, end, TICK):
            yield from to_scans([scr.samples(1, *self.operator.watch(time, scr.reactor.log[-1].inlet))])


# The boiler's analyser fails first. From 18:15 its overfire air is throttled, and that hour ends too high.
PARTS = (
    Part(BOILER, 30 * SECOND, 7 * DAY + 17 * HOUR + 40 * MINUTE, 100 * MINUTE, 240, "at=6m for=20m every=5h"),
    Part(COAL_PLANT, 10 * MINUTE, 120 * DAY, 22 * HOUR, 1200, "at=14h for=3h every=3d"),
    # A row every five minutes is plenty for an hourly model, and spares the embedded broker.
    Part(INCINERATOR, 5 * MINUTE, 60 * DAY, 9 * HOUR, 1200, "at=20h for=5h every=4d"),
    # Just after 15:00 its fuel changes, and the urea loop runs out of authority.
    Operated(SCR, TICK, 8 * DAY + 14 * HOUR + 40 * MINUTE, 100 * MINUTE, 120),
)
