"""The synthetic SCR on a real broker and database: a warning, its advice, a what-if, and the hour saved."""

import json
import time

import numpy as np
import pytest

from simulator.demo.script import BUNDLES, PARTS
from simulator.operator import Operator
from simulator.plants.reactor import TICK, Design
from simulator.plants.scr import Scr
from simulator.plants.signals import Signals
from simulator.scans import to_scans
from softsensor.advice import load_responses
from softsensor.domain.durations import DAY, HOUR, MINUTE
from tests.servers import fetch
from tests.service.site import MARKER, Site, in_process

PART = PARTS[-1]
HOUR_OVER = slice((PART.training + 20 * MINUTE) // TICK, (PART.training + 80 * MINUTE) // TICK)


def test_an_operator_who_follows_the_advice_saves_the_hour(browser, tmp_path):
    scr, untouched = (Scr(Design(), Signals(0, TICK, PART.training + DAY)) for _ in range(2))
    scr.reactor.advance((PART.training - PART.lead_in) // TICK)
    untouched.reactor.advance(HOUR_OVER.stop)
    # Moved by whole hours to end within the last hour, so the advice may be 115 minutes old. The grace must
    # be longer, to keep it current, but shorter than the 130 minutes sent first, or no step would close.
    shift = (time.time_ns() // 1_000_000 - PART.start - 85 * MINUTE) // HOUR * HOUR
    operator = Operator()
    with Site(tmp_path) as site:
        influx = site.open_broker().open_influx()
        tables = (
            PART.unit_toml().replace("bundles/", f"{BUNDLES}/").replace("step =", 'grace = "125m"\nstep =')
        )
        site.configure(tables.replace("topics = [", f'topics = ["{MARKER}", '), influx=influx)
        daemon = site.run()

        def play(ticks):
            added = operator.watch(len(scr.reactor.log) * TICK, scr.reactor.log[-1].inlet)
            scans = to_scans([scr.samples(ticks, *added)], shift=shift)
            site.send(daemon, [("plant/scr/scan", {"ts": each.due, "values": each.values}) for each in scans])
            return site.client.records("softsensor/scr/advice/1h/NOx")

        advice = play((PART.lead_in + 30 * MINUTE) // TICK)
        while not advice:
            assert len(scr.reactor.log) < HOUR_OVER.stop
            advice = play(4)
        first = advice[0]
        assert site.client.records("softsensor/scr/alarm/limit_likely_1h/NOx")[0]["time"] == first["time"]
        assert (first["verdict"], first["control"]) == ("move", "urea")
        assert first["expected"] < 100 < first["projected"]

        for _ in browser.at_each_size(daemon.url):
            browser.wait_for(".alarm .advice", first["message"])
            now = json.loads(fetch(f"{daemon.url}/live")[1])["unit"]["controls"][0]["value"]
            for name, value, words in [
                ("urea", 900, "The history had urea only from"),
                ("atomising_air", 3, "What NOx does is not known."),
                ("urea", round(now + 10, 1), "NOx falls by"),
            ]:
                browser.script("document.getElementById('what-if-form').reset()")
                browser.find(f"#what-if input[name={name}]").send_keys(f"{value}\n")
                browser.wait_for("#what-if-answer", words)
            falls, rises = browser.texts(".effect h3")
            assert float(falls.split()[3]) == pytest.approx(10, rel=0.1)
            assert rises.startswith("NH3 rises by 0.")
            assert len(browser.texts(".effect .curve.forecast")) == 2
            assert "The 1h mean" in browser.text(".effect")
            assert all("400" in each for each in browser.complaints())  # the refusal
        assert fetch(f"{daemon.url}/what-if?unit=scr&set.urea=much")[0] == 400
        assert fetch(f"{daemon.url}/what-if?unit=scr&urea=240")[0] == 400

        followed = 0
        while len(scr.reactor.log) < HOUR_OVER.stop + 2:
            for each in advice[followed:]:
                operator.follow(each)
            followed, advice = len(advice), play(6)
        assert np.mean([tick.nox for tick in untouched.reactor.log[HOUR_OVER]]) > 110
        assert [*site.hours("scr").values()][-1][0] < 100
        assert (
            site.alarm("limit_exceeded_1h/NOx", "scr") is site.alarm("limit_exceeded_1h/NH3", "scr") is None
        )
        site.drain(daemon, ["influxdb"])
        in_process("advise", site.config, "--out", tmp_path / "advice")  # from the daemon's own history
        assert load_responses(tmp_path / "advice/responses.json").covered["urea"][1] > first["setting"] - 5
        stored = influx.query("SELECT * FROM advice WHERE target = 'NOx' AND period = '1h'")
        assert (stored[0]["message"], stored[0]["move"]) == (first["message"], first["move"])
