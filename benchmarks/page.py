"""What the live page and /metrics cost the daemon: python -m benchmarks.page"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig.plant import STEP, unit_toml
from simulator.demo.script import PARTS
from softsensor.domain.durations import HOUR
from tests.servers import Daemon
from tests.service.site import Site, unit

BOILER = PARTS[0]
REQUESTS = 30


def cpu_ms(daemon: Daemon) -> float:
    return int(Path(f"/proc/{daemon.process.pid}/schedstat").read_text().split()[0]) / 1e6


def measure(site: Site, units: int) -> None:
    """The first boiler has a full chart, and the others their last few steps."""
    names = [f"boiler{number}" for number in range(units)]
    tables = [unit_toml(name, cadence=STEP) for name in names]
    site.open_broker().configure("\n".join([*tables, unit()]))  # the last one hears the marker
    daemon = site.run()
    scans = [
        {"ts": scan.due, "values": scan.values} for scan in BOILER.scans(3 * HOUR // BOILER.speed, ["CAL"])
    ]
    site.send(daemon, [(f"plant/{names[0]}/scan", scan) for scan in scans])
    site.send(daemon, [(f"plant/{name}/scan", scan) for name in names[1:] for scan in scans[-4:]])
    for path in ("/live", "/metrics"):
        costs = []
        for _ in range(REQUESTS + 1):
            before = cpu_ms(daemon)
            status, text = daemon.get(path)
            assert status == 200
            costs.append(cpu_ms(daemon) - before)
        later = sum(costs[1:]) / REQUESTS
        print(f"{units} units, {path}: {len(text) / 1000:.0f} kB, CPU {costs[0]:.0f} ms, then {later:.1f} ms")


if __name__ == "__main__":
    for count in (1, 200):
        with TemporaryDirectory() as folder, Site(Path(folder)) as plant:
            measure(plant, count)
