import shutil
import signal

import pandas as pd
import pytest

from tests.service.fake_influx import FakeInflux
from tests.service.oracle import assert_equals_backtest, from_mqtt
from tests.service.site import in_process, scans, unit, whole_hours


def reload(daemon):
    def attempts():
        counters = daemon.status()["counters"]
        return counters["reloads"] + counters["reloads_refused"]

    before = attempts()
    daemon.send(signal.SIGHUP)
    daemon.wait_until(lambda: attempts() > before)


def test_reloads_in_mid_stream_change_no_record(site, trained):
    site.configure(trained.unit())
    daemon = site.run()
    site.client.publish_all(trained.scans(0, 250))
    site.configure(trained.unit() + unit("b"))
    reload(daemon)
    daemon.wait_until(lambda: len(daemon.events("Subscribed")) == 2)
    site.client.publish_all(trained.scans(251, 500) + scans(0, 60, "b"))
    reload(daemon)
    site.send(daemon, trained.scans(501, 719))
    assert_equals_backtest(from_mqtt(site.client, "softsensor/a/"), trained.results)
    assert site.hours("b") == whole_hours(1)
    assert daemon.status()["counters"]["connections"] == 2  # only new topics need a new connection


def test_bad_configuration_or_bundle_is_refused_and_the_old_one_runs(site, trained):
    broken = shutil.copytree(trained.bundle, site.folder / "broken")
    next(broken.glob("*.onnx")).write_bytes(b"junk")
    site.configure(trained.unit())
    daemon = site.run()
    mistakes = {
        "horizn": trained.unit(settings="horizn = 3"),
        "broken": trained.unit(bundle=broken),
        "step": trained.unit().replace('"1m"', '"2m"'),
        "Restart": trained.unit(),
    }
    for number, (words, text) in enumerate(mistakes.items()):
        site.configure(text)
        if words == "Restart":
            site.config.write_text('state_dir = "other"\n' + site.config.read_text())
        reload(daemon)
        assert words in daemon.events("Reload refused")[-1]["error"]
        assert words in daemon.status()["units"]["a"]["alarms"]["reload"]
        site.send(daemon, trained.scans(180 * number, 180 * number + 179))
    assert "Restart" in site.alarm("reload")
    assert_equals_backtest(from_mqtt(site.client, "softsensor/a/"), trained.results)
    site.configure(trained.unit())
    reload(daemon)
    daemon.wait_until(lambda: site.alarm("reload") is False)


@pytest.fixture(scope="module")
def other_bundle(trained):
    path = trained.folder / "other"
    until = (trained.table.index[0] - pd.Timedelta("6h")).isoformat()
    arguments = "--until", until, "--network", "linear", "--bundle", path
    in_process("train", trained.folder / "plant.toml", trained.folder / "all.csv", *arguments)
    return path


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_new_bundle_keeps_windows_and_averages_and_starts_warm(site, trained, other_bundle, how):
    """Unit a's analyser has read 30 too high and b's has not, so only their corrections differ."""
    site.configure(trained.unit("a") + trained.unit("b"))
    daemon = site.run()
    biased = trained.scans(0, 360, "a")
    for _, payload in biased:
        payload["values"]["NOx"] += 30
    site.send(daemon, biased[:330] + trained.scans(0, 329, "b"))
    old = [site.client.records(f"softsensor/{name}/estimate/NOx")[-10] for name in "ab"]
    assert old[0]["value"] - old[1]["value"] > 20

    site.configure(trained.unit("a", other_bundle) + trained.unit("b", other_bundle))
    if how == "reload":
        reload(daemon)
    else:
        daemon.stop()
        daemon.start()
    site.send(daemon, biased[330:] + trained.scans(330, 360, "b"))
    new = [site.client.records(f"softsensor/{name}/estimate/NOx")[-31] for name in "ab"]
    assert new[0]["bundle_id"] != old[0]["bundle_id"]
    assert new[0]["status"] != "warming_up"
    assert new[0]["value"] - new[1]["value"] == pytest.approx(30, abs=3)
    hourly = trained.table["NOx"].resample("1h").mean()[:6]
    assert list(site.hours("b").values()) == [(pytest.approx(mean), 1) for mean in hourly]


def test_new_step_and_cadence_keep_the_open_hour(site):
    daemon = site.run()
    site.send(daemon, scans(0, 30))
    site.configure(unit().replace('"1m"', '"2m"') + 'cadence = "1m"\n')
    reload(daemon)
    site.send(daemon, scans(31, 64))
    assert site.hours() == whole_hours(1)


def test_what_is_removed_leaves_no_alarm_and_its_waiting_records_are_counted(site):
    fake = site.enter_context(FakeInflux())
    fake.answer = lambda request: (503,)
    site.configure(unit("b") + unit() + 'limits = { "1h" = 1 }\n', influx=fake)
    daemon = site.run()
    site.send(daemon, scans(0, 61))
    assert site.alarm("limit_exceeded_1h/NOx")
    site.configure(unit("b"))
    reload(daemon)
    daemon.wait_until(lambda: site.alarm("limit_exceeded_1h/NOx") is False)
    assert daemon.status()["counters"]["dropped"]["influxdb_removed"][""] > 61
