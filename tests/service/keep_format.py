"""Keeps a small state file of the present format. Run it once, after raising `store.FORMAT`:

python -m tests.service.keep_format

It is that of a daemon killed after `messages(0, 89)`, the last 20 minutes of them in its journal.
"""

import gzip
import sqlite3
from contextlib import closing
from math import cos, sin
from pathlib import Path
from tempfile import TemporaryDirectory

from softsensor.service.store import FILE_NAME, FORMAT
from tests.service.site import START, Site, scans, unit

BUNDLE = Path(__file__).resolve().parents[1] / "formats/bundle-1"
UNITS = f"""{unit()}
{unit("b", f'bundle = "{BUNDLE}"')}delay = "2m"
invalid_when = ["CAL == 1"]
limits = {{ "1h" = 128, "24h" = 135 }}
[units.b.tags]
fuel_total.role = "totaliser"
"""


def messages(first, last):
    """Unit a has only averages. Unit b, which is synthetic too, has a model and limits."""
    modelled = []
    for minute in range(first, last + 1):
        values = {"load": 10 + sin(minute), "air": 10 + cos(minute / 3), "CAL": minute == 50}
        values |= {"fuel_total": 10 * minute + sin(minute / 2), "NOx": 132 + 4 * sin(minute - 2)}
        modelled.append(("plant/b/scan", {"ts": START + minute * 60_000, "values": values}))
    return scans(first, last) + modelled


if __name__ == "__main__":
    with TemporaryDirectory() as folder, Site(Path(folder)) as site:
        site.open_broker().configure(UNITS)
        daemon = site.run()
        site.send(daemon, messages(0, 69))
        daemon.stop()
        site.send(daemon.start(), messages(70, 89))
        daemon.kill()
        state = site.folder / "state" / FILE_NAME
        with closing(sqlite3.connect(state)) as db:
            db.execute("VACUUM")
        kept = Path(__file__).with_name("formats") / f"state-{FORMAT}.db.gz"
        kept.write_bytes(gzip.compress(state.read_bytes(), mtime=0))
