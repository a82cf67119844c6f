"""Keeps a small state file of the present format. Run it once, after raising `store.FORMAT`:

python -m tests.service.keep_format
"""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from softsensor.service.store import FILE_NAME, FORMAT
from tests.service.site import Site, scans

with TemporaryDirectory() as folder, Site(Path(folder)) as site:
    daemon = site.open_broker().run()
    site.send(daemon, scans(0, 69))
    daemon.stop()
    site.send(daemon.start(), scans(70, 89))
    daemon.kill()
    state = site.folder / "state" / FILE_NAME
    with closing(sqlite3.connect(state)) as db:
        db.execute("VACUUM")
    kept = Path(__file__).with_name("formats") / f"state-{FORMAT}.db.gz"
    kept.write_bytes(gzip.compress(state.read_bytes(), mtime=0))
