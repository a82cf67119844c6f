"""Shadow, promotion and rollback in a running daemon, on a real broker, with a scan each second."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, groupby
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from softsensor.bundle.folder import load_bundle, write_bundle
from softsensor.bundle.packing import pack_bundle
from softsensor.domain.durations import SECOND, parse_time
from softsensor.domain.marks import Signature
from softsensor.service.models.orders import Order, carry_out
from tests.service.models.conftest import CONFIG, scans
from tests.service.models.served import Served
from tests.service.site import in_process
from tests.web.test_metrics import scrape

PAST = 300  # seconds of history


def in_seconds(source, target):
    """The same model, for a plant that runs sixty times as fast."""
    bundle = load_bundle(source)
    manifest = replace(
        bundle.manifest,
        step=SECOND,
        cadences=dict.fromkeys(bundle.manifest.cadences, SECOND),
        targets=[replace(own, delay=2 * SECOND) for own in bundle.manifest.targets],
    )
    graphs = [(source / f"{name}.onnx").read_bytes() for name in ("estimator", "forecaster")]
    return write_bundle(target, manifest, *graphs, bundle.learned).id


def test_shadow_promote_and_rollback(site, retrained):
    old = in_seconds(retrained.folder / "bundle", site.folder / "bundle")
    new = in_seconds(retrained.folder / "out/bundle", site.folder / "new")
    site.configure(CONFIG.replace('"1m"', '"1s"').replace('"2m"', '"2s"'))
    start, stop, served = int(time.time()) - PAST, Event(), Served(site.folder)

    def scan(number):
        return (start + number) * SECOND, scans(number, number + 1)[-1][1] | {"CAL": 0}

    def publish():
        for number in count(PAST):
            if stop.wait(start + number - time.time()):
                return
            site.client.publish("plant/a", dict(zip(("ts", "values"), scan(number), strict=True)))

    def estimates():
        return site.client.records("softsensor/a/estimate/NOx")

    def wait_for(model_id):
        daemon.wait_until(lambda: [own["bundle_id"] for own in estimates()[-2:]] == [model_id] * 2)

    served.feed(map(scan, range(PAST)))
    order = Order("a", "end", Signature("", 0, ""), files=pack_bundle(load_bundle(site.folder / "new")))
    carry_out(order, served.unit, served.hub.store, served.hub.outbox)
    served.kill()
    daemon = site.run()
    with ThreadPoolExecutor() as pool:
        pool.submit(publish)
        try:
            daemon.wait_until(lambda: ("shadow_absolute_error", "candidate", "NOx", "a") in scrape(daemon))
            shadow = json.loads(daemon.get("/live")[1])["unit"]["shadow"]
            assert shadow["bundle_id"] == new and shadow["scores"]["NOx"]["incumbent"]["error"] > 0
            assert not [body for _, body in site.client.messages if new.encode() in body]
            in_process("model", "promote", site.config)
            wait_for(new)
            in_process("model", "rollback", site.config)
            wait_for(old)
        finally:
            stop.set()
    assert [key for key, _ in groupby(own["bundle_id"] for own in estimates())] == [old, new, old]
    seconds = [parse_time(own["time"]) // SECOND for own in estimates()]
    assert seconds == [*range(seconds[0], seconds[-1] + 1)]
    maps = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    assert "torch" not in maps and "pandas" not in maps
