"""A Mosquitto that allows less than the daemon would like."""

import json
import signal

import pytest

from tests.commands import call, refusal
from tests.servers import Client, wait_until
from tests.service.site import MARKER, dropped, patched, scans, unit, whole_hours

LONG_NAME = "x" * 150


def reconfigure(site, old, new):
    config = site.broker.folder / "mosquitto.conf"
    config.write_text(config.read_text().replace(old, new))
    site.broker.stop()
    site.broker.start()
    site.client.wait_for_new_connection()


@pytest.mark.parametrize(
    ("setting", "protocol", "words"),
    [
        ("max_packet_size 550", "5", "max_packet_size"),
        ("max_packet_size 550", "3.1.1", "hangs up"),
        ("message_size_limit 480", "5", "message_size_limit"),
    ],
)
def test_record_that_is_too_large_is_set_aside_and_sent_after_a_reload(bare_site, setting, protocol, words):
    site = bare_site.open_broker(setting)
    site.configure(mqtt=f'protocol = "{protocol}"')
    daemon = site.run()
    messages = scans(0, 120)
    for _, body in messages:
        body["values"][LONG_NAME] = 1
    site.send(daemon, messages)
    assert site.hours() == whole_hours(2) and not site.hours(tag=LONG_NAME)
    assert words in wait_until(lambda: site.alarm("rejected"))
    assert protocol != "5" or daemon.status()["counters"]["connections"] == 1
    items = [each["item"].split(" ", 1) for each in daemon.status()["set_aside"]]
    assert f"softsensor/a/average/1h/{LONG_NAME}" in dict(items)

    reconfigure(site, setting, "")
    daemon.send(signal.SIGHUP)
    daemon.wait_until(lambda: not daemon.status()["set_aside"] and site.alarm("rejected") is False)
    assert {(topic, body.encode()) for topic, body in items} <= set(site.client.messages)


def test_old_alarm_that_is_sent_again_does_not_pass_for_the_present_one(bare_site):
    """An alarm's message is too large, and its shorter clearing is not."""
    site = bare_site.open_broker("max_packet_size 250")
    site.configure(unit(settings=f'tags.O2.label = "{"o" * 60}"'))
    daemon = site.run()
    site.send(daemon, [("plant/a/O2", {"ts": 0, "value": 1})])
    site.send(daemon, scans(0, 1))
    assert [each["active"] for each in site.client.records("softsensor/a/alarm/clock")] == [False]
    daemon.stop()
    reconfigure(site, "max_packet_size 250", "")
    daemon.start().wait_until(lambda: not daemon.status()["set_aside"])
    site.drain(daemon)
    assert [each["active"] for each in site.client.records("softsensor/a/alarm/clock")] == [
        False,
        True,
        False,
    ]
    with Client(site.broker, "softsensor/a/alarm/clock") as newcomer:
        assert not wait_until(newcomer.records)[0]["active"]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_broker_without_retain_is_served_and_still_admits_one_daemon(bare_site, protocol):
    site = bare_site.open_broker("retain_available false")
    site.configure(mqtt=f'protocol = "{protocol}"')
    daemon = site.run()
    site.send(daemon, [("plant/a/stray", {"ts": 0, "value": 1}), *scans(0, 60)])
    assert site.hours() == whole_hours(1) and site.alarm("clock")
    assert site.run(wait=False, env={"SOFTSENSOR_STATE_DIR": "second"}).process.wait(120) == 2
    assert "retain_available" in daemon.status()["broker_limits"][0]
    assert daemon.status()["counters"]["connections"] == 1
    daemon.kill()
    wait_until(lambda: ("softsensor/status/main", b"offline") in site.client.messages)


def test_broker_with_only_qos_0_is_served_under_an_alarm(bare_site):
    site = bare_site.open_broker("max_qos 0")
    daemon = site.run()
    assert "max_qos" in wait_until(lambda: site.alarm("broker"))
    for topic, body in scans(0, 60):
        site.client.paho.publish(topic, json.dumps(body))
    daemon.wait_until(lambda: site.hours() == whole_hours(1))
    assert "warning broker: The broker allows only QoS 0" in call("softsensor", "check", site.config).stdout
    assert daemon.status()["counters"]["connections"] == 1


def test_acl_that_hides_the_markers_fails_the_check_and_is_an_alarm_until_mended(bare_site):
    rules = bare_site.folder / "acl"
    rules.write_text(
        f"topic read plant/#\ntopic read {MARKER}\ntopic write softsensor/#\nuser tester\ntopic readwrite #\n"
    )
    site = bare_site.open_broker(f"acl_file {rules}", prepare=lambda paho: paho.username_pw_set("tester"))
    site.configure(mqtt='timeout = "2s"')
    quick = patched("import softsensor.service.mqtt.probe as probe; probe._PATIENCE = 1")
    daemon = site.run(launcher=quick)
    assert "delivers nothing" in refusal("softsensor", "check", site.config)
    assert "read and write softsensor/marker/softsensor-main" in site.alarm("broker")
    daemon.stop()
    site.client.publish_all([("plant/a/NOx", "2")] * 5000 + scans(0, 60))
    site.drain(daemon.start())
    assert site.hours() == whole_hours(1) and dropped(daemon)["stale_without_time"] == 5000
    rules.write_text("topic readwrite #\nuser tester\ntopic readwrite #\n")
    site.broker.send(signal.SIGHUP)
    daemon.wait_until(lambda: site.alarm("broker") is False)


def test_overflow_of_the_queue_is_an_alarm_that_names_the_setting(bare_site):
    site = bare_site.open_broker("max_queued_messages 1000")  # the default
    daemon = site.run()
    for count, overflows in ((990, 0), (1100, 1)):
        daemon.stop()
        site.client.publish_all([("plant/a/NOx", "2")] * count)
        daemon.start().wait_until(lambda: dropped(daemon).get("stale_without_time", 0) >= 990)

        def believed():
            site.send(daemon, [("plant/a/NOx", "3")])
            return daemon.status()["counters"]["samples"]

        wait_until(believed)
        assert daemon.status()["counters"]["queue_overflows"] == overflows
        assert bool(site.alarm("samples_lost")) == bool(overflows)
    assert "max_queued_messages" in site.alarm("samples_lost")


SLOW = """
import time, softsensor.service.mqtt.inflow as inflow, softsensor.service.units.hub as hub
inflow._FULL_MESSAGES, take = 10, hub.Hub.take
hub.Hub.take = lambda *arguments: time.sleep(0.4) or take(*arguments)
"""


def test_daemon_that_is_catching_up_is_not_evicted(site):
    """It cannot answer the second one's question, which is at the end of its queue."""
    site.run().stop()
    site.client.publish_all([("plant/a/NOx", "2" + " " * 20_000)] * 1500)
    first = site.run(wait=False, launcher=patched(SLOW))
    first.wait_until(lambda: first.events("Connected"))
    assert site.run(wait=False, env={"SOFTSENSOR_STATE_DIR": "second"}).process.wait(120) == 2
    assert first.status()["counters"]["connections"] == 1


def test_daemon_that_finds_its_name_taken_after_a_freeze_waits(site):
    first = site.run()
    first.send(signal.SIGSTOP)
    quick = patched("import softsensor.service.mqtt.probe as probe; probe._PATIENCE = 1")
    second = site.run(env={"SOFTSENSOR_STATE_DIR": "second"}, launcher=quick)
    first.send(signal.SIGCONT)
    first.wait_until(lambda: "instance" in first.status()["units"]["a"]["alarms"])
    site.send(second, scans(0, 60))
    assert site.hours() == whole_hours(1) and second.status()["counters"]["connections"] == 1
    second.stop()
    first.wait_until(lambda: site.alarm("instance") is False)
